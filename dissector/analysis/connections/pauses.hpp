// PFC and pause frames, and how long each held.
#pragma once

#include <map>

#include "dissector/analysis/pace/pace.hpp"
#include "dissector/analysis/sequence/step.hpp"
#include "dissector/analysis/summaries/summary.hpp"

namespace rdmascope::analysis {

class Pauses {
public:
    /// `requests` counts the request packets of the capture so far. `link_speed` is 0 if unknown.
    void note(const Step& step, std::uint64_t link_speed, std::uint64_t requests);
    /// The pauses that are still open count as far as they can have lasted.
    std::vector<PauseSummary> summaries(Nanoseconds now, std::uint64_t requests) const;
    /// The events of those, for a capture that ends here.
    Events still_open(Nanoseconds now, std::uint64_t requests) const;
    /// How long the pauses that have ended stopped all requests.
    PausedTime silent_time() const { return silent_time_; }

private:
    /// Further ports are pooled under the zero address.
    static constexpr std::size_t most_queues = 4096;

    /// A pause frame that is in force.
    struct Open {
        FrameNumber frame = 0;
        /// Until it runs out, unless another frame comes first.
        Interval time;
        Nanoseconds since = 0;
        std::uint64_t requests = 0;
        bool speed_is_known = false;
    };
    struct Queue {
        PauseSummary summary;
        std::optional<Open> open;
    };

    /// Folds the pause into `summary`, and returns its event.
    static Event end(const Open& open, Nanoseconds now, bool by_frame, std::uint64_t requests,
                     PauseSummary& summary);

    /// By the MAC address of the port that asked, and the priority.
    std::map<std::pair<std::array<std::uint8_t, 6>, std::uint8_t>, Queue> queues_;
    PausedTime silent_time_;
};

}  // namespace rdmascope::analysis
