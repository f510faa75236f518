// Rounds of retransmission: where one begins, and what began it.
#include <utility>

#include "dissector/analysis/sequence/requester.hpp"

namespace rdmascope::analysis {

/// A packet of the current pass that others of it have overtaken.
bool Requester::is_straggler(const Step& step, const Sent& entry, Psn psn) const {
    const Pass& pass = recovery_->pass;
    if (pass.packets == 0 || psn >= pass.to || (!entry.is_hole() && entry.pass == pass_)) return false;
    if (step.id_order == IdOrder::older) return true;
    const auto asks_again = [&](const ResponseGap& gap) { return !gap.asked_again && gap.from == psn; };
    if (std::ranges::any_of(recovery_->response_gaps, asks_again)) return false;
    const Nanoseconds since = elapsed(pass.last_time, step.now);
    if (after_long_silence(step.now) || outlasts_round_trip(since)) return false;
    return psn > pass.first_seen || (step.id_order == IdOrder::unknown && since < latency_.smoothed());
}

bool Requester::continues_pass(const Step& step, const Sent* entry, Psn psn) const {
    const Recovery& recovery = *recovery_;
    const Pass& pass = recovery.pass;
    if (pass.packets == 0) return false;
    if (psn >= cursor_ && cursor_ < pass.to) {
        // Only the oldest unacknowledged packet can begin a round.
        if (psn == cursor_ && (psn != acknowledged_ || acknowledged_ <= start_)) return true;
        return !after_long_silence(step.now) && !outlasts_round_trip(elapsed(last_request_, step.now) / 2);
    }
    const bool named = std::ranges::any_of(recovery.naks, [&](const OpenNak& nak) { return nak.psn == psn; });
    const bool runs_on = psn == pass.next && pass.last_time == last_request_ && psn != acknowledged_;
    if (runs_on && !named && !after_long_silence(step.now)) return true;
    return entry != nullptr && !named && is_straggler(step, *entry, psn);
}

void Requester::continue_round(Psn psn, bool seen_before) {
    Recovery& recovery = *recovery_;
    Pass& pass = recovery.pass;
    if (psn != pass.next) {
        recovery.skipped_below = next_;
        // The pass before goes on, so the packet that seemed to begin this one was only late.
        const Pass& previous = recovery.previous_pass;
        if (pass.packets == 1 && pass.nak && previous.packets > 0 && psn == previous.to)
            blame_reordering(*pass.nak);
    }
    if (std::erase_if(recovery.naks, [&](const OpenNak& nak) { return nak.psn == psn; }) > 0) {
        pass.for_lost_request = recovery.orderly = false;
    } else if (seen_before && psn == cursor_ && (!answered_ || pass.for_lost_request)) {
        recovery.goes_back_n = true;
    }
    // What looked like a straggler was the start of a pass, since its successor follows.
    if (psn == pass.next && cursor_ >= pass.to) {
        pass.to = next_;
        cursor_ = psn;
        recovery.orderly = false;
    }
}

void Requester::begin_round(Step& step, std::optional<Position> at, Psn psn) {
    Recovery& recovery = *recovery_;
    const Sent* entry = at ? &window_[*at] : nullptr;
    const std::optional<OpenNak> nak = take_nak(step, psn);
    if (!nak && psn < acknowledged_ && answered_) set_checkpoint(step, psn);
    const bool silent = after_long_silence(step.now);

    // Repeats that run on from a gap's fill show that the fill was resent too.
    const Recovery::Late late = recovery.late.value_or(Recovery::Late{});
    const bool fill_was_resent = late.frame != 0 && late.next == psn && !nak && !silent;
    if (fill_was_resent) evidence_.retract(Clue::late_packet, late.frame, late.revealed_by);
    // One NAK, one lone fill, and now the same PSN again: that fill was the late original.
    const Pass& last = recovery.pass;
    const bool fill_was_late = last.nak && last.nak->clue == Clue::request_lost_before && last.packets == 1 &&
                               last.first_seen == psn && (nak || !silent);
    if (fill_was_late) {
        blame_reordering(*last.nak);
        if (nak && nak->psn > psn) blame_reordering(*nak);
        evidence_.add(Clue::late_packet, entry != nullptr ? FrameNumber{entry->frame} : 0);
    }

    const Nanoseconds sent = entry != nullptr ? entry->time : last_request_;
    const Interval wait{std::max(sent, recovery.accounted_until), step.now};
    std::optional<Clue> cause;
    if (at && !nak) cause = explain_by_responses(step, *at, psn);
    const bool gap_explains = cause == Clue::response_lost_before && recovery.gap_is_visible && !silent;
    if (nak) cause = nak->clue;
    if (fill_was_late) cause = Clue::reordering_nak;
    const bool by_timer =
        !nak && !gap_explains && !fill_was_resent && !fill_was_late && timer_explains(step, entry, psn);

    count_retry(psn, wait);
    if (by_timer) {
        count_timeout(step, entry, psn, wait);
    } else if (cause) {
        evidence_.of(*cause).lose(wait);
    } else if (fill_was_resent) {
        evidence_.add(Clue::request_lost_before, step.frame, late.revealed_by).lose(wait);
    } else if (entry != nullptr && entry->seen == Seen::missing && psn >= acknowledged_) {
        evidence_.add(Clue::request_lost_before, step.frame, entry->frame).lose(wait);
    } else {
        evidence_.add(Clue::unexplained_round, step.frame, entry != nullptr ? entry->latest_frame() : 0)
            .lose(wait);
    }
    open_pass(step, {.first_seen = psn, .nak = nak, .by_timer = by_timer, .after_silence = silent});
}

void Requester::count_retry(Psn psn, Interval wait) {
    Retries& retries = recovery_->retries;
    const bool progress =
        answered_ ? acknowledged_ != retries.acknowledged || (psn != retries.psn && psn < acknowledged_)
                  : psn != retries.psn;
    if (progress || retries.rounds == 0) retries = {.psn = psn, .acknowledged = acknowledged_};
    retries.frontier = next_;
    retries.wait = elapsed(wait.from, wait.to);
    ++retries.rounds;
}

/// `pass` says where and why it begins; the rest is filled in here.
void Requester::open_pass(const Step& step, Pass pass) {
    Recovery& recovery = *recovery_;
    const Pass& last = recovery.pass;
    const Psn psn = pass.first_seen;
    if (psn > acknowledged_ || (last.packets > 0 && last.reached < std::min(last.to, cursor_)))
        recovery.skipped_below = next_;

    // A READ may be asked for again for its own sake, while a NAK for something else is open.
    const bool fetches = step.packet.info.operation >= wire::Operation::read;
    bool by_sequence_nak = false;
    if (const std::optional<OpenNak>& nak = pass.nak) {
        by_sequence_nak = nak->clue != Clue::not_ready && nak->frame != 0 && !pass.after_silence &&
                          (nak->psn == psn || (nak->psn > psn && !fetches));
        const bool promptly = latency_.empty() || elapsed(nak->time, step.now) / 4 < latency_.smoothed();
        pass.for_lost_request = by_sequence_nak && (!fetches || promptly);
    }
    const bool fresh_start = acknowledged_ >= last.to || last.packets == 0;
    recovery.orderly =
        (pass.after_silence && !pass.nak) || (by_sequence_nak && (recovery.orderly || fresh_start));
    // Short of that, responses to the first requests may still be on their way.
    recovery.replaying = pass.nak || pass.after_silence;
    recovery.acknowledged_in_pass.reset();
    recovery.accounted_until = step.now;
    recovery.gap_is_visible = false;
    recovery.late.reset();

    pass.from = answered_ ? std::min(psn, acknowledged_) : psn;
    pass.to = next_;
    pass.time = step.now;
    pass.reached = psn;
    recovery.previous_pass = std::exchange(recovery.pass, pass);
    recovery.previous_pass.to = std::exchange(cursor_, psn);
    ++pass_;
}

/// A NAK explains one round only.
std::optional<OpenNak> Requester::take_nak(const Step& step, Psn psn) {
    std::vector<OpenNak>& naks = recovery_->naks;
    const bool silent = after_long_silence(step.now);
    // A sender that stays silent for so long after a sequence NAK never got it.
    const auto never_arrived = [&](const OpenNak& nak) {
        if (!silent || (nak.clue == Clue::not_ready && !nak.overtaken)) return false;
        return nak.overtaken || psn < nak.psn || outlasts_round_trip(elapsed(nak.time, step.now) / 2);
    };
    std::erase_if(naks, never_arrived);
    auto found = std::ranges::find(naks, psn, &OpenNak::psn);
    if (found == naks.end())
        found = std::ranges::find_if(naks, [&](const OpenNak& nak) { return is_open(nak); });
    std::optional<OpenNak> taken;
    if (found != naks.end()) {
        taken = *found;
        naks.erase(found);
    }
    if (silent) naks.clear();
    for (OpenNak& nak : naks) nak.overtaken = true;
    return taken;
}

/// A lost READ or atomic response draws no NAK: the requester asks again. Counts the loss, if this is one.
std::optional<Clue> Requester::explain_by_responses(const Step& step, Position at, Psn psn) {
    Recovery& recovery = *recovery_;
    const Sent& entry = window_[at];
    const ResponseGap* own = nullptr;
    for (ResponseGap& gap : recovery.response_gaps) {
        if (gap.to <= psn) continue;
        gap.asked_again = true;
        if (own == nullptr && gap.from < end_of(at)) own = &gap;
    }
    if (step.packet.info.operation < wire::Operation::read) return std::nullopt;

    const bool resumed = entry.is_read() && psn > entry.psn;
    if (own != nullptr || (resumed && answered_ && psn >= acknowledged_)) {
        evidence_.add(Clue::response_lost_before, step.frame,
                      own != nullptr ? own->frame : FrameNumber{entry.frame});
        return Clue::response_lost_before;
    }
    // The responses passed here. A later one told the requester of the loss, or the timer did.
    if (resumed || (psn + 1 < acknowledged_ && !after_long_silence(step.now))) {
        const Clue clue = answered_ ? Clue::response_lost_after : Clue::response_lost_somewhere;
        evidence_.add(clue, step.frame, entry.frame);
        return clue;
    }
    return std::nullopt;
}

bool Requester::timer_explains(const Step& step, const Sent* entry, Psn psn) const {
    const Recovery& recovery = *recovery_;
    if (after_long_silence(step.now)) {
        // A gap that this capture saw has drawn a NAK that it did not see.
        return answered_ || entry == nullptr || !entry->is_hole() || recovery.retries.rounds > 0 ||
               elapsed(last_request_, step.now) >= slowest_nak;
    }
    // An adaptive timer doubles; no NAK or RNR timer does.
    const Retries& retries = recovery.retries;
    const Nanoseconds since_round = elapsed(recovery.pass.time, step.now);
    const bool no_progress =
        retries.rounds > 0 && psn == retries.psn && (!answered_ || acknowledged_ == retries.acknowledged);
    if (no_progress && since_round >= 4 * timer_unit && since_round / 7 >= retries.wait / 4 &&
        since_round / 9 <= retries.wait / 4)
        return true;
    // A responder sends one sequence NAK for a hole, and that explained the round before at most.
    if (no_progress && answered_ && since_round / 4 >= std::max(timer_unit, latency_.smoothed()) &&
        !has_reordered())
        return true;
    if (answered_ && outlasts_round_trip(elapsed(std::max(last_request_, last_response_), step.now)))
        return true;

    // Short of a long silence, any chance of a NAK or a gap that this capture cannot see rules the timer out.
    const bool asks_again = step.packet.info.operation >= wire::Operation::read &&
                            (psn + 1 < acknowledged_ || recovery.acknowledged_in_pass >= psn);
    if (!answered_ || catching_up_ || entry == nullptr || psn > acknowledged_ || asks_again ||
        recovery.missed_packets > 0 || recovery.reordered_below) {
        return false;
    }
    const Nanoseconds waited = elapsed(std::max(entry->time, recovery.pass.time), step.now);
    const bool nak_possible = psn == acknowledged_ && psn + 1 < next_;
    return waited >= quickest_retry().value_or(4 * timer_unit) &&
           (!nak_possible || waited / 3 >= latency_.smoothed());
}

void Requester::count_timeout(Step& step, const Sent* entry, Psn psn, Interval wait) {
    Recovery& recovery = *recovery_;
    step.result.flags.set(Flag::timeout);
    const bool answered_here = answered_ && psn < acknowledged_ && nothing_outstanding();
    const bool first = recovery.retries.timeouts.count == 0;
    const FrameNumber original = first && entry != nullptr ? entry->latest_frame() : 0;
    const Sent* awaited = entry_at(acknowledged_);
    const bool in_view = answered_ && awaited != nullptr && recovery.missed_packets == 0;
    Clue clue = answered_here ? Clue::timeout_after_answer : Clue::timeout;
    if (in_view && (awaited->seen == Seen::missing || (messages_ == 0 && !overflowed_))) {
        clue = Clue::timeout_incomplete;
    } else if (in_view && psn == acknowledged_) {
        clue = Clue::timeout_unanswered;
    }
    evidence_.add(clue, step.frame, original).lose(wait);

    Tally& timeouts = recovery.retries.timeouts;
    ++timeouts.count;
    timeouts.cite(original);
    timeouts.cite(step.frame);
    timeouts.lose(wait);
    recovery.retries.answered_here = answered_here;
    const Nanoseconds length = elapsed(wait.from, wait.to);
    recovery.shortest_timeout = std::min(recovery.shortest_timeout.value_or(length), length);
}

/// The packet that this NAK asked for was only late.
void Requester::blame_reordering(const OpenNak& nak) {
    Recovery& recovery = *recovery_;
    recovery.reordered_below = next_;
    if (nak.clue == Clue::reordering_nak || nak.clue == Clue::not_ready || nak.frame == 0) return;
    evidence_.retract(nak.clue, nak.frame, nak.context);
    evidence_.add(Clue::reordering_nak, nak.frame);
    // The follow-up NAK may have come already.
    for (OpenNak& later : recovery.naks) {
        if (later.psn != nak.psn + 1 || later.clue == Clue::not_ready || later.clue == Clue::reordering_nak)
            continue;
        evidence_.retract(later.clue, later.frame, later.context);
        evidence_.add(later.clue = Clue::reordering_nak, later.frame);
    }
    if (recovery.pass.nak && recovery.pass.nak->frame == nak.frame)
        recovery.pass.nak->clue = Clue::reordering_nak;
}

}  // namespace rdmascope::analysis
