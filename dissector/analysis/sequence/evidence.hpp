// What a flow has shown so far, kept for the findings. A healthy flow has none, and allocates nothing.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "dissector/analysis/frame.hpp"
#include "dissector/analysis/report.hpp"

namespace rdmascope::analysis {

/// Unlike a flag, a clue may be taken back when later packets explain it better.
enum class Clue : std::uint8_t {
    request_lost_before = flag_count,
    request_lost_after,
    request_lost_somewhere,
    /// Responses travel the other way: "before" is between the responder and the capture point.
    response_lost_before,
    response_lost_after,
    response_lost_somewhere,
    /// A round of retransmission whose NAK is not in the capture.
    unexplained_round,
    /// Timeouts, by what had passed the capture point: the answer; not all of the request; the whole request
    /// and no answer; or that cannot be told.
    timeout_after_answer,
    timeout_incomplete,
    timeout_unanswered,
    timeout,
    not_ready,
    late_packet,
    reordering_nak,
    stall,
};

struct Tally {
    static constexpr std::size_t most_frames = 8;

    std::uint64_t count = 0;
    Nanoseconds time_lost = 0;
    Interval longest;
    std::array<FrameNumber, most_frames> kept{};
    std::uint8_t kept_count = 0;
    /// A Flag or a Clue.
    std::uint8_t key = 0;

    std::span<const FrameNumber> frames() const { return {kept.data(), kept_count}; }
    /// Keeps the first few frames, and passes over 0.
    void cite(FrameNumber frame);
    void lose(Interval wait);
    void merge(const Tally& other);
};

class Evidence {
public:
    bool empty() const { return tallies_.empty(); }
    const Tally& operator[](Flag flag) const { return find(static_cast<std::uint8_t>(flag)); }
    const Tally& operator[](Clue clue) const { return find(static_cast<std::uint8_t>(clue)); }

    void add(Flags flags, FrameNumber frame);
    /// Counts one event. `context` is an earlier frame that helps to see it.
    Tally& add(Clue clue, FrameNumber frame, FrameNumber context = 0);
    /// Takes back one event, with the frames that were cited for it.
    void retract(Clue clue, FrameNumber frame, FrameNumber context = 0);
    /// For adding time or frames without an event.
    Tally& of(Clue clue) { return obtain(static_cast<std::uint8_t>(clue)); }

    void count_flags(FlagCounts& counts) const;
    Nanoseconds time_lost() const;

private:
    const Tally& find(std::uint8_t key) const;
    Tally& obtain(std::uint8_t key);

    std::vector<Tally> tallies_;
};

}  // namespace rdmascope::analysis
