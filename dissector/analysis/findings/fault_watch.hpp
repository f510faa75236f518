// Tells, as they happen, which events will become a warning or an error.
#pragma once

#include <map>

#include "dissector/analysis/events/event.hpp"

namespace rdmascope::analysis {

class FaultWatch {
public:
    /// `start` is the time of the capture's first packet.
    explicit FaultWatch(Nanoseconds start) : start_(start) {}

    /// The kind of finding that the event leads to, as far as is known now. Congestion and pauses go on and
    /// on, so they count only when they begin to do harm.
    std::optional<FindingKind> judge(const Event& event);

private:
    std::optional<FindingKind> judge_pause(const Event& event, const event::Paused& pause);
    bool has_sent_rnr_nak(FlowId flow, Flags latest);

    struct Port {
        Nanoseconds silent = 0;
        bool is_harmful = false;
    };

    Nanoseconds start_;
    std::map<std::array<std::uint8_t, 6>, Port> ports_;
    /// By FlowId.
    std::vector<bool> congested_;
    std::vector<bool> sent_rnr_nak_;
};

}  // namespace rdmascope::analysis
