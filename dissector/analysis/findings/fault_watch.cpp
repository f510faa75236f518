#include "dissector/analysis/findings/fault_watch.hpp"

#include "dissector/analysis/findings/rules.hpp"

namespace rdmascope::analysis {
namespace {

using Fault = std::optional<FindingKind>;
using enum FindingKind;

/// Congestion or pauses count anew once they have fallen this many times below the level that does harm.
constexpr int calm_factor = 2;

Fault when(bool condition, FindingKind kind) { return condition ? Fault(kind) : std::nullopt; }

/// These count by their flags, as they show on flows that are not paired too.
Fault judge_flags(Flags flags, bool after_rnr_nak) {
    if (flags.has(Flag::nak_fatal)) return remote_error;
    if (flags.has(Flag::nak_rnr)) return receiver_not_ready;
    // An RNR NAK can draw a sequence NAK after it. A real loss there has its own event.
    if (flags.has(Flag::nak_seq) && !after_rnr_nak) return network_loss;
    if (flags.has(Flag::bad_icrc)) return corruption;
    return when(
        flags.any_of({Flag::psn_reuse, Flag::bad_opcode_sequence, Flag::bad_length, Flag::unexpected_ack}),
        protocol_violation);
}

}  // namespace

Fault FaultWatch::judge(const Event& event) {
    const auto is_new_congestion = [&](const event::CongestionSignal& so_far) {
        if (event.flow >= congested_.size()) congested_.resize(event.flow + 1);
        // A share that hovers at the limit must not fire again and again.
        const bool was_harmful = congested_[event.flow];
        congested_[event.flow] =
            is_harmful_congestion(so_far.signals * (was_harmful ? calm_factor : 1), so_far.packets, false);
        return congested_[event.flow] && !was_harmful;
    };
    return std::visit(
        Cases{[&](const event::Flagged& one) {
                  return judge_flags(one.flags, has_sent_rnr_nak(event.flow, one.flags));
              },
              [](const event::Loss&) { return Fault(network_loss); },
              [](const event::Unexplained&) { return Fault(network_loss); },
              [](const event::NotReady&) { return Fault(receiver_not_ready); },
              [](const event::Reordering& one) {
                  return when(one.sign == event::Reordering::Sign::nak, reordering);
              },
              [](const event::Timeout& one) {
                  return when(one.passed != event::Timeout::Passed::every_answer || one.attempt > 1, timeout);
              },
              [](const event::DropNotice& one) {
                  return Fault(one.means == event::DropNotice::Means::sflow ? network_loss
                               : wire::is_about_size(one.reason)            ? mtu_black_hole
                                                                            : path_error);
              },
              [](const event::MpaReject&) { return Fault(connect_failure); },
              [](const event::Terminated&) { return Fault(remote_error); },
              [](const event::Command& one) {
                  if (is_failure(one.protocol, one.operation, one.status.value_or(0)))
                      return Fault(command_error);
                  return when(one.cause == Delay::server || one.cause == Delay::server_or_lost_reply,
                              slow_server);
              },
              [](const event::Stall&) { return Fault(sender_stall); },
              [](const event::RecordedFault& one) { return Fault(one.kind); },
              [](const event::CmStep& one) {
                  return when(
                      one.repeated || (one.type == wire::CmType::rej && !is_redirect(one.reject_reason)),
                      connect_failure);
              },
              [&](const event::CongestionSignal& one) { return when(is_new_congestion(one), congestion); },
              [&](const event::Paused& one) { return judge_pause(event, one); },
              [](const auto&) { return Fault(); }},
        event.what);
}

bool FaultWatch::has_sent_rnr_nak(FlowId flow, Flags latest) {
    if (flow >= sent_rnr_nak_.size()) sent_rnr_nak_.resize(flow + 1);
    if (latest.has(Flag::nak_rnr)) sent_rnr_nak_[flow] = true;
    return sent_rnr_nak_[flow];
}

Fault FaultWatch::judge_pause(const Event& event, const event::Paused& paused) {
    Port& port = ports_[paused.port];
    if (paused.silent) port.silent = add_time(port.silent, paused.held.length());
    const bool was_harmful = port.is_harmful;
    port.is_harmful =
        is_harmful_pause(port.silent, elapsed(start_, event.time) / (was_harmful ? calm_factor : 1));
    return when(port.is_harmful && !was_harmful, FindingKind::pause);
}

}  // namespace rdmascope::analysis
