// The sender's timers: whether one began a round, and what had passed the capture point by then.
#include "dissector/analysis/sequence/rules.hpp"

namespace rdmascope::analysis {
namespace {

using event::Timeout;

/// A response beyond a READ's or an atomic's shows the requester that the earlier one is missing.
bool may_follow_implied_nak(const Situation& at) {
    const ResponseGaps& gaps = at.recovery.response_gaps;
    // The round may have begun with the READ just before this packet, lost on its way here.
    const Sent* before = at.psn < at.space.acknowledged() ? at.space.find(at.psn - 1) : nullptr;
    return (before != nullptr && before->needs_response()) || gaps.shown_to_requester ||
           (at.is_fetch() && (at.psn + 1 < at.space.acknowledged() || gaps.highest_ack >= at.psn));
}

/// For one more round from the same PSN, with no progress since the last.
bool repeats_by_timer(const Situation& at, Nanoseconds since_round) {
    const Retries& retries = at.recovery.retries;
    if (!at.is_retry_without_progress() || at.psn != retries.psn || since_round < threshold::shortest_silence)
        return false;
    // An adaptive timer doubles; no NAK or RNR timer does.
    if (std::abs(since_round / 2 - retries.wait) <= retries.wait / threshold::doubling_slack) return true;

    // A responder sends one sequence NAK for a hole, and that explained the round before at most.
    return at.timing.outlasts(threshold::nak_and_reaction, since_round) && !may_follow_implied_nak(at);
}

/// For a short wait. Any chance of a NAK or a gap that this capture cannot see rules the timer out.
bool only_timer_is_left(const Situation& at, const Sent& entry, Nanoseconds since_round) {
    const Timing& timing = at.timing;
    const Psn acknowledged = at.space.acknowledged();
    if (!timing.knows_round_trip() || at.answers.doubted || !at.sees_naks() || at.recovery.reordered_below ||
        may_follow_implied_nak(at))
        return false;
    // The next request could have drawn a NAK.
    const Sent* follower = at.psn == acknowledged  ? at.space.find(at.space.end_of_request(at.psn))
                           : at.psn > acknowledged ? &entry
                                                   : nullptr;
    if (follower != nullptr &&
        std::min(at.since(follower->time), since_round) / threshold::nak_and_reaction < timing.round_trip())
        return false;
    return std::min(at.since(entry.time), since_round) >= std::max(timer_unit, timing.shortest_round_trip());
}

Timeout::Passed what_passed(const Situation& at) {
    const PsnSpace& space = at.space;
    if (at.answers.any && space.all_acknowledged()) return Timeout::Passed::answer;
    const Sent* awaited = space.find(space.acknowledged());
    if (!at.answers.any || awaited == nullptr || at.step.capture.misses_packets)
        return Timeout::Passed::unknown;
    if (awaited->seen == Seen::missing || space.messages_in_flight() == 0)
        return Timeout::Passed::part_of_request;
    return at.psn == space.acknowledged() ? Timeout::Passed::whole_request : Timeout::Passed::unknown;
}

}  // namespace

bool may_follow_rnr_nak(const Situation& at) {
    const wire::OpcodeInfo& info = at.step.packet.info;
    const bool takes_receive_buffer = info.operation == wire::Operation::send || info.immediate_at != 0;
    const bool may_be_hidden = !at.sees_naks() && (takes_receive_buffer || at.recovery.rnr_nak);
    const Sent* entry = at.space.find(at.psn);
    const Nanoseconds shortest = at.since(at.timing.last_request());
    const Nanoseconds longest =
        elapsed(entry != nullptr ? entry->time : at.timing.last_request(), at.step.now) + at.timing.tick();
    for (std::uint8_t code = 0; code < wire::rnr_timer_codes; ++code) {
        const Nanoseconds delay = wire::rnr_delay(code), latest = delay + delay / threshold::rnr_slack;
        if (longest <= delay) continue;
        const bool is_in_use = at.step.capture.rnr_timer == code;
        if (shortest < latest && (may_be_hidden || (is_in_use && takes_receive_buffer))) return true;
        // For a timer that the capture has shown, allow for the NAK's way to the sender as well.
        if (is_in_use && may_be_hidden &&
            (shortest - latest) / threshold::whole_loop < at.timing.round_trip())
            return true;
    }
    return false;
}

bool timer_explains(const Situation& at, const Sent* entry) {
    const Recovery& recovery = at.recovery;
    const Timing& timing = at.timing;
    if (at.is_silent()) {
        // A gap that this capture saw may have drawn a NAK that it did not see.
        return at.answers.any || entry == nullptr || !entry->is_hole() || recovery.round ||
               at.since(timing.last_request()) >= threshold::slowest_nak;
    }
    // Rounds can cross RNR NAKs for the same packet, so the round before may have taken this one's.
    if (recovery.rnr_nak && recovery.rnr_nak->psn == at.psn) return false;
    // The round that took the latest NAK may have been the timer's, and this one the NAK's.
    if (at.since(recovery.last_nak_time) / threshold::long_silence < timing.round_trip()) return false;
    const Nanoseconds silence = timing.silence(at.step.now);
    const Nanoseconds since_round = at.since(recovery.round ? recovery.round->first_time : 0);
    return repeats_by_timer(at, since_round) || timing.outlasts_loop(silence) ||
           timing.outlasts_reactions(silence) ||
           (entry != nullptr && only_timer_is_left(at, *entry, since_round));
}

void blame_timer(const Situation& at, const Sent* entry, Interval wait, Round& round) {
    Retries& retries = at.recovery.retries;
    const std::uint32_t attempt = ++retries.timeouts;
    const bool was_answered =
        at.answers.any && at.psn < at.space.acknowledged() && at.timing.last_response() >= wait.from;
    retries.answered_tries = was_answered ? retries.answered_tries + 1 : 0;
    const Timeout timeout{.passed = what_passed(at),
                          .wait = wait,
                          .attempt = attempt,
                          .messages_waiting = at.space.messages_in_flight(),
                          .certain = at.timing.outlasts_loop(at.timing.silence(at.step.now)) &&
                                     at.step.capture.is_faithful() && !at.recovery.rnr_nak,
                          .shortest_before = at.timing.shortest_timeout(),
                          .even_waits = retries.even_waits,
                          .answered_tries = retries.answered_tries,
                          .operation = at.step.packet.info.operation};
    const FrameNumber original = attempt == 1 && entry != nullptr ? entry->latest_frame() : 0;
    const Claim claim{timeout, at.step.frame, original, wait};
    claim.tell(at.step);
    at.step.flag(Flag::timeout);
    round.cause = Round::Cause::timer;
    // A NAK that is stamped late may yet explain a short wait better.
    if (!at.is_silent()) round.nak = {at.psn, at.step.now, claim};
    at.timing.note_timeout(wait.length());
}

}  // namespace rdmascope::analysis
