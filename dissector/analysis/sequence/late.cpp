// Late originals: requests that others have overtaken, and that were not sent again.
#include <utility>

#include "dissector/analysis/sequence/rules.hpp"

namespace rdmascope::analysis {
namespace {

/// Whether nothing can have made the sender go back to this hole.
bool is_late_original(const Situation& at, const Sent& hole) {
    const Recovery& recovery = at.recovery;
    const IdOrder id_order = at.step.id_order;
    if (recovery.round && recovery.round->after_silence && at.psn < recovery.round->end) return false;
    if (id_order == IdOrder::older) return true;
    if (recovery.latest_sequence_nak == at.psn) return false;

    const auto is_waiting = [&](const Nak& nak) { return at.is_waiting(nak); };
    if (at.is_due_in_round() || at.is_named_by_nak() || std::ranges::any_of(recovery.open_naks, is_waiting))
        return false;
    const Nanoseconds age = at.since(hole.time);
    const bool too_early_to_tell = !at.timing.knows_round_trip() && !recovery.round &&
                                   at.requests < few_requests && age < threshold::path_spread;
    if (!too_early_to_tell && at.is_silent()) return false;
    // By its ID it left the host last, so it was resent unless the host itself changed the order.
    if (id_order == IdOrder::newer) return at.answers.any && at.is_too_soon_for_repeat(hole.time);
    // NAKs are unseen, so only this sender's earlier ways can tell.
    if (!at.answers.any) return recovery.mode != RecoveryMode::go_back_n;
    return !at.timing.outlasts_loop(age) && !at.timing.is_like_earlier_timeout(age);
}

/// Where NAKs may be unseen, a fill that comes well after its neighbours may as well have been resent.
bool is_surely_late(const Situation& at, const Sent& hole) {
    if (at.step.id_order == IdOrder::older || at.step.packet.info.transport == wire::Transport::uc)
        return true;
    if (at.step.id_order == IdOrder::newer) return false;
    // A clock that is too coarse for the round trip cannot tell a timer's wait from no wait.
    if (at.timing.is_coarse() && at.timing.shortest_round_trip() == 0) return false;
    // With the sender silent for so long, its timer may have run out.
    const int round_trips = at.has_reordered() ? threshold::long_silence : threshold::nak_and_reaction;
    if (at.timing.outlasts(round_trips, at.timing.silence(at.step.now))) return false;
    if (!at.timing.knows_round_trip() && at.recovery.round) return false;
    if (at.timing.knows_round_trip() && at.step.capture.is_faithful() && hole.seen == Seen::missing &&
        !at.answers.doubted)
        return true;

    if ((at.recovery.round || hole.seen == Seen::before_start || !at.step.capture.is_faithful()) &&
        at.recovery.late_packets == 0)
        return false;
    return at.recovery.late_packets > 0 ||
           at.since(hole.time) <= std::max(at.timing.usual_pause(), threshold::back_to_back);
}

void take_late_original(const Situation& at, const Sent& hole) {
    Step& step = at.step;
    Recovery& recovery = at.recovery;
    const bool is_sure = is_surely_late(at, hole);
    at.space.fill(step, at.psn, is_sure ? Seen::late : Seen::late_or_resent);
    if (hole.seen == Seen::missing && at.psn < at.space.acknowledged()) {
        // Its response only overtook it on the way into the capture.
        step.capture.is_skewed = true;
        return step.tell(event::MissedPackets{-1});
    }
    if (!recovery.late || recovery.late->next != at.psn) recovery.late = LateRequests{.first = at.psn};
    recovery.late->next = at.space.end_of_request(at.psn);
    const Claim claim{event::Reordering{}, step.frame, hole.frame, {hole.time, step.now}};
    if (!is_sure) {
        if (!at.timing.knows_round_trip() && hole.seen == Seen::missing) recovery.late->unsettled = claim;
        return;
    }

    step.flag(Flag::out_of_order);
    ++recovery.late_packets;
    claim.tell(step);
    if (recovery.late->first == at.psn) recovery.late->claim = claim;
    // An older ID is proof, so nothing that follows can correct it.
    if (step.id_order == IdOrder::older) recovery.late.reset();
    for (Nak& nak : recovery.open_naks) {
        if (nak.psn == at.psn) blame_reordering(at, nak);
    }
    if (recovery.round && recovery.round->nak && recovery.round->nak->psn == at.psn)
        blame_reordering(at, *recovery.round->nak);
}

}  // namespace

bool take_if_late_original(const Situation& at, Sent hole) {
    const bool is_late = at.step.packet.info.transport == wire::Transport::uc || is_late_original(at, hole);
    if (is_late) take_late_original(at, hole);
    return is_late;
}

/// A fill was not asked for if it came too soon for a NAK and a reaction, or if the NAK only follows it.
void settle_late_request(const Situation& at) {
    std::optional<LateRequests>& late = at.recovery.late;
    if (!late || !late->unsettled || at.psn < late->first) return;
    const Claim claim = *std::exchange(late->unsettled, std::nullopt);
    const bool is_prompt = claim.wait.length() / threshold::nak_and_reaction <= at.since(claim.wait.to);
    if (at.recovery.round || !at.shows_order() || (!is_prompt && !at.step.packet.is_nak())) return;
    claim.tell(at.step);
    ++at.recovery.late_packets;
    if (at.step.packet.is_nak()) at.recovery.reordered_below = at.space.next_psn();
}

void blame_reordering(const Situation& at, Nak& nak) {
    Claim& claim = nak.claim;
    if (!claim.is<event::Loss>() && !claim.is<event::Reordering>()) return;
    if (!at.shows_order()) return;
    at.recovery.reordered_below = at.space.next_psn();
    if (!claim.is<event::Loss>() || claim.frame == 0) return;

    claim.take_back(at.step);
    claim.cause = event::Reordering{event::Reordering::Sign::nak};
    claim.tell(at.step);
    if (claim.wait.length() > 0) at.step.tell(event::Resend{claim.cause, claim.wait});
    // The NAK for the packets that were discarded meanwhile may have come already.
    for (Nak& later : at.recovery.open_naks) {
        if (later.psn == nak.psn + 1) blame_reordering(at, later);
    }
}

}  // namespace rdmascope::analysis
