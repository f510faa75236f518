// Requests behind the frontier: copies, late originals, reused PSNs and retransmissions.
#include "dissector/analysis/sequence/requester.hpp"

namespace rdmascope::analysis {
namespace {

/// A READ may be resumed anywhere in its range; anything else is sent again as it was.
bool is_same_request(const Sent& entry, const wire::Packet& packet, Psn psn) {
    if (entry.info().operation != packet.info.operation) return false;
    if (entry.is_read()) {
        if (!entry.has_remote() || !packet.has_extension) return true;
        const std::uint64_t offset = packet.remote.virtual_address - entry.remote.virtual_address;
        return offset <= entry.remote.length && packet.remote.length <= entry.remote.length - offset;
    }
    // An adapter may frame the rest of a WRITE as a message of its own.
    if (entry.psn != psn || entry.opcode != packet.opcode) return true;
    if (entry.size != static_cast<std::uint16_t>(packet.network_length)) return false;
    return !entry.has_remote() || !packet.has_extension ||
           entry.remote.virtual_address == packet.remote.virtual_address;
}

}  // namespace

void Requester::repeat(Step& step, Psn psn) {
    Recovery& recovery = recover();
    // A busy host's ID counter wraps in about this time.
    const bool may_have_wrapped = elapsed(last_request_, step.now) >= 128 * timer_unit;
    if (step.id_order == IdOrder::older && may_have_wrapped && after_long_silence(step.now))
        step.id_order = IdOrder::unknown;
    std::optional<Position> at = locate(psn);
    if (at && window_[*at].is_read() && window_[*at].has_remote() && window_[*at].psn != psn) {
        // A request inside a READ's range, which does not resume it, shows that the range was shorter.
        const Sent& read = window_[*at];
        const bool may_end_sooner = read.psn + mtu_.fewest_psns(read.remote.length) <= psn;
        if (may_end_sooner && !is_same_request(read, step.packet, psn)) {
            shorten_read(step, *at, std::min(psn, read.psn + mtu_.most_psns(read.remote.length)));
            at = window_.find(psn);
        }
    }
    const bool reliable = step.packet.info.transport != wire::Transport::uc;

    if (at && window_[*at].is_hole()) {
        if (!reliable || is_late_original(step, window_[*at], psn)) return take_late_original(step, *at, psn);
    } else if (at && !is_same_request(window_[*at], step.packet, psn)) {
        // With the RETH cut off, the READ's range was only a guess.
        if (window_[*at].is_read() && window_[*at].psn != psn && !window_[*at].has_remote()) {
            return take_late_original(step, *at, psn);
        }
        if (psn < acknowledged_ && psn < cursor_) set_checkpoint(step, psn);
        step.result.flags.set(Flag::psn_reuse);
        step.result.original_frame = window_[*at].frame;
        if (recovery.checkpoint) recovery.checkpoint->repeated.add(step.packet);
        cursor_ = psn + 1;
        message_.lose_track();
        return;
    } else if (!reliable || (at && is_stray_copy(step, window_[*at], psn))) {
        // An old IP ID on a PSN that came in a later pass is its overtaken original.
        const bool overtaken =
            step.id_order == IdOrder::older && !step.mirrored && at && window_[*at].seen != Seen::once;
        step.result.flags.set(overtaken ? Flag::out_of_order : Flag::duplicate);
        if (overtaken) evidence_.add(Clue::late_packet, step.frame);
        if (at) step.result.original_frame = window_[*at].frame;
        return;
    }
    retransmit(step, at, psn);
}

/// Finds the PSN's entry. One from just before the capture began gets a hole to land in.
std::optional<Window::Position> Requester::locate(Psn psn) {
    if (const auto at = window_.find(psn)) return at;
    const bool forgotten = window_[window_.begin()].psn > start_;
    if (forgotten || (window_.full() && !window_.grow(Window::Need::in_flight))) return std::nullopt;
    window_.insert(window_.begin(), Sent::hole(psn, start_time_, 0, Seen::before_start));
    if (!answered_ && acknowledged_ > psn) {
        acknowledged_ = psn;
        window_.set_pending(window_.begin());
    } else if (acknowledged_ < end_of(window_.begin())) {
        window_.set_pending(window_.begin());
    }
    return window_.begin();
}

/// A copy that other packets have come between.
bool Requester::is_stray_copy(const Step& step, const Sent& entry, Psn psn) const {
    if (step.id_order == IdOrder::newer) return false;
    if (step.id_order == IdOrder::older) return !is_straggler(step, entry, psn);
    const bool asked_for = std::ranges::any_of(
        recovery_->naks, [&](const OpenNak& nak) { return is_open(nak) && nak.psn <= psn; });
    const bool resending = psn >= cursor_ && cursor_ < recovery_->pass.to;
    const bool may_be_mirrored = step.mirrored || (request_packets_ < 4 && pass_ == 0);
    const Nanoseconds too_soon = latency_.empty() && may_be_mirrored ? mirror_lag : latency_.min() / 2;
    return !asked_for && !resending && entry.psn == psn && elapsed(entry.time, step.now) < too_soon;
}

/// Whether nothing can have made the sender go back to this hole.
bool Requester::is_late_original(const Step& step, const Sent& hole, Psn psn) const {
    const Recovery& recovery = *recovery_;
    if (recovery.pass.after_silence && psn < recovery.pass.to) return false;
    if (step.id_order == IdOrder::older) return true;
    if (psn >= cursor_ && cursor_ < recovery.pass.to) return false;
    const auto asks = [&](const OpenNak& nak) { return nak.psn == psn || is_open(nak); };
    if (std::ranges::any_of(recovery.naks, asks)) return false;
    const Nanoseconds age = elapsed(hole.time, step.now);
    // A flow's first few packets give no measure of time, and paths may differ by this much.
    const bool too_early_to_tell =
        latency_.empty() && pass_ == 0 && request_packets_ < 16 && age < 256 * timer_unit;
    if (!too_early_to_tell && after_long_silence(step.now)) return false;
    // NAKs are unseen, so only the IP ID or this sender's earlier ways can tell.
    if (!answered_) return step.id_order == IdOrder::unknown && !recovery.goes_back_n;
    if (step.id_order == IdOrder::unknown) return !outlasts_round_trip(age);
    return age < latency_.min();
}

void Requester::take_late_original(Step& step, Position at, Psn psn) {
    Recovery& recovery = *recovery_;
    const Sent hole = window_[at];
    // Its response only overtook it on the way into the capture.
    if (hole.seen == Seen::missing && psn < acknowledged_ && recovery.missed_packets > 0)
        --recovery.missed_packets;
    const bool in_turn = psn >= cursor_ && cursor_ >= recovery.pass.to;
    const Psn end = end_of(fill(step, at, psn, in_turn ? Seen::once : Seen::late));
    if (in_turn) {
        cursor_ = end;
        return;
    }

    // Where NAKs are unseen, a fill that comes well after its neighbours may as well have been resent.
    const bool reliable = step.packet.info.transport != wire::Transport::uc;
    const std::uint64_t gaps = evidence_[Flag::psn_gap].count;
    const bool is_sprayed = pass_ == 0 && gaps > 1 && gaps * 8 > request_packets_;
    const bool in_doubt = reliable && !answered_ && step.id_order != IdOrder::older &&
                          elapsed(hole.time, step.now) > std::max(usual_pause_, timer_unit) / 2 &&
                          !is_sprayed;
    if (!in_doubt) step.result.flags.set(Flag::out_of_order);
    evidence_.add(Clue::late_packet, step.frame, hole.frame);
    if (recovery.late && recovery.late->next == psn) {
        recovery.late->next = end;
    } else {
        recovery.late = {end, step.frame, hole.frame, step.now};
    }
    if (step.id_order == IdOrder::older) recovery.late->frame = 0;
    for (OpenNak& nak : recovery.naks) {
        if (nak.psn != psn || nak.clue == Clue::not_ready) continue;
        blame_reordering(nak);
        nak.clue = Clue::reordering_nak;
    }
    if (recovery.pass.nak && recovery.pass.nak->psn == psn) blame_reordering(*recovery.pass.nak);
}

/// Puts the packet into the range of the entry at `at`, and returns where it now is.
Window::Position Requester::fill(Step& step, Position at, Psn psn, Seen seen) {
    const wire::Packet& packet = step.packet;
    const Sent hole = window_[at];
    const Psn hole_end = end_of(at);
    Psn end = psn + 1;
    if (packet.info.operation == wire::Operation::read) {
        end =
            packet.has_extension ? std::min(hole_end, psn + mtu_.most_psns(packet.remote.length)) : hole_end;
    }

    // A window that cannot grow gives up its oldest entries; what is left of a hole then goes unjudged.
    const auto insert_after = [&](Psn from) {
        if (window_.full() && !window_.grow(Window::Need::in_flight)) {
            if (at == window_.begin()) return false;
            make_room();
        }
        Sent rest = hole;
        rest.psn = from;
        const bool was_pending = window_.pending() == at || window_.pending() == at + 1;
        window_.insert(at + 1, rest);
        if (was_pending)
            window_.set_pending(acknowledged_ < from ? at : acknowledged_ < end_of(at + 1) ? at + 1 : at + 2);
        return true;
    };
    if (hole.psn < psn && insert_after(psn)) ++at;
    if (end < hole_end && hole.is_hole()) insert_after(end);

    record(window_[at], step, psn, seen);
    if (at - window_.begin() >= window_.pending() - window_.begin()) messages_ += packet.info.ends_message();
    return at;
}

void Requester::retransmit(Step& step, std::optional<Position> at, Psn psn) {
    Recovery& recovery = *recovery_;
    const bool seen_before = at && !window_[*at].is_hole();
    if (continues_pass(step, at ? &window_[*at] : nullptr, psn)) {
        continue_round(psn, seen_before);
    } else {
        begin_round(step, at, psn);
    }
    if (!seen_before) recovery.skipped_below = next_;
    step.result.flags.set(Flag::retransmission);

    if (seen_before) {
        Sent& entry = window_[*at];
        step.result.original_frame = entry.frame;
        entry.resent_after = static_cast<std::uint32_t>(step.frame - entry.frame);
        entry.time = step.now;
        entry.pass = pass_;
        entry.seen = Seen::resent;
    } else if (at) {
        at = fill(step, *at, psn, Seen::resent);
    }
    if (recovery.checkpoint && step.result.new_bytes == 0) recovery.checkpoint->repeated.add(step.packet);

    const Psn end = at ? end_of(*at) : psn + 1;
    cursor_ = std::max(cursor_, end);
    recovery.pass.reached = std::max(recovery.pass.reached, end);
    recovery.pass.next = end;
    recovery.pass.last_time = step.now;
    ++recovery.pass.packets;
    recovery.pass.messages += step.packet.info.ends_message();
    if (recovery.pass.by_timer) {
        recovery.most_messages_stuck =
            std::max({recovery.most_messages_stuck, recovery.pass.messages, messages_});
    }
}

void Requester::set_checkpoint(const Step& step, Psn psn) {
    std::optional<Checkpoint>& checkpoint = recover().checkpoint;
    // Retries of the new connection's first packets belong to the same jump.
    if (checkpoint && psn >= checkpoint->psn && psn <= cursor_) return;
    checkpoint = {
        psn,      step.frame, step.now, last_request_, request_packets_, evidence_, recovery_->retries,
        traffic_, {}};
}

std::optional<Checkpoint> Requester::hand_over(Requester& successor) {
    successor.base_ = successor.start_ = successor.next_ = successor.cursor_ = successor.acknowledged_ =
        cursor_;
    successor.last_request_ = last_request_;
    if (!may_have_restarted()) return std::nullopt;

    Checkpoint jump = std::move(recovery_->checkpoint).value_or(Checkpoint{});
    successor.base_ = jump.psn;
    successor.request_packets_ = request_packets_ - jump.request_packets;
    successor.traffic_ = jump.repeated;
    successor.traffic_.bytes += traffic_.bytes - jump.before.bytes;
    for (std::size_t i = 0; i < traffic_.operations.size(); ++i) {
        successor.traffic_.operations[i] += traffic_.operations[i] - jump.before.operations[i];
    }
    request_packets_ = jump.request_packets;
    traffic_ = jump.before;
    evidence_ = std::move(jump.evidence);
    recovery_->retries = jump.retries;
    recovery_->checkpoint.reset();
    return jump;
}

}  // namespace rdmascope::analysis
