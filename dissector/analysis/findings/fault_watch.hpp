// Tells, as they happen, which events will become a warning or an error.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <map>

#include "dissector/analysis/findings/finding.hpp"

namespace rdmascope::analysis {

/// One such event. Later packets may explain it better, and the verdict then gives it another kind.
struct Fault {
    /// `of_event` is Engine::ends_of().
    Fault(FindingKind fault_kind, const Event& fault_event, const std::optional<Ends>& of_event);

    FindingKind kind;
    Severity severity;
    Event event;
    /// The sender is the end whose requests it is about.
    std::optional<Ends> ends;
};

class FaultWatch {
public:
    /// All that judge() returns for packets that are not from a recording.
    static constexpr auto kinds = std::to_array<FindingKind>(
        {FindingKind::network_loss, FindingKind::timeout, FindingKind::mtu_black_hole,
         FindingKind::receiver_not_ready, FindingKind::sender_stall, FindingKind::remote_error,
         FindingKind::corruption, FindingKind::reordering, FindingKind::protocol_violation,
         FindingKind::congestion, FindingKind::pause, FindingKind::connect_failure, FindingKind::path_error,
         FindingKind::slow_server, FindingKind::command_error});

    /// `start` is the time of the capture's first packet. An endless watch weighs congestion and pauses
    /// against the recent past: against a quiet week, none would ever do harm.
    FaultWatch(Nanoseconds start, bool is_endless) : start_(start), is_endless_(is_endless) {}

    /// The kind of finding that the event leads to, as far as is known now. Congestion and pauses go on and
    /// on, so they count only when they begin to do harm.
    std::optional<FindingKind> judge(const Event& event);

private:
    /// A part of a growing whole: paused time of all time, or marked packets of all packets.
    struct Share {
        double part = 0;
        /// Where the whole begins.
        std::uint64_t from = 0;
        bool is_harmful = false;

        /// Keeps the whole, which now reaches `to`, within `longest`. The part shrinks with it.
        void fade(std::uint64_t to, std::uint64_t longest);
    };
    struct FlowState {
        Share congestion;
        std::uint64_t signals = 0;
        bool has_sent_rnr_nak = false;
    };

    bool begins_to_harm(FlowId flow, const event::CongestionSignal& so_far);
    bool begins_to_harm(Nanoseconds now, const event::Paused& paused);
    bool has_sent_rnr_nak(FlowId flow, Flags latest);

    Nanoseconds start_;
    bool is_endless_;
    std::map<std::array<std::uint8_t, 6>, Share> ports_;
    boost::unordered_flat_map<FlowId, FlowState> flows_;
};

}  // namespace rdmascope::analysis
