// Rounds of retransmission: where one begins, and which packets belong to it.
#include <utility>

#include "dissector/analysis/sequence/rules.hpp"

namespace rdmascope::analysis {
namespace {

/// A packet of the current round that others of it have overtaken.
bool is_straggler(const Situation& at, const Round& round, const Sent& entry) {
    if (at.psn >= round.end || (!entry.is_hole() && entry.latest_frame() >= round.first_frame)) return false;
    if (at.step.id_order == IdOrder::older) return true;
    // A response that is missing gives the sender a reason for a new round.
    if (!std::ranges::all_of(at.recovery.response_gaps.gaps, &ResponseGap::asked_again)) return false;
    const Nanoseconds pause = at.since(round.last_time);
    if (at.is_silent() || at.timing.outlasts_loop(pause)) return false;
    return at.psn > round.first || pause < at.timing.round_trip();
}

bool continues(const Situation& at, const Round& round, const Sent* entry) {
    // Only the oldest unacknowledged packet can begin a round.
    const bool is_oldest = at.psn == at.space.acknowledged();
    if (at.is_due_in_round()) {
        if (at.psn == round.reached && !is_oldest) return true;
        const Nanoseconds pause = at.since(at.timing.last_request());
        return !at.is_silent() && !at.timing.far_outlasts_loop(pause) &&
               !at.timing.is_like_earlier_timeout(pause);
    }
    if (at.is_named_by_nak()) return false;
    if (at.psn == round.next && round.last_time == at.timing.last_request() && !is_oldest && !at.is_silent())
        return true;
    return entry != nullptr && is_straggler(at, round, *entry);
}

void follow(const Situation& at, Round& round) {
    Recovery& recovery = at.recovery;
    if (at.psn != round.next) {
        recovery.skipped_below = at.space.next_psn();
        // The round before goes on, so the packet that seemed to begin this one was only late.
        if (round.packets == 1 && round.nak && recovery.previous_round &&
            at.step.id_order == IdOrder::unknown && recovery.mode == RecoveryMode::go_back_n &&
            at.psn == recovery.previous_round->next)
            blame_reordering(at, *round.nak);
    }
    const bool was_named = recovery.close_nak(at.psn);
    round.is_fresh &= !was_named;
    // After an RNR NAK or a lost response, every kind of sender goes back N.
    const bool had_choice = round.cause == Round::Cause::sequence_nak ||
                            (!at.answers.any && round.cause == Round::Cause::unknown);
    if (!was_named && had_choice) recovery.mode = RecoveryMode::go_back_n;
}

void note_wait(Retries& retries, Nanoseconds wait) {
    // No timer is so short. It may be a mirror's copy.
    if (wait < timer_unit) return;
    EvenWaits& even = retries.even_waits;

    const bool is_equal =
        even.count != 0 && std::abs(wait - even.length) <= even.length / threshold::doubling_slack;
    // A timer never fires early, so the shortest wait is nearest to it.
    even = is_equal ? EvenWaits{even.count + 1, std::min(even.length, wait)} : EvenWaits{1, wait};
}

void note_restart(const Situation& at, const Round& round) {
    const bool follows_loss =
        round.cause == Round::Cause::sequence_nak || round.cause == Round::Cause::lost_response;
    if (!follows_loss || !at.step.packet.info.starts_message()) return;
    Restarts& restarts = at.recovery.restarts;
    if (restarts.rounds == 0 || restarts.psn != at.psn) {
        restarts = {.psn = at.psn, .msn = at.msn, .since = at.step.now, .frame = at.step.frame};
    } else if (restarts.acknowledged == at.space.acknowledged()) {
        ++restarts.futile_rounds;
    }
    restarts.acknowledged = at.space.acknowledged();
    ++restarts.rounds;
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
    if (!at.is_retry_without_progress())
        recovery.retries = {.psn = at.psn, .acknowledged = space.acknowledged(), .since = wait.from};
    note_wait(recovery.retries, wait.length());
    explain_round(at, entry, wait, round);
    note_restart(at, round);

    const Nak* nak = round.cause == Round::Cause::sequence_nak && round.nak ? &*round.nak : nullptr;
    if (nak != nullptr || round.cause == Round::Cause::lost_response)
        at.timing.note_reaction(elapsed(nak != nullptr ? nak->time : at.timing.last_response(), at.step.now));
    // A go-back-N receiver draws no further NAK until the packet that it asked for has come.
    const bool answers_nak = nak != nullptr && nak->claim.frame != 0 && nak->psn == space.acknowledged();
    round.is_fresh = round.after_silence ||
                     (answers_nak && (!last || last->is_fresh || space.acknowledged() >= last->end));
    recovery.retries.next_psn = space.next_psn();
    recovery.retries.wait = wait.length();
    ++recovery.retries.rounds;
    if (at.psn > space.acknowledged()) recovery.skipped_below = space.next_psn();
    // Short of a long silence, responses to the first requests may still be on their way.
    recovery.response_gaps.replaying = round.after_silence && at.timing.knows_round_trip();
    recovery.response_gaps.shown_to_requester = false;
    recovery.response_gaps.highest_ack.reset();
    recovery.late.reset();
    recovery.previous_round = std::exchange(recovery.round, round);
}

}  // namespace

void judge_retransmission(const Situation& at, const Sent* entry) {
    Recovery& recovery = at.recovery;
    if (recovery.round && continues(at, *recovery.round, entry)) {
        follow(at, *recovery.round);
    } else {
        begin_round(at, entry);
    }
    at.step.flag(Flag::retransmission);
    if (entry != nullptr && entry->is_hole()) {
        recovery.skipped_below = at.space.next_psn();
        at.space.fill(at.step, at.psn, Seen::resent);
    } else {
        at.space.mark_resent(at.step, at.psn);
    }
    if (!recovery.round) return;
    Round& round = *recovery.round;
    round.next =
        at.step.packet.info.operation == wire::Operation::read ? at.space.end_of_request(at.psn) : at.psn + 1;
    round.reached = std::max(round.reached, round.next);
    round.last_time = at.step.now;
    ++round.packets;
}

}  // namespace rdmascope::analysis
