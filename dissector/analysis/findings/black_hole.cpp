// Findings about large packets that fail where small ones pass: mtu_black_hole.
#include "dissector/analysis/findings/rules.hpp"

namespace rdmascope::analysis {
namespace {

using event::Unanswered;
using Failing = facts::BlackHole::Failing;

/// No link has an MTU below IPv6's least, and path MTUs up to 1024 stay under it.
constexpr std::uint32_t least_link_mtu = 1280, largest_safe_payload = 1024, largest_payload = 4096;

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
    const bool small_follower =
        last.smallest_follower != 0 &&
        (dwarfs(size, last.smallest_follower) || last.smallest_follower <= direction.out.largest_delivered);
    const bool fails_alike = last.timeouts > 0 && last.rounds >= 2;
    // A few bytes more can be too many, but one loss of such a packet says nothing.
    const std::uint32_t delivered = direction.out.largest_delivered;
    const bool is_larger = dwarfs(size, delivered) || (size > delivered && last.timeouts >= 2);
    if (!is_larger || (last.nak_asked_for_it && !small_follower)) return std::nullopt;
    if (size > least_link_mtu && (fails_alike || last.nak_asked_for_it))
        return fails_alike ? Confidence::likely : Confidence::possible;
    // Too small for a likely MTU, it must fail again and again while later, smaller packets arrive.
    return last.timeouts >= 2 && last.nak_asked_for_it ? std::optional(Confidence::possible) : std::nullopt;
}

/// Where nothing shows the path alive, a coincidence can still speak: all was well until the first packet of
/// a new largest size, and no smaller packet has failed.
bool fails_at_first_larger(const Direction& direction, const Unanswered& last) {
    constexpr std::uint32_t fewest_messages_before = 4, fewest_retries = 3;
    const std::uint32_t delivered = direction.out.largest_delivered;
    return last.awaited == Unanswered::Awaited::seen && last.timeouts >= fewest_retries &&
           last.novelty.messages_before >= fewest_messages_before && last.request.size > least_link_mtu &&
           direction.out.smallest_unanswered > delivered &&
           (last.smallest_follower == 0 || last.smallest_follower > delivered) && direction.is_whole;
}

}  // namespace

void examine_black_hole(const Direction& direction, Case& found) {
    const std::optional<Unanswered>& unanswered = direction.troubles().details().unanswered;
    if (!unanswered) return;
    const Unanswered& last = *unanswered;
    const bool may_be_outage = !path_stays_alive(direction, last);
    const bool answers_in_view = direction.sender.was_answered() || direction.back.responses > 0 ||
                                 direction.connection.pairing == Pairing::cm;
    if (!answers_in_view || direction.troubles().details().fatal_nak || is_left_out(last) ||
        (may_be_outage && !fails_at_first_larger(direction, last)))
        return;
    const auto conclude = [&](Failing failing, Confidence confidence, Place place) {
        Tally evidence{.count = 1};
        evidence.cite(last.request.first_frame);
        evidence.cite(last.request.latest_frame);
        evidence.cite(failing == Failing::request ? direction.troubles()[Trouble::request_lost_after]
                                                  : direction.troubles().details().latest_retries);
        found.add(direction.conclude(
            FindingKind::mtu_black_hole,
            confidence == Confidence::likely || may_be_outage ? Severity::error : Severity::warning,
            confidence, evidence, Blame::Part::configuration, place,
            facts::BlackHole{failing, last, direction.out.largest_delivered, may_be_outage}));
    };
    const std::uint32_t mtu = direction.connection.path_mtu.value_or(largest_payload);
    const bool is_read = last.request.operation == wire::Operation::read;
    const bool is_large_read =
        is_read && last.request.remote && std::min(last.request.remote->length, mtu) > largest_safe_payload;
    if (may_be_outage) {
        conclude(Failing::request, Confidence::possible, Place::receivers_side);
    } else if (last.awaited == Unanswered::Awaited::seen && !is_read) {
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

}  // namespace rdmascope::analysis
