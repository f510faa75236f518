// Findings about answers that do not come: timeout and no_response.
#include <bit>

#include "dissector/analysis/findings/rules.hpp"

namespace rdmascope::analysis {
namespace {

using enum Trouble;
using event::Unanswered;
using Passed = event::Timeout::Passed;

/// For a sender that has had no answer: whether the capture would have held one.
bool would_show_answer(const Direction& direction) {
    return direction.back.unpaired_responses == 0 &&
           (direction.back.responses > 0 || direction.connection.pairing != Pairing::none);
}

/// One retry at the end of a capture may simply not have been answered yet.
bool is_hopeless(const Direction& direction, const Unanswered& last) {
    // Where answers are out of view, the last of a few retries has most likely been answered.
    constexpr std::uint32_t fewest_retries = 2, fewest_unseen_retries = 4;
    if (is_left_out(last) || last.awaited == Unanswered::Awaited::answered_here) return false;
    if (last.answers == Unanswered::Answers::out_of_view) return last.timeouts >= fewest_unseen_retries;
    // Without a round trip to go by, a wait can look like an RNR timer's. But that NAK would be in view.
    const bool has_no_other_cause =
        last.answers == Unanswered::Answers::never && would_show_answer(direction);
    const bool had_one_retry = last.timeouts == 1 && last.gave_up && direction.sender.limits.retry_count == 1;
    return last.timeouts >= fewest_retries || had_one_retry ||
           (has_no_other_cause && last.rounds >= fewest_unseen_retries);
}

facts::Timer timer_of(const Direction& direction, const EvenWaits& waits) {
    return {direction.sender.limits.ack_timeout, implied_timeout(waits), waits};
}

facts::NoResponse::Disconnect disconnect_of(const Direction& direction, const Tally& retries) {
    using enum facts::NoResponse::Disconnect;
    if (direction.sender.disconnect_time) return by_sender;
    const std::optional<Nanoseconds>& time = direction.receiver.disconnect_time;
    if (!time) return none;
    const bool is_early =
        retries.when &&
        *time < retries.when->from + retries.time_lost / std::max<Nanoseconds>(retries.count, 1);
    return is_early ? by_receiver_before_retries : by_receiver;
}

facts::WaitingMessages waiting_messages(const Direction& direction, std::uint32_t count) {
    // A few messages in flight are just a small pipeline.
    constexpr std::uint32_t smallest_queue = 8;
    return {count, count >= smallest_queue && count == direction.sender.most_messages_in_flight};
}

void examine_timeouts(const Direction& direction, const Tally& hopeless, Case& found) {
    const Troubles& troubles = direction.troubles();
    const TroubleDetails& details = troubles.details();
    Tally all = troubles.sum(
        {timeout_after_answer, timeout_or_restart, timeout_incomplete, timeout_unanswered, timeout_unplaced});
    if (direction.has_only_timer_to_go_back()) all.merge(troubles[unexplained_round]);
    if (all.count <= hopeless.count) return;
    const auto all_are = [&](std::initializer_list<TallyKey> kinds) {
        return troubles.sum(kinds).count == all.count;
    };
    const Passed passed = all_are({timeout_or_restart})                         ? Passed::every_answer
                          : all_are({timeout_after_answer, timeout_or_restart}) ? Passed::answer
                          : all_are({timeout_incomplete})                       ? Passed::part_of_request
                          : all_are({timeout_unanswered})                       ? Passed::whole_request
                                                                                : Passed::unknown;
    const Place place = all_are({timeout_after_answer, timeout_or_restart, timeout_incomplete})
                            ? Place::senders_side
                        : passed == Passed::whole_request ? Place::receivers_side
                                                          : Place::whole_path;
    all.count -= hopeless.count;
    all.time_lost = elapsed(hopeless.time_lost, all.time_lost);
    if (all.longest_wait == hopeless.longest_wait) all.longest_wait = {};

    const facts::Timeouts timeouts{.count = all.count,
                                   .time_lost = all.time_lost,
                                   .passed = passed,
                                   .waiting = waiting_messages(direction, details.most_messages_waiting),
                                   .timer = timer_of(direction, details.even_waits),
                                   .outcome_left_out = details.unanswered &&
                                                       is_left_out(*details.unanswered) &&
                                                       details.unanswered->timeouts > 0};
    const bool may_be_restart = passed == Passed::every_answer;
    const Confidence confidence = may_be_restart                        ? Confidence::possible
                                  : troubles[certain_timeout].count > 0 ? Confidence::proven
                                                                        : Confidence::likely;
    found.add(direction.conclude(FindingKind::timeout, may_be_restart ? Severity::info : Severity::warning,
                                 confidence, all, Blame::Part::path, place, timeouts));
}

void examine_no_response(const Direction& direction, const Unanswered& last, Case& found) {
    const Tally& timeouts = direction.troubles().details().latest_retries;
    const Tally& retries = timeouts.count != 0 ? timeouts : direction.troubles()[Flag::retransmission];
    const bool out_of_view = last.answers == Unanswered::Answers::out_of_view;
    const bool sure =
        last.answers == Unanswered::Answers::seen || (!out_of_view && would_show_answer(direction));
    const std::optional<Envelope>& envelope = direction.sender.envelope;
    const facts::NoResponse silence{
        .last = last,
        .waiting = waiting_messages(direction, last.messages_waiting),
        .timer = timer_of(direction, last.even_waits),
        .retry_count = direction.sender.limits.retry_count,
        .disconnect = disconnect_of(direction, retries),
        .answers_may_be_out_of_view = !sure,
        .was_refused_late = direction.receiver.troubles[Flag::nak_fatal].count != 0,
        .has_last_hop_limit = !out_of_view && !direction.out.is_heard && envelope &&
                              envelope->network == wire::Network::roce_v2 &&
                              envelope->hop_limit.value_or(2) <= 1};
    const bool was_closed = silence.disconnect == facts::NoResponse::Disconnect::by_receiver_before_retries;
    const bool is_near_sender = last.awaited == Unanswered::Awaited::missing || silence.has_last_hop_limit;
    found.add(direction.conclude(FindingKind::no_response, out_of_view ? Severity::warning : Severity::error,
                                 sure          ? Confidence::proven
                                 : out_of_view ? Confidence::possible
                                               : Confidence::likely,
                                 retries,
                                 was_closed                   ? Blame::Part::application
                                 : silence.has_last_hop_limit ? Blame::Part::configuration
                                                              : Blame::Part::path,
                                 is_near_sender && !was_closed ? Place::senders_side : Place::receivers_side,
                                 silence));
}

}  // namespace

bool is_left_out(const Unanswered& last) {
    return last.reason == CloseReason::omission || last.reason == CloseReason::evicted;
}

/// Some adapters begin with short waits of their own, whatever the QP's timeout. So one wait says nothing.
std::optional<std::uint8_t> implied_timeout(const EvenWaits& waits) {
    // A timer never fires early, but a capture's clock can be a little off. A software timer fires late.
    constexpr int early_divisor = 32, late_divisor = 8, highest = 31;
    if (!waits.shows_timer()) return std::nullopt;
    for (std::uint8_t exponent = 1; exponent <= highest; ++exponent) {
        const Nanoseconds timeout = timer_unit << exponent;
        if (waits.length >= timeout - timeout / early_divisor &&
            waits.length <= timeout + timeout / late_divisor)
            return exponent;
    }
    return std::nullopt;
}

void examine_silence(const Direction& direction, Case& found) {
    const TroubleDetails& details = direction.troubles().details();
    const bool hopeless = details.unanswered && is_hopeless(direction, *details.unanswered);
    if (hopeless) examine_no_response(direction, *details.unanswered, found);
    // With no answer at all, there was no NAK either that could explain the rounds.
    if (hopeless && details.unanswered->answers == Unanswered::Answers::never &&
        would_show_answer(direction) && direction.receiver.packets == 0 &&
        direction.troubles()[Flag::psn_gap].count == 0)
        found.remove(FindingKind::network_loss);

    examine_timeouts(direction, hopeless ? details.latest_retries : Tally{}, found);
}

}  // namespace rdmascope::analysis
