#include "dissector/analysis/findings/fault_watch.hpp"

#include <utility>
#include "dissector/analysis/findings/rules.hpp"

namespace rdmascope::analysis {
namespace {

using MaybeKind = std::optional<FindingKind>;
using enum FindingKind;

/// Congestion or pauses count anew once they have fallen this many times below the level that does harm.
constexpr int calm_factor = 2;
/// The recent past of an endless watch.
constexpr Nanoseconds recent_time = 10 * second;
constexpr std::uint64_t recent_packets = 1'000'000;

MaybeKind when(bool condition, FindingKind kind) { return condition ? MaybeKind(kind) : std::nullopt; }

/// These count by their flags, as they show on flows that are not paired too.
MaybeKind judge_flags(Flags flags, bool after_rnr_nak) {
    if (flags.has(Flag::nak_fatal)) return remote_error;
    if (flags.has(Flag::nak_rnr)) return receiver_not_ready;
    // An RNR NAK can draw a sequence NAK after it. A real loss there has its own event.
    if (flags.has(Flag::nak_seq) && !after_rnr_nak) return network_loss;
    if (flags.has(Flag::bad_icrc)) return corruption;
    return when(
        flags.any_of({Flag::psn_reuse, Flag::bad_opcode_sequence, Flag::bad_length, Flag::unexpected_ack}),
        protocol_violation);
}

/// Whether the event's flow is that of the side that answers.
bool is_on_answering_side(const Event& event) {
    const auto* flagged = event.as<event::Flagged>();
    if (flagged != nullptr)
        return flagged->flags.any_of({Flag::nak_seq, Flag::nak_rnr, Flag::nak_fatal, Flag::unexpected_ack});
    return event.as<event::CmStep>() != nullptr || event.as<event::MpaReject>() != nullptr ||
           event.as<event::Terminated>() != nullptr;
}

/// What ends a connection or loses data is an error.
Severity severity_of(FindingKind kind, const Event& event) {
    const auto* step = event.as<event::CmStep>();
    const bool is_error = kind == remote_error || kind == corruption || kind == command_error ||
                          kind == mtu_black_hole ||
                          (kind == connect_failure && (step == nullptr || !step->repeated));
    return is_error ? Severity::error : Severity::warning;
}

}  // namespace

Fault::Fault(FindingKind fault_kind, const Event& fault_event, const std::optional<Ends>& of_event)
    : kind(fault_kind), severity(severity_of(kind, fault_event)), event(fault_event), ends(of_event) {
    if (ends && is_on_answering_side(event)) std::swap(ends->sender, ends->receiver);
}

MaybeKind FaultWatch::judge(const Event& event) {
    return std::visit(
        Cases{[&](const event::Flagged& one) {
                  return judge_flags(one.flags, has_sent_rnr_nak(event.flow, one.flags));
              },
              [](const event::Loss&) { return MaybeKind(network_loss); },
              [](const event::Unexplained&) { return MaybeKind(network_loss); },
              [](const event::NotReady&) { return MaybeKind(receiver_not_ready); },
              [](const event::Reordering& one) {
                  return when(one.sign == event::Reordering::Sign::nak, reordering);
              },
              [](const event::Timeout& one) {
                  return when(one.passed != event::Timeout::Passed::every_answer || one.attempt > 1, timeout);
              },
              [](const event::DropNotice& one) {
                  return MaybeKind(one.means == event::DropNotice::Means::sflow ? network_loss
                                   : wire::is_about_size(one.reason)            ? mtu_black_hole
                                                                                : path_error);
              },
              [](const event::MpaReject&) { return MaybeKind(connect_failure); },
              [](const event::Terminated&) { return MaybeKind(remote_error); },
              [](const event::Command& one) {
                  if (is_failure(one.protocol, one.operation, one.status.value_or(0)))
                      return MaybeKind(command_error);
                  return when(one.cause == Delay::server || one.cause == Delay::server_or_lost_reply,
                              slow_server);
              },
              [](const event::Stall&) { return MaybeKind(sender_stall); },
              [](const event::RecordedFault& one) { return MaybeKind(one.kind); },
              [](const event::CmStep& one) {
                  return when(
                      one.repeated || (one.type == wire::CmType::rej && !is_redirect(one.reject_reason)),
                      connect_failure);
              },
              [&](const event::CongestionSignal& one) {
                  return when(begins_to_harm(event.flow, one), congestion);
              },
              [&](const event::Paused& one) {
                  return when(begins_to_harm(event.time, one), FindingKind::pause);
              },
              [&](const event::Closed& one) {
                  if (one.reason != CloseReason::omission) flows_.erase(event.flow);
                  return MaybeKind();
              },
              [](const auto&) { return MaybeKind(); }},
        event.what);
}

bool FaultWatch::has_sent_rnr_nak(FlowId flow, Flags latest) {
    if (latest.has(Flag::nak_rnr)) flows_[flow].has_sent_rnr_nak = true;
    const auto found = flows_.find(flow);
    return found != flows_.end() && found->second.has_sent_rnr_nak;
}

void FaultWatch::Share::fade(std::uint64_t to, std::uint64_t longest) {
    if (to <= from + longest) return;
    part *= static_cast<double>(longest) / static_cast<double>(to - from);
    from = to - longest;
}

bool FaultWatch::begins_to_harm(FlowId flow, const event::CongestionSignal& so_far) {
    FlowState& state = flows_[flow];
    Share& share = state.congestion;
    if (is_endless_) share.fade(so_far.packets, recent_packets);
    share.part += static_cast<double>(so_far.signals) -
                  static_cast<double>(std::exchange(state.signals, so_far.signals));
    // A share that hovers at the limit must not fire again and again.
    const bool was_harmful = share.is_harmful;
    const auto signals = static_cast<std::uint64_t>(std::max(share.part, 0.0));
    share.is_harmful = is_harmful_congestion(signals * (was_harmful ? calm_factor : 1),
                                             so_far.packets - std::min(share.from, so_far.packets), false);
    return share.is_harmful && !was_harmful;
}

bool FaultWatch::begins_to_harm(Nanoseconds now, const event::Paused& paused) {
    Share& share = ports_[paused.port];
    const Nanoseconds age = elapsed(start_, now);
    if (is_endless_) share.fade(age, recent_time);
    if (paused.silent)
        share.part = std::min(share.part + static_cast<double>(paused.held.length()),
                              static_cast<double>(latest_time));
    const bool was_harmful = share.is_harmful;
    const Nanoseconds whole = elapsed(static_cast<Nanoseconds>(share.from), age);
    share.is_harmful =
        is_harmful_pause(static_cast<Nanoseconds>(share.part), whole / (was_harmful ? calm_factor : 1));
    return share.is_harmful && !was_harmful;
}

}  // namespace rdmascope::analysis
