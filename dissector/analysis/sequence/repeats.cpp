// Requests with an old PSN: late originals, reused PSNs and retransmissions.
#include "dissector/analysis/sequence/lag.hpp"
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
    if (at.step.id_order != IdOrder::unknown || !entry.is_packet() || entry.psn != at.psn ||
        at.step.follows_copy || at.is_due_in_round() || !at.recovery.open_naks.empty())
        return false;
    const Nanoseconds lag = elapsed(entry.time, at.step.now);
    if (at.step.capture.mirrored == Mirrored::yes)
        return judge_lag(lag, at.timing, Mirrored::unknown) == Likeness::copy;
    // No timer is as short as this.
    return at.step.capture.mirrored == Mirrored::unknown && !at.recovery.round && !at.recovery.late &&
           lag < timer_unit / 2 && !at.timing.is_coarse();
}

}  // namespace

void judge_repeat(const Situation& at) {
    Step& step = at.step;
    const Sent* entry = find_original(at);
    const bool reliable = step.packet.info.transport != wire::Transport::uc;
    if (entry != nullptr && entry->is_hole()) {
        if (!take_if_late_original(at, *entry)) judge_retransmission(at, entry);
        return;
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
