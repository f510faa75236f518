// PFC and pause frames, gathered into stretches of time for each port and priority.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <utility>

#include "dissector/analysis/sequence/evidence.hpp"

namespace rdmascope::analysis {

struct PausedQueue {
    /// The frames that asked for a pause, the time paused, and the longest stretch.
    Tally paused;
    /// The part of that time in which no request passed the capture point.
    Nanoseconds silent = 0;

    /// The stretch that is still open, up to its latest frame.
    std::optional<Interval> open;
    Nanoseconds expires = 0;
    /// Between its last two frames.
    Nanoseconds refresh = 0;
    std::uint64_t requests_then = 0;

    /// With the open stretch closed as if it had lasted one more refresh.
    Tally total() const;
};

class Pauses {
public:
    static constexpr std::uint8_t whole_link = 8;
    /// The MAC address of the port that asked, and the priority or whole_link.
    using Key = std::pair<std::array<std::uint8_t, 6>, std::uint8_t>;

    /// `requests` counts the request packets of the capture so far.
    void note(const wire::Pause& pause, FrameNumber frame, Nanoseconds now, std::uint64_t requests);
    const std::map<Key, PausedQueue>& queues() const { return queues_; }

private:
    /// Further ports are pooled under the zero address.
    static constexpr std::size_t most_queues = 4096;

    std::map<Key, PausedQueue> queues_;
};

}  // namespace rdmascope::analysis
