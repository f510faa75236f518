// Findings about connections that get nowhere: never_resent, no_progress, ignored_answers and no_reply.
#include "dissector/analysis/findings/rules.hpp"

namespace rdmascope::analysis {
namespace {

void examine_never_resent(const Direction& direction, Case& found) {
    const std::optional<event::NeverResent>& left = direction.troubles().details().never_resent;
    if (!left) return;
    const bool has_nak = left->sign != event::NeverResent::Sign::none;
    // Without a NAK, the capture may just lack the last ACK.
    if (!has_nak && !direction.is_whole) return;
    const CmLimits& limits = direction.sender.limits;
    const bool cannot_retry = limits.ack_timeout == 0 || limits.retry_count == 0;
    // When a job is killed, both QPs vanish with requests in flight. So something must show that it went on.
    const bool went_on =
        left->sender_lived_on || direction.back.last_answer > left->wait.from + left->wait.length() / 2;
    const Severity severity = has_nak                                           ? Severity::error
                              : cannot_retry || (went_on && left->messages > 1) ? Severity::warning
                                                                                : Severity::info;
    found.add(direction.conclude(
        FindingKind::never_resent, severity,
        has_nak && direction.is_whole && !left->first_is_missing ? Confidence::likely : Confidence::possible,
        direction.troubles()[Trouble::left_unanswered],
        cannot_retry                 ? Blame::Part::configuration
        : severity == Severity::info ? Blame::Part::unknown
                                     : Blame::Part::adapter,
        Place::senders_side, facts::NeverResent{*left, limits}));
}

void examine_livelock(const Direction& direction, Case& found) {
    const std::optional<event::Livelock>& livelock = direction.troubles().details().livelock;
    if (!livelock || found.find(FindingKind::mtu_black_hole) != nullptr) return;
    found.add(direction.conclude(FindingKind::no_progress, Severity::error, Confidence::likely,
                                 direction.troubles()[Trouble::livelock], Blame::Part::adapter,
                                 Place::senders_side, facts::Livelock{*livelock}));
}

/// A new connection that begins with the same PSN looks like a retry. But none begins at a timer's pace.
bool rules_out_restarts(const AnsweredRetries& answered) {
    constexpr Nanoseconds quickest_reconnect = 10 * millisecond;
    const EvenWaits& waits = answered.even_waits;
    const bool may_be_page_fault =
        answered.operation >= wire::Operation::read && waits.length < quickest_reconnect;
    return waits.shows_timer() && (may_be_page_fault || implied_timeout(waits));
}

void examine_ignored_answers(const Direction& direction, Case& found) {
    // A lossy path can take a few answers in a row. A QP's retry count has three bits.
    constexpr std::uint64_t fewest_retries = 4, highest_retry_count = 7;
    const AnsweredRetries& answered = direction.troubles().details().answered_retries;
    if (answered.retries.count < fewest_retries ||
        (answered.may_be_restarts && !rules_out_restarts(answered)) ||
        found.find(FindingKind::mtu_black_hole) != nullptr)
        return;
    const bool exceeds_limit = answered.retries.count > highest_retry_count;
    // Where other answers are lost on the rest of the way, these most likely are too.
    if (!exceeds_limit && direction.troubles()[Trouble::response_lost_after].count != 0) return;

    // The time belongs to the timeouts, which go beneath it.
    Tally evidence{.count = answered.retries.count};
    evidence.cite(answered.retries);
    found.add(direction.conclude(FindingKind::ignored_answers, Severity::warning,
                                 exceeds_limit ? Confidence::likely : Confidence::possible, evidence,
                                 Blame::Part::adapter, Place::senders_side,
                                 facts::IgnoredAnswers{answered, exceeds_limit}));
}

void examine_no_reply(const Direction& direction, Case& found) {
    const std::optional<event::NoReply>& silence = direction.troubles().details().no_reply;
    // A capture that misses packets may lack the reply.
    // Where the commands can be read, they tell better which replies are due.
    if (!silence || direction.connection.missed_packets() != 0 || direction.sender.is_storage_client())
        return;
    const facts::NoReply no_reply{*silence, direction.sender.disconnect_time.has_value(),
                                  direction.receiver.disconnect_time.has_value()};
    found.add(direction.conclude(
        FindingKind::no_reply, Severity::warning,
        no_reply.caller_disconnected && direction.is_whole ? Confidence::likely : Confidence::possible,
        direction.troubles()[Trouble::left_without_reply], Blame::Part::application, Place::receivers_side,
        no_reply));
}

}  // namespace

void examine_progress(const Direction& direction, Case& found) {
    examine_never_resent(direction, found);
    examine_livelock(direction, found);
    examine_ignored_answers(direction, found);
    examine_no_reply(direction, found);
}

}  // namespace rdmascope::analysis
