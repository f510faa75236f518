// What began a round: a NAK, a lost response, the timer, or something that the capture does not show.
#include <utility>

#include "dissector/analysis/sequence/rules.hpp"

namespace rdmascope::analysis {
namespace {

using event::Loss;

/// A NAK explains one round only.
std::optional<Nak> take_nak(const Situation& at) {
    std::vector<Nak>& naks = at.recovery.open_naks;
    const bool silent = at.is_silent();
    // A sender that stays silent for so long after a sequence NAK never got it.
    std::erase_if(naks, [&](const Nak& nak) {
        return silent &&
               (nak.overtaken ||
                (!nak.is_rnr() && (at.psn < nak.psn || at.timing.far_outlasts_loop(at.since(nak.time)))));
    });
    auto found = std::ranges::find(naks, at.psn, &Nak::psn);
    if (found == naks.end())
        found = std::ranges::find_if(naks, [&](const Nak& nak) { return at.is_waiting(nak); });
    // An ACK may have covered the PSN since. The sender goes back all the same.
    if (found == naks.end() && !silent) found = std::ranges::find(naks, false, &Nak::overtaken);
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
    if (!at.is_fetch()) return std::nullopt;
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

/// The round runs on from the packet that the NAK asked for, which therefore began it: the NAK is stamped
/// late.
void correct_late_nak(const Situation& at, Nak& nak) {
    if (!at.recovery.late || at.recovery.late->first != nak.psn || at.psn <= at.space.acknowledged()) return;
    const std::optional<Nak> lost = correct_late_requests(at);
    if (!lost) return;
    nak.claim.take_back(at.step);
    nak = *lost;
    nak.claim.tell(at.step);
    at.recovery.reordered_below.reset();
    at.step.capture.is_skewed = true;
}

/// One NAK, one lone fill, and soon the same PSN again: that fill was the late original, and `nak` becomes
/// the NAK that it seemed to answer.
void correct_lone_fill(const Situation& at, const Sent& fill, std::optional<Nak>& nak) {
    std::optional<Round>& last = at.recovery.round;
    if (!last || !last->nak || last->cause != Round::Cause::sequence_nak || last->packets != 1 ||
        last->first != at.psn || fill.frame != last->first_frame)
        return;
    // Its IP ID would have shown a late original.
    if (at.step.id_order == IdOrder::newer || !at.shows_order()) return;
    // The timer, a missing response or a NAK for the same PSN would explain a second round by itself.
    if (at.is_silent() || at.timing.outlasts(threshold::long_silence, at.timing.silence(at.step.now)) ||
        at.recovery.response_gaps.shown_to_requester ||
        (nak ? nak->psn <= at.psn : at.recovery.mode == RecoveryMode::selective_repeat))
        return;

    blame_reordering(at, *last->nak);
    if (nak) blame_reordering(at, *nak);
    at.step.events.push_back({event::Reordering{}, fill.time, fill.frame});
    ++at.recovery.late_packets;
    if (!nak) nak = last->nak;
}

std::optional<Nak> find_nak(const Situation& at, const Sent* entry) {
    std::optional<Nak> nak = take_nak(at);
    if (nak && nak->claim.is<event::Reordering>()) correct_late_nak(at, *nak);
    if (entry == nullptr) return nak;
    correct_lone_fill(at, *entry, nak);
    // The receiver had the packet before it was sent again, so it came late.
    if (nak && nak->psn == at.psn && entry->seen == Seen::once && at.psn < at.space.acknowledged() &&
        !at.answers.doubted)
        blame_reordering(at, *nak);
    return nak;
}

/// What is told in place of a NAK. A round that fills a hole shows a loss by itself.
Nak make_stand_in(const Situation& at, const Sent* entry) {
    Claim claim{event::Unexplained{}, at.step.frame, entry != nullptr ? entry->latest_frame() : 0};
    if (entry != nullptr && entry->seen == Seen::missing && at.psn >= at.space.acknowledged())
        claim.cause = Loss{Loss::Of::request, Side::before_capture_point};
    return {at.psn, at.step.now, claim};
}

}  // namespace

void explain_round(const Situation& at, const Sent* entry, Interval wait, Round& round) {
    using Cause = Round::Cause;
    const auto blame = [&](Cause cause, Claim& claim) {
        round.cause = cause;
        claim.wait = wait;
        at.step.tell(event::Resend{claim.cause, wait});
    };
    round.nak = find_nak(at, entry);
    if (round.nak) return blame(round.nak->is_rnr() ? Cause::rnr_nak : Cause::sequence_nak, round.nak->claim);

    at.step.may_be_restart = at.answers.any && at.psn < at.space.acknowledged();
    std::optional<Claim> lost = entry != nullptr ? find_lost_response(at, *entry) : std::nullopt;
    if (lost) lost->tell(at.step);
    if (!lost) round.nak = correct_late_requests(at);
    if (!round.nak) {
        const bool may_follow_rnr = may_follow_rnr_nak(at);
        if (!may_follow_rnr && timer_explains(at, entry)) return blame_timer(at, entry, wait, round);
        if (lost) return blame(Cause::lost_response, *lost);
        if (may_follow_rnr) return;
        round.nak = make_stand_in(at, entry);
    }
    round.nak->claim.tell(at.step);
    blame(Cause::unknown, round.nak->claim);
}

}  // namespace rdmascope::analysis
