// Rounds of retransmission: where one begins, and what began it.
#include <utility>

#include "dissector/analysis/sequence/rules.hpp"

namespace rdmascope::analysis {
namespace {

using event::Loss;
using event::Timeout;

bool is_fetch(const Situation& at) { return at.step.packet.info.operation >= wire::Operation::read; }

/// A packet of the current round that others of it have overtaken.
bool is_straggler(const Situation& at, const Round& round, const Sent& entry) {
    if (at.psn >= round.end || (!entry.is_hole() && entry.latest_frame() >= round.first_frame)) return false;
    if (at.step.id_order == IdOrder::older) return true;
    const auto asks_again = [&](const ResponseGap& gap) { return !gap.asked_again && gap.from == at.psn; };
    if (std::ranges::any_of(at.recovery.response_gaps.gaps, asks_again)) return false;
    const Nanoseconds pause = at.since(round.last_time);
    if (at.is_silent() || at.timing.outlasts_loop(pause)) return false;
    return at.psn > round.first || (at.step.id_order == IdOrder::unknown && pause < at.timing.round_trip());
}

bool continues(const Situation& at, const Round& round, const Sent* entry) {
    // Only the oldest unacknowledged packet can begin a round.
    const bool is_oldest = at.psn == at.space.acknowledged() && at.psn > at.space.start();
    if (at.is_due_in_round()) {
        if (at.psn == round.reached && !is_oldest) return true;
        const Nanoseconds pause = at.since(at.timing.last_request());
        return !at.is_silent() && !at.timing.outlasts_loop(pause / 2) &&
               !(is_oldest && at.timing.is_like_earlier_timeout(pause));
    }
    if (at.is_named_by_nak()) return false;
    if (at.psn == round.next && round.last_time == at.timing.last_request() && !is_oldest && !at.is_silent())
        return true;
    return entry != nullptr && is_straggler(at, round, *entry);
}

void follow(const Situation& at, Round& round, bool seen_before) {
    Recovery& recovery = at.recovery;
    if (at.psn != round.next) {
        recovery.skipped_below = at.space.next_psn();

        // The round before goes on, so the packet that seemed to begin this one was only late.
        if (round.packets == 1 && round.nak && recovery.previous_round &&
            at.step.id_order == IdOrder::unknown && recovery.mode == RecoveryMode::go_back_n &&
            at.psn == recovery.previous_round->next)
            blame_reordering(at, *round.nak);
    }
    const bool was_named =
        std::erase_if(recovery.open_naks, [&](const Nak& nak) { return nak.psn == at.psn; }) != 0;
    round.is_fresh &= !was_named;
    // After an RNR NAK or a lost response, every kind of sender goes back N.
    const bool had_choice = round.cause == Round::Cause::sequence_nak ||
                            (!at.answers.any && round.cause == Round::Cause::unknown);
    if (!was_named && seen_before && at.psn == round.reached && had_choice)
        recovery.mode = RecoveryMode::go_back_n;
}

/// A NAK explains one round only.
std::optional<Nak> take_nak(const Situation& at) {
    std::vector<Nak>& naks = at.recovery.open_naks;
    const bool silent = at.is_silent();
    // A sender that stays silent for so long after a sequence NAK never got it.
    std::erase_if(naks, [&](const Nak& nak) {
        if (!silent || (nak.is_rnr() && !nak.overtaken)) return false;
        return nak.overtaken || at.psn < nak.psn || at.timing.outlasts_loop(at.since(nak.time) / 2);
    });
    auto found = std::ranges::find(naks, at.psn, &Nak::psn);
    if (found == naks.end())
        found = std::ranges::find_if(naks, [&](const Nak& nak) { return at.is_waiting(nak); });
    // An ACK may have covered the PSN since. The sender goes back all the same.
    if (found == naks.end() && !silent)
        found = std::ranges::find_if(naks, [&](const Nak& nak) {
            return !nak.overtaken && !at.timing.outlasts_loop(at.since(nak.time));
        });
    std::optional<Nak> taken;
    if (found != naks.end()) {
        taken = *found;
        naks.erase(found);
    }
    if (silent) naks.clear();
    for (Nak& nak : naks) nak.overtaken = true;
    return taken;
}

/// A lost READ or atomic response draws no NAK: the requester asks again.
std::optional<Claim> find_lost_response(const Situation& at, const Sent& entry) {
    const ResponseGap* own = nullptr;
    for (ResponseGap& gap : at.recovery.response_gaps.gaps) {
        if (gap.to <= at.psn) continue;
        gap.asked_again = true;
        if (own == nullptr && gap.from < at.space.end_of_request(at.psn)) own = &gap;
    }
    if (!is_fetch(at)) return std::nullopt;
    const auto lost = [&](Side side, FrameNumber context) {
        return Claim{Loss{Loss::Of::response, side}, at.step.frame, context};
    };
    const bool resumed = entry.is_read() && at.psn > entry.psn;
    if (own != nullptr) return lost(Side::before_capture_point, own->frame);
    if (at.psn < at.recovery.reordered_below && !at.is_silent())
        return Claim{event::Reordering{event::Reordering::Sign::nak}, at.step.frame};
    if (resumed && !at.answers.any) return lost(Side::unknown, entry.frame);
    if (resumed && at.psn >= at.space.acknowledged()) return lost(Side::before_capture_point, entry.frame);
    // The responses passed here. A later one told the requester of the loss, or the timer did.
    if (resumed || (at.psn + 1 < at.space.acknowledged() && !at.is_silent()))
        return lost(Side::after_capture_point, entry.frame);
    return std::nullopt;
}

bool is_retry_without_progress(const Situation& at) {
    const Retries& retries = at.recovery.retries;
    if (retries.rounds == 0) return false;
    if (!at.answers.any) return at.psn == retries.psn;
    return at.space.acknowledged() == retries.acknowledged &&
           (at.psn == retries.psn || at.psn >= retries.acknowledged);
}

/// A response beyond a READ's or an atomic's shows the requester that the earlier one is missing.
bool may_follow_implied_nak(const Situation& at) {
    const ResponseGaps& gaps = at.recovery.response_gaps;
    // The round may have begun with the READ just before this packet, lost on its way here.
    const Sent* before = at.psn < at.space.acknowledged() ? at.space.find(at.psn - 1) : nullptr;
    if (before != nullptr && before->needs_response()) return true;
    return gaps.shown_to_requester ||
           (is_fetch(at) && (at.psn + 1 < at.space.acknowledged() || gaps.highest_ack >= at.psn));
}

/// Whether an RNR NAK may be out of view or out of place, and the wait is that of an RNR timer. Each ACK
/// timeout is a twelfth longer than the RNR timer just below it.
bool may_follow_rnr_nak(const Situation& at) {
    const wire::OpcodeInfo& info = at.step.packet.info;
    const bool takes_receive_buffer = info.operation == wire::Operation::send || info.immediate_at != 0;
    const bool may_be_hidden = !at.sees_naks() && (takes_receive_buffer || at.recovery.rnr_nak);
    const Sent* entry = at.space.find(at.psn);
    const Nanoseconds shortest = at.since(at.timing.last_request());
    const Nanoseconds longest =
        elapsed(entry != nullptr ? entry->time : at.timing.last_request(), at.step.now) + at.timing.tick();
    for (std::uint8_t code = 0; code < wire::rnr_timer_codes; ++code) {
        const Nanoseconds delay = wire::rnr_delay(code);
        const bool is_known = at.step.capture.rnr_timer == code;
        const Nanoseconds slack =
            delay / 16 + (is_known ? threshold::whole_loop * at.timing.round_trip() : 0);
        if ((may_be_hidden || (is_known && takes_receive_buffer && at.psn >= at.space.acknowledged() - 1 &&
                               shortest < delay + delay / 16)) &&
            longest > delay && shortest < delay + slack)
            return true;
    }
    return false;
}

/// Within an eighth either way.
bool is_about_double(Nanoseconds wait, Nanoseconds earlier) {
    return std::abs(wait / 2 - earlier) <= earlier / 8;
}

bool timer_explains(const Situation& at, const Sent* entry) {
    const Recovery& recovery = at.recovery;
    const Timing& timing = at.timing;
    if (may_follow_rnr_nak(at)) return false;
    if (at.is_silent()) {  // A gap that this capture saw may have drawn a NAK that it did not see.
        return at.answers.any || entry == nullptr || !entry->is_hole() || recovery.round ||
               at.since(timing.last_request()) >= threshold::slowest_nak;
    }
    // Rounds can cross RNR NAKs for the same packet, so the round before may have taken this one's.
    if (recovery.rnr_nak && recovery.rnr_nak->psn == at.psn) return false;
    // The round that took the latest NAK may have been the timer's, and this one the NAK's.
    if (at.since(recovery.last_nak_time) / threshold::long_silence < timing.round_trip()) return false;
    const Nanoseconds since_round = at.since(recovery.round ? recovery.round->first_time : 0);
    if (is_retry_without_progress(at) && at.psn == recovery.retries.psn &&
        since_round >= threshold::shortest_silence) {
        // An adaptive timer doubles; no NAK or RNR timer does.
        if (is_about_double(since_round, recovery.retries.wait)) return true;
        // A responder sends one sequence NAK for a hole, and that explained the round before at most.
        if (timing.knows_round_trip() && since_round / threshold::nak_and_reaction > timing.round_trip() &&
            !at.has_reordered() && !may_follow_implied_nak(at))
            return true;
    }
    const Nanoseconds silence = timing.silence(at.step.now);
    if (at.answers.any && (timing.outlasts_loop(silence) ||
                           (timing.outlasts_reactions(silence) && at.step.capture.is_faithful())))
        return true;

    // Short of a long silence, any chance of a NAK or a gap that this capture cannot see rules the timer out.
    const Psn acknowledged = at.space.acknowledged();
    const Sent* awaited = at.space.find(acknowledged);
    const bool sees_all = at.answers.any && at.answers.view == Answers::View::whole && !at.answers.doubted &&
                          at.step.capture.is_faithful() && !recovery.reordered_below;
    if (!sees_all || entry == nullptr ||
        (at.psn > acknowledged && (awaited == nullptr || awaited->seen != Seen::missing)) ||
        may_follow_implied_nak(at))
        return false;
    // The next request could have drawn a NAK.
    const Sent* follower = at.psn == acknowledged  ? at.space.find(at.space.end_of_request(at.psn))
                           : at.psn > acknowledged ? entry
                                                   : nullptr;
    if (follower != nullptr &&
        std::min(at.since(follower->time), since_round) / threshold::nak_and_reaction < timing.round_trip())
        return false;
    return timing.knows_round_trip() &&
           std::min(at.since(entry->time), since_round) >= std::max(timer_unit, timing.shortest_round_trip());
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

void blame_timer(const Situation& at, const Sent* entry, Interval wait, Round& round) {
    const std::uint32_t attempt = ++at.recovery.retries.timeouts;
    const Timeout timeout{.passed = what_passed(at),
                          .wait = wait,
                          .attempt = attempt,
                          .messages_waiting = at.space.messages_in_flight(),
                          .certain = at.timing.outlasts_loop(at.timing.silence(at.step.now)) &&
                                     at.step.capture.is_faithful() && !at.recovery.rnr_nak};
    const Claim claim{timeout, at.step.frame, attempt == 1 && entry != nullptr ? entry->latest_frame() : 0,
                      wait};
    claim.tell(at.step);
    at.step.flag(Flag::timeout);
    round.cause = Round::Cause::timer;
    if (!at.is_silent()) round.nak = {at.psn, at.step.now, claim};
    at.timing.note_timeout(wait.length());
}

/// Repeats that run on from the fill of a gap show that the fill was resent too, for a NAK that is not here.
std::optional<Nak> correct_late_requests(const Situation& at) {
    const std::optional<LateRequests> late = std::exchange(at.recovery.late, std::nullopt);
    if (!late || late->next != at.psn || at.is_silent()) return std::nullopt;
    if (late->claim.frame != 0) {
        late->claim.take_back(at.step);
        --at.recovery.late_packets;
    }
    Nak nak{late->first, at.step.now, {event::Unexplained{}, at.step.frame, late->claim.context}};
    if (late->first >= at.space.start())
        nak.claim.cause = Loss{Loss::Of::request, Side::before_capture_point};
    return nak;
}

/// One NAK, one lone fill, and soon the same PSN again: that fill was the late original.
bool correct_lone_fill(const Situation& at, const Sent* entry, std::optional<Nak>& nak) {
    std::optional<Round>& last = at.recovery.round;
    if (!last || !last->nak || last->cause != Round::Cause::sequence_nak || last->packets != 1 ||
        last->first != at.psn || entry == nullptr || entry->frame != last->first_frame ||
        !last->nak->claim.is<Loss>() || at.is_silent()) {
        return false;
    }
    // Its IP ID would have shown a late original, and so would its answer by now.
    const bool is_unanswered =
        at.timing.knows_round_trip() && at.timing.last_response() < last->first_time &&
        at.since(last->first_time) / threshold::nak_and_reaction > at.timing.round_trip();
    if (at.step.id_order == IdOrder::newer || (is_unanswered && entry->messages != 0)) return false;
    if (!at.shows_order() || at.recovery.response_gaps.shown_to_requester ||
        (at.timing.knows_round_trip() &&
         at.timing.silence(at.step.now) / threshold::long_silence > at.timing.round_trip()))
        return false;
    // A NAK for the same PSN, or the timer, would explain a second round by itself.

    if (nak ? nak->psn <= at.psn
            : at.timing.is_like_earlier_timeout(at.since(last->first_time)) || last->end == last->reached ||
                  at.recovery.mode == RecoveryMode::selective_repeat)
        return false;

    blame_reordering(at, *last->nak);
    if (nak && nak->psn > at.psn) blame_reordering(at, *nak);
    at.step.events.push_back({event::Reordering{}, entry->time, entry->frame});
    ++at.recovery.late_packets;
    if (!nak) nak = last->nak;
    return true;
}

/// Sets the round's cause, and tells it with the time that it cost.
void explain(const Situation& at, const Sent* entry, Interval wait, Round& round) {
    Step& step = at.step;
    const auto blame = [&](Round::Cause cause, Claim& claim) {
        round.cause = cause;
        claim.wait = wait;
        step.tell(event::Resend{claim.cause, wait});
    };
    round.nak = take_nak(at);
    // It runs on from the packet that the NAK asked for, which therefore began it: the NAK is stamped late.
    if (round.nak && round.nak->claim.is<event::Reordering>() && at.recovery.late &&
        at.recovery.late->first == round.nak->psn && at.psn > at.space.acknowledged()) {
        if (const std::optional<Nak> lost = correct_late_requests(at)) {
            round.nak->claim.take_back(step);
            round.nak = lost;
            round.nak->claim.tell(step);
            at.recovery.reordered_below.reset();
            step.capture.is_skewed = true;
        }
    }
    correct_lone_fill(at, entry, round.nak);
    // The receiver had the packet before it was sent again, so it came late.
    if (round.nak && entry != nullptr && entry->seen == Seen::once && round.nak->psn == at.psn &&
        at.psn < at.space.acknowledged() && !at.answers.doubted &&
        at.since(at.timing.last_response()) > threshold::back_to_back)
        blame_reordering(at, *round.nak);
    if (round.nak)
        return blame(round.nak->is_rnr() ? Round::Cause::rnr_nak : Round::Cause::sequence_nak,
                     round.nak->claim);

    step.may_be_restart = at.answers.any && at.psn < at.space.acknowledged();
    std::optional<Claim> lost = entry != nullptr ? find_lost_response(at, *entry) : std::nullopt;
    if (lost) lost->tell(step);
    const bool saw_gap = lost && at.recovery.response_gaps.shown_to_requester && !at.is_silent() &&
                         !at.timing.outlasts_reactions(at.timing.silence(step.now));
    round.nak = lost ? std::nullopt : correct_late_requests(at);
    if (!saw_gap && !round.nak && timer_explains(at, entry)) return blame_timer(at, entry, wait, round);
    if (lost) return blame(Round::Cause::lost_response, *lost);
    if (!round.nak && may_follow_rnr_nak(at)) return;

    if (!round.nak) {
        round.nak = {at.psn,
                     step.now,
                     {event::Unexplained{}, step.frame, entry != nullptr ? entry->latest_frame() : 0}};
        if (entry != nullptr && entry->seen == Seen::missing && at.psn >= at.space.acknowledged())
            round.nak->claim.cause = Loss{Loss::Of::request, Side::before_capture_point};
    }
    round.nak->claim.tell(step);
    blame(Round::Cause::unknown, round.nak->claim);
}

void begin_round(const Situation& at, const Sent* entry) {
    Recovery& recovery = at.recovery;
    const PsnSpace& space = at.space;
    const std::optional<Round>& last = recovery.round;
    // No time is counted twice, so a wait begins with the round before at the earliest.
    const Sent* awaited = entry != nullptr ? entry : space.find(space.acknowledged());
    const Nanoseconds sent = awaited != nullptr ? awaited->time : at.timing.last_request();
    const Interval wait{std::max(sent, last ? last->first_time : 0), at.step.now};
    Round round{.from = at.answers.any ? std::min(at.psn, space.acknowledged()) : at.psn,
                .first = at.psn,
                .reached = at.psn,
                .end = space.next_psn(),
                .first_frame = at.step.frame,
                .first_time = at.step.now,
                .after_silence = at.is_silent()};
    if (!is_retry_without_progress(at))
        recovery.retries = {.psn = at.psn, .acknowledged = space.acknowledged()};
    explain(at, entry, wait, round);

    if (round.cause == Round::Cause::lost_response)
        at.timing.note_reaction(elapsed(at.timing.last_response(), at.step.now));
    if (round.cause == Round::Cause::sequence_nak && round.nak)
        at.timing.note_reaction(elapsed(round.nak->time, at.step.now));
    // A go-back-N receiver draws no further NAK until the packet that it asked for has come.
    const bool answers_nak = round.cause == Round::Cause::sequence_nak && round.nak &&
                             round.nak->claim.frame != 0 && round.nak->psn == space.acknowledged();
    round.is_fresh = round.after_silence ||
                     (answers_nak && (!last || last->is_fresh || space.acknowledged() >= last->end));
    recovery.retries.next_psn = space.next_psn();
    recovery.retries.wait = wait.length();
    ++recovery.retries.rounds;
    if (at.psn > space.acknowledged() || (last && last->reached < last->end && last->end < space.next_psn()))
        recovery.skipped_below = space.next_psn();
    // Short of a long silence, responses to the first requests may still be on their way.
    recovery.response_gaps.replaying = round.after_silence && at.timing.knows_round_trip();
    recovery.response_gaps.has_replayed = false;
    recovery.response_gaps.shown_to_requester = false;
    recovery.response_gaps.highest_ack.reset();
    recovery.late.reset();
    recovery.previous_round = std::exchange(recovery.round, round);
}

}  // namespace

void judge_retransmission(const Situation& at, const Sent* entry) {
    Recovery& recovery = at.recovery;
    const bool fills_hole = entry != nullptr && entry->is_hole();
    if (recovery.round && continues(at, *recovery.round, entry)) {
        follow(at, *recovery.round, entry != nullptr && !fills_hole);
    } else {
        begin_round(at, entry);
    }
    at.step.flag(Flag::retransmission);
    if (fills_hole) {
        recovery.skipped_below = at.space.next_psn();
        at.space.fill(at.step, at.psn, Seen::resent);
    } else {
        at.space.mark_resent(at.step, at.psn);
    }
    if (!recovery.round) return;
    Round& round = *recovery.round;
    round.next = at.space.end_of_request(at.psn);
    round.reached = std::max(round.reached, round.next);
    round.last_time = at.step.now;
    ++round.packets;
}

}  // namespace rdmascope::analysis
