// Requests with an old PSN: late originals, reused PSNs and retransmissions.
#include "dissector/analysis/sequence/copies.hpp"
#include "dissector/analysis/sequence/rules.hpp"

namespace rdmascope::analysis {
namespace {

/// A READ may be resumed anywhere in its range; anything else is sent again as it was.
bool is_same_request(const Sent& entry, const wire::Packet& packet, Psn psn) {
    if (!entry.is_packet()) return true;
    if (entry.info().operation != packet.info.operation) return false;
    const bool has_addresses = entry.has_remote() && packet.has_extension;
    if (entry.is_read()) {
        const std::uint64_t offset = packet.remote.virtual_address - entry.remote.virtual_address;
        return !has_addresses ||
               (offset <= entry.remote.length && packet.remote.length <= entry.remote.length - offset);
    }
    // An adapter may frame the rest of a WRITE as a message of its own.
    if (entry.psn != psn || entry.opcode != packet.opcode) return true;
    return entry.size == static_cast<std::uint16_t>(packet.network_length) &&
           (!has_addresses || entry.remote.virtual_address == packet.remote.virtual_address);
}

const Sent* find_original(const Situation& at) {
    PsnSpace& space = at.space;
    const Sent* entry = space.reach_back(at.psn, at.timing.start(), at.answers.any);
    if (entry == nullptr || !entry->is_read() || entry->psn == at.psn ||
        is_same_request(*entry, at.step.packet, at.psn))
        return entry;
    // A request inside a READ's range, which does not resume it, shows that the range was shorter.
    if (entry->has_remote() && entry->psn + space.mtu.fewest_psns(entry->remote.length) > at.psn)
        return entry;
    space.shorten_read(at.psn, std::min(at.psn, entry->psn + space.mtu.most_psns(entry->remote.length)));
    return space.find(at.psn);
}

/// A copy that more packets have come between than the CopyDetector remembers.
bool is_stray_copy(const Situation& at, const Sent& entry) {
    return at.step.id_order == IdOrder::unknown && entry.is_packet() && entry.psn == at.psn &&
           !at.step.follows_copy && !at.is_due_in_round() && at.recovery.open_naks.empty() &&
           (at.step.capture.mirrored == Mirrored::yes
                ? judge_lag(elapsed(entry.time, at.step.now), at.timing, Mirrored::unknown) == Likeness::copy
                : at.step.capture.mirrored == Mirrored::unknown && !at.recovery.round && !at.recovery.late &&
                      elapsed(entry.time, at.step.now) < timer_unit / 2 && !at.timing.is_coarse());
}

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
    if ((!too_early_to_tell && at.is_silent()) || (at.step.capture.is_skewed && id_order == IdOrder::newer))
        return false;
    // NAKs are unseen, so only the IP ID or this sender's earlier ways can tell.
    if (!at.answers.any) return id_order == IdOrder::unknown && recovery.mode != RecoveryMode::go_back_n;
    return id_order == IdOrder::unknown
               ? !at.timing.outlasts_loop(age) && !at.timing.is_like_earlier_timeout(age)
               : age < at.timing.shortest_round_trip();
}

/// Where NAKs may be unseen, a fill that comes well after its neighbours may as well have been resent.
bool is_surely_late(const Situation& at, const Sent& hole) {
    if (at.step.id_order == IdOrder::older || at.step.packet.info.transport == wire::Transport::uc)
        return true;
    // By its ID it left the host last, so it was resent unless the host itself changed the order.
    if (at.step.id_order == IdOrder::newer) return false;
    // A clock that is too coarse for the round trip cannot tell a timer's wait from no wait.
    if (at.timing.is_coarse() && at.timing.shortest_round_trip() == 0) return false;
    // With the sender silent for so long, its timer may have run out.
    const int round_trips = at.has_reordered() ? threshold::long_silence : threshold::nak_and_reaction;
    if (at.timing.knows_round_trip() && at.timing.silence(at.step.now) / round_trips > at.timing.round_trip())
        return false;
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

void take_late_original(const Situation& at, const Sent hole) {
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
    if (!at.timing.knows_round_trip() && !is_sure && hole.seen == Seen::missing &&
        step.id_order == IdOrder::unknown)
        recovery.late->unsettled = claim;
    if (!is_sure) return;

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

void judge_repeat(const Situation& at) {
    Step& step = at.step;
    const Sent* entry = find_original(at);
    const bool reliable = step.packet.info.transport != wire::Transport::uc;
    if (entry != nullptr && entry->is_hole()) {
        if (!reliable || is_late_original(at, *entry)) return take_late_original(at, *entry);
        return judge_retransmission(at, entry);
    }
    if (entry != nullptr && entry->is_packet()) step.result.original_frame = entry->frame;
    if (entry != nullptr && !is_same_request(*entry, step.packet, at.psn)) {
        step.may_be_restart = at.psn < at.space.acknowledged();
        return step.flag(Flag::psn_reuse);
    }
    if (!reliable || (entry != nullptr && is_stray_copy(at, *entry))) return step.flag(Flag::duplicate);
    if (entry == nullptr || step.id_order != IdOrder::older) return judge_retransmission(at, entry);

    // By its ID it was sent before the latest packet: in this round, or as the original that was overtaken.
    const std::optional<Round>& round = at.recovery.round;
    if (round && at.psn < round->end && entry->latest_frame() < round->first_frame)
        return judge_retransmission(at, entry);
    if (entry->seen != Seen::resent)
        return step.capture.mirrored == Mirrored::yes ? step.flag(Flag::duplicate)
                                                      : judge_retransmission(at, entry);

    step.flag(Flag::out_of_order);
    step.tell(event::Reordering{});
    ++at.recovery.late_packets;
}

}  // namespace rdmascope::analysis
