// NAKs: which request each names, and on which side of the capture point it was lost.
#include "dissector/analysis/sequence/rules.hpp"

namespace rdmascope::analysis {
namespace {

using event::Loss;

/// The round that went by this PSN without it, since it was last seen.
const Round* find_skipping_round(const Situation& at, const Sent& entry) {
    for (const std::optional<Round>* round : {&at.recovery.round, &at.recovery.previous_round}) {
        if (!*round || (*round)->first_frame <= entry.latest_frame()) return nullptr;
        const Psn went_on_to = round == &at.recovery.round ? at.space.next_psn() : at.recovery.round->end;
        const Psn passed = went_on_to > (*round)->end ? went_on_to : (*round)->reached;
        if (at.psn >= (*round)->from && at.psn < passed) return &**round;
    }
    return nullptr;
}

/// A go-back-N receiver discards what follows a gap, so only the sender's latest round over the PSN counts.
Side find_side(const Situation& at, const Sent& entry) {
    const Recovery& recovery = at.recovery;
    // That a packet is not in the capture says little if the capture lacks others too.
    const Side absent = at.step.capture.misses_packets ? Side::unknown : Side::before_capture_point;
    if (entry.seen == Seen::missing) return absent;
    if (entry.seen == Seen::before_start || entry.seen == Seen::late_or_resent ||
        (entry.is_packet() && entry.psn != at.psn))
        return Side::unknown;

    const bool never_skipped = !recovery.skipped_below || *recovery.skipped_below <= at.psn;
    const bool is_fresh = recovery.round && recovery.round->is_fresh;
    const bool may_have_crossed = at.since(entry.time) <= at.timing.soonest_reaction();
    const Round* skipping = find_skipping_round(at, entry);
    if (skipping == nullptr) {
        const bool certain = never_skipped || entry.seen == Seen::once ||
                             (is_fresh && !may_have_crossed && recovery.mode == RecoveryMode::go_back_n &&
                              !at.has_reordered());
        return certain ? Side::after_capture_point : Side::unknown;
    }
    if (at.has_reordered()) return Side::unknown;
    // Selective repeat resends one packet at a time, so the round says nothing of this one.
    if (recovery.mode == RecoveryMode::selective_repeat)
        return entry.seen == Seen::once ? Side::after_capture_point : Side::unknown;
    // A timer may resend the oldest packet alone, whatever a NAK would make the sender do.
    if (skipping->cause == Round::Cause::timer && skipping->packets == 1) return Side::unknown;
    const bool went_back_n = recovery.mode == RecoveryMode::go_back_n ||
                             skipping->cause == Round::Cause::rnr_nak ||
                             skipping->cause == Round::Cause::lost_response;
    // A round of one packet may have been a late original.
    return went_back_n && is_fresh && (skipping->packets > 1 || at.step.id_order != IdOrder::unknown)
               ? absent
               : Side::unknown;
}

/// In a capture whose answers are stamped late, a NAK stands after the round that it caused.
bool explain_round_afterwards(const Situation& at, const Sent* entry) {
    std::optional<Round>& round = at.recovery.round;
    if (!round || !round->nak || round->nak->psn != at.psn ||
        at.since(round->first_time) > threshold::longest_skew)
        return false;
    // The timer is the better explanation, unless the NAK is too soon to answer the round itself.
    const bool is_too_soon = at.since(round->first_time) < at.timing.round_trip();
    if (round->cause != Round::Cause::unknown && (round->cause != Round::Cause::timer || !is_too_soon))
        return false;
    if (const auto* timeout = std::get_if<event::Timeout>(&round->nak->claim.cause)) {
        --at.recovery.retries.timeouts;
        at.timing.take_back_timeout(timeout->shortest_before);
    }
    round->cause = Round::Cause::sequence_nak;
    at.step.capture.is_skewed = true;
    Claim& claim = round->nak->claim;
    if (claim.is<Loss>()) return true;
    claim.take_back(at.step);
    const bool was_seen = entry != nullptr && !entry->is_hole() && !at.recovery.previous_round;
    claim = {Loss{Loss::Of::request, was_seen ? Side::after_capture_point : Side::unknown}, at.step.frame,
             claim.context, claim.wait};
    claim.tell(at.step);
    at.step.tell(event::Resend{claim.cause, claim.wait});
    return true;
}

void judge_sequence_nak(const Situation& at, const Sent* entry) {
    Step& step = at.step;
    Recovery& recovery = at.recovery;
    settle_late_request(at);
    // The packets behind one that drew an RNR NAK can draw a sequence NAK. Nothing was lost.
    if (recovery.rnr_nak && recovery.rnr_nak->psn == at.psn) {
        if (recovery.round && recovery.round->first_frame > recovery.rnr_nak->claim.frame)
            recovery.open_nak(*recovery.rnr_nak);
        return;
    }
    recovery.rnr_nak.reset();
    recovery.latest_sequence_nak = at.psn;
    if (explain_round_afterwards(at, entry)) return;

    Claim claim{Loss{}, step.frame};
    if (entry != nullptr && entry->seen == Seen::late) {
        recovery.reordered_below = at.space.next_psn();
    } else if (const Side side =
                   entry != nullptr && !at.answers.doubted ? find_side(at, *entry) : Side::unknown;
               side != Side::unknown) {
        const bool passed_here = side == Side::after_capture_point;
        step.flag(passed_here ? Flag::lost_after_capture : Flag::lost_before_capture);
        if (!passed_here) step.result.nak_for_frame = 0;
        claim = {Loss{Loss::Of::request, side}, step.frame,
                 passed_here || entry->is_hole() ? entry->latest_frame() : 0};
    }
    if (at.psn < recovery.reordered_below && (entry == nullptr || !entry->is_hole()))
        claim.cause = event::Reordering{event::Reordering::Sign::nak};
    // Asking again for the same packet is no second loss.
    const auto is_same = [&](const Nak& open) {
        return open.psn == at.psn && !open.overtaken && open.claim.frame != 0;
    };
    if (std::ranges::any_of(recovery.open_naks, is_same)) return;
    claim.tell(step);
    recovery.open_nak({at.psn, step.now, claim});
}

void judge_rnr_nak(const Situation& at, const Sent* entry) {
    Step& step = at.step;
    Recovery& recovery = at.recovery;
    const Claim claim{event::NotReady{step.packet.aeth.code()}, step.frame, step.result.nak_for_frame};
    claim.tell(step);
    // The capture began between an earlier RNR NAK and the sequence NAK that followed it.
    if (std::optional<Round>& round = recovery.round; round && round->nak && round->nak->psn == at.psn &&
                                                      at.psn < at.space.start() &&
                                                      round->nak->claim.is<Loss>()) {
        round->nak->claim.take_back(step);
        round->nak->claim.cause = claim.cause;
    }
    if (entry != nullptr && entry->is_packet() && !at.timing.knows_round_trip())
        at.timing.note_round_trip(elapsed(entry->time, step.now));
    recovery.rnr_naks = recovery.rnr_nak && recovery.rnr_nak->psn == at.psn ? recovery.rnr_naks + 1 : 1;
    recovery.open_nak(recovery.rnr_nak.emplace(Nak{at.psn, step.now, claim}));
}

/// A packet that was only late passes the capture point, or it draws the ACK that it asks for.
bool would_have_shown_if_late(const Situation& at, const Nak& nak) {
    const Sent* entry = at.space.find(nak.psn);
    const auto* loss = std::get_if<Loss>(&nak.claim.cause);
    if (entry == nullptr || loss == nullptr || !at.step.capture.is_faithful()) return false;
    return loss->side == Side::before_capture_point ||
           (loss->side == Side::after_capture_point && entry->messages != 0 && !entry->needs_response() &&
            at.recovery.round->first == nak.psn && at.space.acknowledged() == nak.psn);
}

void judge_fatal_nak(const Situation& at) {
    event::FatalNak nak{at.step.packet.aeth.code(), at.step.packet.psn};
    // Only a message's first packet has the key and the address.
    for (const Sent* entry = at.space.find(at.psn); entry != nullptr && entry->is_packet();) {
        nak.request = entry->facts();
        entry = entry->info().starts_message() ? nullptr : at.space.find(entry->psn - 1);
    }
    nak.novelty = find_novelty(at.space, at.psn);
    nak.fetches_outstanding = at.fetches.depth_at(at.psn);
    at.step.tell(nak);
}

}  // namespace

void judge_nak(const Situation& at) {
    const wire::Aeth aeth = at.step.packet.aeth;
    const Sent* entry = at.space.find(at.psn);
    if (entry != nullptr) at.step.result.nak_for_frame = entry->link();
    at.space.note_trouble();
    at.recovery.last_nak_time = at.step.now;
    if (aeth.is_sequence_nak()) return judge_sequence_nak(at, entry);
    if (aeth.type() == wire::AckType::rnr_nak) return judge_rnr_nak(at, entry);
    if (aeth.type() == wire::AckType::nak) judge_fatal_nak(at);
}

void review_naks(const Situation& at, Psn through) {
    Recovery& recovery = at.recovery;
    settle_late_request(at);
    const auto is_covered = [&](const Nak& nak) {
        return nak.psn >= at.space.acknowledged() && nak.psn < through;
    };
    const auto was_sent_since = [&](const Nak& nak) {
        const Sent* entry = at.space.find(nak.psn);
        return entry == nullptr || entry->seen != Seen::once;
    };
    // The receiver has the packet although it was not sent again, so it came late.
    for (Nak& nak : recovery.open_naks) {
        if (is_covered(nak) && !was_sent_since(nak) && at.step.capture.is_faithful() && !at.answers.doubted &&
            at.since(nak.time) < at.timing.round_trip())
            blame_reordering(at, nak);
    }
    if (!recovery.round || recovery.round->cause != Round::Cause::sequence_nak || !recovery.round->nak)
        return;
    Round& round = *recovery.round;
    if (is_covered(*round.nak) && round.nak->claim.is<Loss>()) {
        // An answer that comes too soon for the retransmission may be that to a late original.
        const bool in_time =
            elapsed(round.first_time, at.step.now) + at.timing.tick() >= at.timing.shortest_round_trip() / 2;
        if (in_time && !at.timing.is_coarse() && would_have_shown_if_late(at, *round.nak))
            at.step.tell(event::LossConfirmed{});
    }
    // The responder had kept what this round of one packet left out.
    const Sent* left_out = at.space.find(round.reached);
    if (recovery.mode == RecoveryMode::unknown && round.packets == 1 && through > round.reached &&
        round.reached < round.end && left_out != nullptr && left_out->seen == Seen::once &&
        !at.has_reordered()) {
        recovery.mode = RecoveryMode::selective_repeat;
    }
}

}  // namespace rdmascope::analysis
