#include "dissector/analysis/connections/waits.hpp"

namespace rdmascope::analysis {
namespace {

/// No sender takes this long to obey a NAK.
constexpr Nanoseconds slowest_reaction = second;
/// Longer than any usual QP timeout, and than any usual wait for a reply.
constexpr Nanoseconds longest_usual_wait = 10 * second;

/// How long a sender can be silent before its timer runs out.
Nanoseconds longest_timer(const CmLimits& limits) {
    if (!limits.ack_timeout) return longest_usual_wait;
    // With 0 there is no timer to wait for.
    return std::max(slowest_reaction, (timer_unit << *limits.ack_timeout) * threshold::giving_up);
}

void tell_never_resent(const Flow& flow, Nanoseconds until, Events& events) {
    std::optional<Event> found = flow.requester.find_never_resent(until);
    if (!found) return;
    auto& left = std::get<event::NeverResent>(found->what);
    const bool has_nak = left.sign != event::NeverResent::Sign::none;
    if (left.wait.length() < (has_nak ? slowest_reaction : longest_timer(flow.background.limits))) return;
    const Nanoseconds last_sign = std::max(flow.last_time, flow.background.disconnect_time.value_or(0));
    left.sender_lived_on = last_sign - left.wait.from >= slowest_reaction;
    events.push_back(*found);
}

std::uint64_t sends_of(const Flow& flow) {
    return flow.traffic.operations[static_cast<std::size_t>(wire::Operation::send)];
}

/// Two ends that both just send messages can have about as many by chance. So the caller must be known, and
/// the traffic must look like calls and replies.
bool is_caller_of(const Flow& flow, const Flow& server) {
    constexpr std::uint64_t replies_for_each_open_call = 8;
    const std::uint64_t open_calls = sends_of(flow) - sends_of(server);
    const bool takes_turns = open_calls == 1 && !flow.background.has_sent_out_of_turn;
    if (flow.pairing == Pairing::cm) {
        const bool has_given_up =
            flow.background.disconnect_time && open_calls * replies_for_each_open_call <= sends_of(server);
        return flow.background.is_active_side && (takes_turns || has_given_up);
    }
    // The MSNs count from the connection's start, which the capture may lack.
    const std::optional<std::uint32_t> calls = flow.requester.msn(), replies = server.requester.msn();
    return takes_turns && calls && replies && distance24(*replies, *calls) == 1 &&
           flow.first_request_frame < server.first_request_frame &&
           std::max(flow.requester.most_messages_in_flight(), server.requester.most_messages_in_flight()) ==
               1;
}

void tell_no_reply(const Flow& flow, Nanoseconds until, Events& events) {
    constexpr std::uint64_t fewest_replies = 3;
    constexpr int times_slowest_reply = 4;
    const Flow& server = *flow.peer;
    const Interval wait{flow.timing().last_request(), until};
    if (wait.length() < longest_usual_wait ||
        static_cast<float>(wait.length()) / times_slowest_reply < server.background.longest_turn)
        return;
    if (sends_of(server) < fewest_replies || sends_of(flow) <= sends_of(server) ||
        !flow.space().all_acknowledged() || server.timing().last_request() > wait.from ||
        !is_caller_of(flow, server))
        return;
    const event::NoReply no_reply{sends_of(server), sends_of(flow) - sends_of(server), wait};
    const Sent* call = flow.space().find(flow.space().next_psn() - 1);
    events.push_back({no_reply, wait.from, server.last_frame, call != nullptr ? call->link() : 0});
}

}  // namespace

void tell_open_waits(const Flow& flow, CloseReason reason, Nanoseconds watched_until, Events& events) {
    if (flow.peer == nullptr || flow.jump || reason == CloseReason::omission ||
        reason == CloseReason::evicted || watched_until - flow.first_time < slowest_reaction)
        return;
    const std::optional<Nanoseconds> disconnect =
        std::max(flow.background.disconnect_time, flow.peer->background.disconnect_time);
    // After a fatal NAK nothing is due any more.
    if (flow.life == Life::ended && !disconnect) return;
    const Nanoseconds until = disconnect.value_or(watched_until);
    tell_never_resent(flow, until, events);
    // When QP numbers pass on, the old connection may have been gone for long.
    if (disconnect || reason != CloseReason::restart) tell_no_reply(flow, until, events);
}

}  // namespace rdmascope::analysis
