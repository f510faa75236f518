// ACKs, READ responses and atomic ACKs: what they acknowledge, and what they show to be missing.
#include <utility>

#include "dissector/analysis/sequence/requester.hpp"

namespace rdmascope::analysis {
namespace {

using wire::Operation;

/// Whether this kind of response can name that request.
bool answers(const wire::Packet& response, const Sent& entry) {
    if (entry.is_hole() || response.is_nak()) return true;
    switch (entry.info().operation) {
        case Operation::atomic: return response.info.operation == Operation::atomic_acknowledge;
        case Operation::read:
        case Operation::placement: return response.info.operation == Operation::read_response;
        default: return response.info.operation == Operation::acknowledge;
    }
}

}  // namespace

Fit Requester::fit(const wire::Packet& response, Nanoseconds now) const {
    if (!tracking_ && !announced_) return Fit::none;
    const Psn psn = unwrap(response.psn, acknowledged_);
    if (psn >= next_) {
        if (open_read_ && response.info.operation == Operation::read_response) {
            const Sent& read = window_[window_.end() - 1];
            if (psn - read.psn < mtu_.with(response).most_psns(read.remote.length)) return Fit::outstanding;
        }
        return psn - next_ <= reach(now) ? Fit::near : Fit::none;
    }
    const Sent* entry = entry_at(psn);
    if (entry == nullptr) {
        if (psn >= start_)
            return psn >= acknowledged_         ? Fit::outstanding
                   : acknowledged_ - psn <= far ? Fit::repeated
                                                : Fit::none;
        return start_ - psn <= far ? Fit::near : Fit::none;
    }
    if (psn < acknowledged_) return Fit::repeated;
    if (answers(response, *entry)) return Fit::outstanding;
    // An ACK for a repeated packet names the last PSN that arrived, whatever its kind.
    return response.info.operation == Operation::acknowledge ? Fit::near : Fit::none;
}

bool Requester::may_have_swapped(const Requester& other, const wire::Packet& response) const {
    const Sent* request = other.entry_at(unwrap(response.psn, other.acknowledged_));
    return request != nullptr && last_response_ >= request->time &&
           unwrap(wrap(acknowledged_), other.next_) <= other.next_;
}

bool Requester::shows_restart(const wire::Packet& response) const {
    if (!tracking_ || !msn_falls(response)) return false;
    const Psn psn = unwrap(response.psn, acknowledged_);
    const std::int32_t fall = distance24(response.aeth.msn, msn_);
    const bool plain = response.info.operation == Operation::acknowledge;
    // A READ's own responses may or may not count it yet.
    if (psn >= acknowledged_) return psn < next_ && fall > 1;
    // A replayed response may carry its first MSN, from as far back as a responder keeps READs and atomics.
    constexpr std::int32_t responder_resources = 16;
    if (!recovery_ || !recovery_->checkpoint || (!plain && fall <= responder_resources)) return false;
    const Psn since_jump = psn - recovery_->checkpoint->psn;
    return since_jump >= 0 && psn < cursor_ && response.aeth.msn <= since_jump + 1;
}

void Requester::response(Step& step, const AcknowledgedCallback& on_acknowledged) {
    const wire::Packet& packet = step.packet;
    const bool carries_data = packet.info.operation != Operation::acknowledge;
    if (!tracking_ && !announced_) return;
    const Psn psn = unwrap(packet.psn, acknowledged_);
    if (psn >= base_) step.result.relative_psn = psn - base_;

    if (packet.info.operation == Operation::read_response) {
        mtu_.observe(packet);
        if (open_read_) [[unlikely]]
            extend_read(packet, psn);
    }
    if (doubted_ && psn > next_ - !packet.is_nak()) [[unlikely]]
        return skip_responses();
    // With the AETH cut off it may be a NAK, which does not cover the PSN that it names.
    const bool refused = packet.is_nak();
    const Psn through = refused || !packet.has_extension ? psn + carries_data : psn + 1;
    if (through > acknowledged_) {
        if (through > next_) [[unlikely]]
            append_hole(step, through);
        if (carries_data) check_read_response(step, psn);
        acknowledge(step, through, on_acknowledged);
        if (packet.info.aeth_at != 0 && packet.has_extension) {
            msn_ = packet.aeth.msn;
            has_msn_ = true;
        }
        if (std::exchange(catching_up_, false)) watched_from_ = through;
    } else if (carries_data) {
        repeated_response(step, psn);
    }
    if (refused) [[unlikely]]
        nak(step, psn);
    if (recovery_) [[unlikely]] {
        follow_recovery(psn, !carries_data, packet.info.aeth_at != 0 && !msn_falls(packet));
        if (!packet.has_extension && !carries_data) open_nak({.psn = psn, .clue = Clue::unexplained_round});
    }
    answered_ = true;
    last_response_ = step.now;
}

void Requester::extend_read(const wire::Packet& response, Psn psn) {
    const Sent& read = window_[window_.end() - 1];
    if (psn < read.psn) return;
    if (read.has_remote() && mtu_.proven() != 0) return close_read(next_);
    if (doubted_) return;
    if (psn - read.psn >= mtu_.most_psns(read.remote.length)) return close_read(psn);
    // One more than seen so far, unless this is the last.
    const Psn end = psn + (response.info.ends_message() ? 1 : 2);
    if (cursor_ == next_) cursor_ = std::max(next_, end);
    next_ = std::max(next_, end);
    open_read_ = !response.info.ends_message();
}

void Requester::follow_recovery(Psn psn, bool is_acknowledge, bool msn_goes_on) {
    Recovery& recovery = *recovery_;
    if (recovery.checkpoint && psn >= recovery.checkpoint->psn && msn_goes_on) recovery.checkpoint.reset();
    if (is_acknowledge)
        recovery.acknowledged_in_pass = std::max(psn, recovery.acknowledged_in_pass.value_or(psn));
    // The responder had kept what this pass left out.
    const Pass& pass = recovery.pass;
    if (pass.for_lost_request && pass.packets == 1 && psn > pass.reached && psn < pass.to &&
        recovery.missed_packets == 0)
        recovery.repeats_selectively = true;
    // While nothing answered, every kind of sender repeated all.
    if (!answered_) recovery.goes_back_n = false;
    if (!recovery.response_gaps.empty() && psn >= recovery.response_gaps.back().to)
        recovery.gap_is_visible = true;
}

/// Everything below `through` has reached the responder.
void Requester::acknowledge(Step& step, Psn through, const AcknowledgedCallback& on_acknowledged) {
    const Sent* latest = nullptr;
    Position at = window_.pending();
    for (; at != window_.end() && window_[at].psn < through; ++at) {
        const Sent& entry = window_[at];
        if (!entry.is_hole() && entry.psn >= acknowledged_) {
            latest = &entry;
            if (on_acknowledged) [[unlikely]] {
                on_acknowledged(entry.frame, step.frame);
                if (entry.resent_after != 0) on_acknowledged(entry.latest_frame(), step.frame);
            }
        }
        if (entry.is_hole() || entry.needs_response()) [[unlikely]] {
            const Psn end = end_of(at);
            pass_over(step, at, std::max(acknowledged_, entry.psn), std::min(end, through), through);
            if (end > through) break;
            if (entry.is_hole()) continue;
        }
        messages_ -= entry.ends_message();
        largest_delivered_ = std::max(largest_delivered_, entry.size);
    }
    if (overflowed_ && through > window_[window_.begin()].psn) [[unlikely]] {
        overflowed_ = false;
        if (recovery_) note_missed(step, std::exchange(recovery_->forgotten_missing, 0));
    }
    window_.set_pending(at);
    acknowledged_ = through;
    if (catching_up_) max_messages_ = std::min(max_messages_, messages_ + 1);

    if (latest == nullptr) return;
    step.result.acks_frame = latest->latest_frame();
    // Only a response that names the request itself, sent once, measures a round trip.
    if (latest->seen != Seen::resent && latest->psn + 1 == through && step.now >= latest->time) {
        step.result.ack_rtt = step.packet.is_nak() ? Result::unknown : step.now - latest->time;
        if (step.result.ack_rtt != Result::unknown) latency_.add(step.result.ack_rtt);
    }
}

/// The response covers the PSNs `from` to `to` of a hole, a READ or an atomic.
void Requester::pass_over(Step& step, Position at, Psn from, Psn to, Psn through) {
    const Sent& entry = window_[at];
    const wire::OpcodeInfo& info = step.packet.info;
    const bool own_psn = info.operation != Operation::acknowledge && to == through;
    if (own_psn) --to;
    if (entry.seen == Seen::missing) {
        // The READ before the hole may have been taken too short while the MTU was open.
        const Sent* read = at != window_.begin() ? &window_[at - 1] : nullptr;
        if (read != nullptr && read->is_read() && read->has_remote())
            from = std::max(from, read->psn + mtu_.fewest_psns(read->remote.length));
        if (from <= to) note_missed(step, to - from + (own_psn && info.starts_message()));
        return;
    }
    if (entry.is_hole() || from >= to || catching_up_) return;

    Recovery& recovery = recover();
    if (recovery.response_gaps.size() >= Recovery::most_response_gaps) {
        const ResponseGap& oldest = recovery.response_gaps.front();
        if (!oldest.asked_again && !doubted_) recovery.missed_packets += oldest.to - oldest.from;
        recovery.response_gaps.erase(recovery.response_gaps.begin());
    }
    recovery.response_gaps.push_back(
        {from, to, step.now, step.frame, entry.seen == Seen::resent && !recovery.replaying});
    recovery.gap_is_visible = true;
    // A gap within one READ's responses is there whoever asked for them.
    const bool certain = !doubted_ || (own_psn && from > entry.psn);
    if (info.operation == Operation::read_response && certain && !step.result.flags.has(Flag::psn_gap)) {
        step.result.flags.set(Flag::psn_gap);
        step.result.expected_psn = static_cast<std::int32_t>(wrap(from));
    }
}

void Requester::note_missed(Step& step, std::uint64_t packets) {
    if (packets == 0) return;
    if (!doubted_) step.result.flags.set(Flag::missed_by_capture);
    recover().missed_packets += packets;
}

/// For a READ response or atomic ACK whose PSN has not been answered before.
void Requester::check_read_response(Step& step, Psn psn) {
    const wire::Packet& packet = step.packet;
    step.result.new_bytes = packet.payload_length;
    const Sent* entry = entry_at(psn);
    if (entry == nullptr || doubted_) return;
    if (entry->seen == Seen::resent && recovery_ && recovery_->replaying &&
        elapsed(entry->time, step.now) >= latency_.min()) {
        step.result.flags.set(Flag::replayed_response);
    } else if (const auto flag = contradiction(packet, *entry, psn)) {
        return step.result.flags.set(*flag);
    }
    if (entry->is_read() && packet.info.ends_message() && entry->has_remote() &&
        psn + 1 >= entry->psn + mtu_.fewest_psns(entry->remote.length)) {
        if (const auto at = window_.find(psn)) shorten_read(step, *at, psn + 1);
    }
}

bool Requester::is_contradicted_by(const wire::Packet& response) const {
    const Psn psn = unwrap(response.psn, acknowledged_);
    if (response.info.operation != Operation::read_response) return false;
    const Sent* entry = entry_at(open_read_ ? std::min(psn, next_ - 1) : psn);
    return entry != nullptr && contradiction(response, *entry, psn);
}

/// The flag for a response that cannot answer this request.
std::optional<Flag> Requester::contradiction(const wire::Packet& packet, const Sent& request, Psn psn) const {
    // A resumed READ is framed anew, or not, as the responder likes.
    if (request.is_hole() || request.seen == Seen::resent) return std::nullopt;
    if (!answers(packet, request)) return Flag::bad_opcode_sequence;
    const std::uint32_t mtu = mtu_.with(packet).proven();
    if (!request.is_read() || !request.has_remote() || (mtu == 0 && psn != request.psn)) return std::nullopt;

    const Psn offset = (psn - request.psn) * mtu;
    const Psn remaining = request.remote.length - offset;
    // The range was taken too long while the MTU was open, so this answers a request that was missed.
    if (remaining <= 0 && offset != 0) return std::nullopt;
    const bool last = mtu == 0 ? packet.info.ends_message() : remaining <= mtu;
    const bool starts_anew = packet.info.starts_message() && offset != 0 && recovery_;
    if ((packet.info.starts_message() != (offset == 0) && !starts_anew) ||
        packet.info.ends_message() != last) {
        return Flag::bad_opcode_sequence;
    }
    if (contradicts_mtu(packet, mtu) || (last && packet.payload_length != remaining)) return Flag::bad_length;
    return std::nullopt;
}

void Requester::repeated_response(Step& step, Psn psn) {
    const Sent* entry = entry_at(psn);
    if (entry == nullptr && psn < start_) {
        step.result.new_bytes = pass_ == 0 ? step.packet.payload_length : 0;
        return;
    }
    Recovery& recovery = recover();
    std::vector<ResponseGap>& gaps = recovery.response_gaps;
    const auto gap =
        std::ranges::find_if(gaps, [&](const ResponseGap& one) { return one.from <= psn && psn < one.to; });
    const bool asked_again = entry == nullptr ? pass_ != 0 : entry->seen == Seen::resent;
    // After a long silence it answers a request that the capture missed.
    const bool overdue = !latency_.empty() && after_long_silence(step.now);
    const bool unasked = step.id_order == IdOrder::older || (!asked_again && !overdue);

    if (gap != gaps.end()) {
        step.result.new_bytes = step.packet.payload_length;
        if (unasked && !doubted_) evidence_.add(Clue::late_packet, step.frame, gap->frame);
        if (unasked && gap->asked_again) evidence_.retract(Clue::response_lost_before, 0, gap->frame);
        ResponseGap rest = *gap;
        rest.from = psn + 1;
        gap->to = psn;
        const auto after = gap->from == gap->to ? gaps.erase(gap) : gap + 1;
        if (rest.from < rest.to && gaps.size() < 2 * Recovery::most_response_gaps) gaps.insert(after, rest);
        if (unasked && !doubted_) step.result.flags.set(Flag::out_of_order);
        if (unasked) return;
    } else if ((entry != nullptr && entry->is_hole()) ||
               (!asked_again && (doubted_ || psn < watched_from_))) {
        // Whether it has come before is unknown.
        return;
    } else if (step.id_order == IdOrder::older) {
        // An overtaken answer to either request, or a copy.
        if (!asked_again || step.mirrored) return step.result.flags.set(Flag::duplicate);
    } else if (unasked && step.id_order == IdOrder::unknown && step.mirrored) {
        return step.result.flags.set(Flag::duplicate);
    }
    step.result.flags.set(Flag::replayed_response);
    recovery.replaying = true;
    // A replay that jumps a gap shows the requester the gap once more.
    if (!gaps.empty() &&
        std::ranges::any_of(gaps, [&](const ResponseGap& one) { return one.asked_again && one.to <= psn; })) {
        recovery.gap_is_visible = true;
    }
}

void Requester::forget_responses() {
    answered_ = has_msn_ = doubted_ = false;
    catching_up_ = true;
    latency_ = {};
    largest_delivered_ = 0;
    if (recovery_) {
        recovery_->missed_packets = 0;
        recovery_->response_gaps.clear();
        recovery_->checkpoint.reset();
    }
    if (window_.empty()) return;
    window_.set_pending(window_.begin());
    acknowledged_ = window_[window_.begin()].psn;
    messages_ = 0;
    for (Position at = window_.begin(); at != window_.end(); ++at) {
        messages_ += window_[at].ends_message();
    }
}

std::uint64_t Requester::missed_packets(Nanoseconds end_of_capture) const {
    if (!recovery_) return 0;
    // Responses that the requester had time to ask for again, and did not, must have reached it.
    std::uint64_t packets = recovery_->missed_packets;
    for (const ResponseGap& gap : recovery_->response_gaps) {
        // Where other packets were lost, the requester may be waiting for its timer.
        const Nanoseconds since = elapsed(gap.time, end_of_capture);
        const bool had_time = pass_ == 0 ? last_request_ > gap.time || since / 2 > latency_.smoothed()
                                         : outlasts_round_trip(elapsed(gap.time, last_request_));
        if (!gap.asked_again && had_time && !doubted_) packets += gap.to - gap.from;
    }
    return packets;
}

}  // namespace rdmascope::analysis
