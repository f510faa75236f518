// Findings about answers that do not come: timeout, no_response and mtu_black_hole.
#include <bit>

#include "dissector/analysis/findings/rules.hpp"

namespace rdmascope::analysis {
namespace {

using enum Trouble;
using event::Unanswered;
using Passed = event::Timeout::Passed;
using Failing = facts::BlackHole::Failing;

/// No link has an MTU below IPv6's least, and path MTUs up to 1024 stay under it.
constexpr std::uint32_t least_link_mtu = 1280, largest_safe_payload = 1024, largest_payload = 4096;

bool is_left_out(const Unanswered& last) {
    return last.reason == CloseReason::omission || last.reason == CloseReason::evicted;
}

/// One retry at the end of a capture may simply not have been answered yet.
bool is_hopeless(const Unanswered& last) {
    // Where answers are out of view, the last of a few retries has most likely been answered.
    const std::uint32_t fewest_retries = last.answers == Unanswered::Answers::out_of_view ? 4 : 2;
    return !is_left_out(last) && last.awaited != Unanswered::Awaited::answered_here &&
           last.timeouts >= fewest_retries;
}

facts::WaitingMessages waiting_messages(const Direction& direction, std::uint32_t count) {
    // A few messages in flight are just a small pipeline.
    constexpr std::uint32_t smallest_queue = 8;
    return {count, count >= smallest_queue && count == direction.sender.most_messages_in_flight};
}

/// A timer never fires early, though adapters may wait several times longer.
std::optional<std::uint8_t> highest_exponent(std::optional<Nanoseconds> shortest_wait) {
    constexpr int jitter_divisor = 16, highest = 31;
    const Nanoseconds wait = shortest_wait.value_or(0);
    const int exponent = static_cast<int>(std::bit_width(
                             static_cast<std::uint64_t>((wait + wait / jitter_divisor) / timer_unit))) -
                         1;
    return exponent >= 1 ? std::optional<std::uint8_t>(std::min(exponent, highest)) : std::nullopt;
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
                                   .set_by_cm = direction.sender.ack_timeout,
                                   .at_most = highest_exponent(details.shortest_timeout),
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
    const Tally& retries = direction.troubles().details().latest_retries;
    const bool out_of_view = last.answers == Unanswered::Answers::out_of_view;
    const bool sure = last.answers == Unanswered::Answers::seen ||
                      (!out_of_view && direction.back.unpaired_responses == 0 &&
                       (direction.back.responses > 0 || direction.connection.pairing != Pairing::none));
    const facts::NoResponse silence{last, retries.time_lost,
                                    waiting_messages(direction, last.messages_waiting),
                                    direction.sender.retry_count, !sure};
    found.add(direction.conclude(
        FindingKind::no_response, out_of_view ? Severity::warning : Severity::error,
        sure          ? Confidence::proven
        : out_of_view ? Confidence::possible
                      : Confidence::likely,
        retries, Blame::Part::path,
        last.awaited == Unanswered::Awaited::missing ? Place::senders_side : Place::receivers_side, silence));
}

/// Larger by more than headers differ.
bool dwarfs(std::uint32_t size, std::uint32_t other) {
    constexpr std::uint32_t longest_headers = 128;
    return size > other + longest_headers;
}

/// An outage stops all packets alike. So something must show that the path still worked once the retries had
/// begun.
bool path_stays_alive(const Direction& direction, const Unanswered& last) {
    const Tally& retries = direction.troubles().details().latest_retries;
    return last.nak_asked_for_it ||
           (last.timeouts > 0 && retries.when &&
            direction.back.last_answer > retries.when->from + retries.time_lost / last.timeouts / 2);
}

std::optional<Confidence> judge_large_request(const Direction& direction, const Unanswered& last) {
    const std::uint32_t size = last.request.size;
    // A NAK shows that some later packet arrived.
    const bool small_follower = last.smallest_follower != 0 && dwarfs(size, last.smallest_follower);
    if (!dwarfs(size, direction.out.largest_delivered) || (last.nak_asked_for_it && !small_follower))
        return std::nullopt;
    const bool fails_alike = last.timeouts > 0 && last.rounds >= 2;
    if (size > least_link_mtu && (fails_alike || last.nak_asked_for_it))
        return fails_alike ? Confidence::likely : Confidence::possible;
    // Too small for a likely MTU, it must fail again and again while later, smaller packets arrive.
    return last.timeouts >= 2 && last.nak_asked_for_it ? std::optional(Confidence::possible) : std::nullopt;
}

void examine_black_hole(const Direction& direction, const Unanswered& last, Case& found) {
    const bool answers_in_view = direction.sender.was_answered() || direction.back.responses > 0 ||
                                 direction.connection.pairing == Pairing::cm;
    if (!answers_in_view || direction.troubles().details().fatal_nak || is_left_out(last) ||
        !path_stays_alive(direction, last))
        return;
    const auto conclude = [&](Failing failing, Confidence confidence, Place place) {
        Tally evidence{.count = 1};
        evidence.cite(last.request.first_frame);
        evidence.cite(last.request.latest_frame);
        evidence.cite(failing == Failing::request ? direction.troubles()[request_lost_after]
                                                  : direction.troubles().details().latest_retries);
        found.add(direction.conclude(FindingKind::mtu_black_hole,
                                     confidence == Confidence::likely ? Severity::error : Severity::warning,
                                     confidence, evidence, Blame::Part::configuration, place,
                                     facts::BlackHole{failing, last, direction.out.largest_delivered}));
    };
    const std::uint32_t mtu = direction.connection.path_mtu.value_or(largest_payload);
    const bool is_read = last.request.operation == wire::Operation::read;
    const bool is_large_read =
        is_read && last.request.remote && std::min(last.request.remote->length, mtu) > largest_safe_payload;
    if (last.awaited == Unanswered::Awaited::seen && !is_read) {
        if (const auto confidence = judge_large_request(direction, last))
            conclude(Failing::request, *confidence, Place::receivers_side);
    } else if (last.rounds < 2) {
        return;
    } else if (last.awaited == Unanswered::Awaited::missing) {
        // The packets that fail are out of view, so all that can be said is that no full one was ever seen.
        if (direction.out.largest_delivered < mtu && mtu > largest_safe_payload)
            conclude(Failing::unseen_request, last.rounds > 2 ? Confidence::likely : Confidence::possible,
                     Place::senders_side);
    } else if (last.awaited == Unanswered::Awaited::answered_here) {
        if (is_large_read && last.timeouts > 2)
            conclude(Failing::responses, Confidence::possible, Place::senders_side);
    } else if (is_large_read && direction.back.largest_response <= largest_safe_payload) {
        conclude(Failing::unseen_responses, Confidence::possible, Place::receivers_side);
    }
}

}  // namespace

void examine_silence(const Direction& direction, Case& found) {
    const TroubleDetails& details = direction.troubles().details();
    const bool hopeless = details.unanswered && is_hopeless(*details.unanswered);
    if (hopeless) examine_no_response(direction, *details.unanswered, found);
    examine_timeouts(direction, hopeless ? details.latest_retries : Tally{}, found);
    if (details.unanswered) examine_black_hole(direction, *details.unanswered, found);
}

}  // namespace rdmascope::analysis
