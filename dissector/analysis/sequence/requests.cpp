// Requests that move the frontier, and the window that remembers them.
#include "dissector/analysis/sequence/requester.hpp"

namespace rdmascope::analysis {

using wire::Operation;

void Requester::announce(std::uint32_t psn) {
    if (request_packets_ != 0) return;
    base_ = start_ = next_ = cursor_ = acknowledged_ = psn;
    announced_ = true;
}

void Requester::lose_track() {
    tracking_ = announced_ = has_msn_ = open_read_ = overflowed_ = false;
    catching_up_ = true;
    messages_ = 0;
    window_.release();
    if (!recovery_) return;
    recovery_->naks.clear();
    recovery_->response_gaps.clear();
    recovery_->retries = {};
    recovery_->pass = recovery_->previous_pass = {};
    recovery_->forgotten_missing = 0;
    recovery_->checkpoint.reset();
    recovery_->late.reset();
}

Recovery& Requester::recover() {
    if (!recovery_) recovery_ = std::make_unique<Recovery>();
    return *recovery_;
}

/// How far PSNs can have moved on unseen: a capture that stalls misses all that the flow sends meanwhile.
Psn Requester::reach(Nanoseconds now) const {
    constexpr double burstiness = 16;
    const double rate = static_cast<double>(next_ - start_) /
                        static_cast<double>(elapsed(start_time_, last_request_) + timer_unit);
    const double explained = burstiness * rate * static_cast<double>(elapsed(last_request_, now));
    // A handful of packets says nothing of the rate.
    const Psn by_rate = request_packets_ < 1024 ? 0 : static_cast<Psn>(std::min(explained, double{1 << 23}));
    const Psn read = open_read_ ? mtu_.most_psns(window_[window_.end() - 1].remote.length) : 0;
    return std::max(far, by_rate) + read;
}

bool Requester::is_out_of_reach(const Step& step) const {
    const Psn psn = unwrap(step.packet.psn, next_);
    if (psn > next_) return psn - next_ > reach(step.now);
    const Sent* entry = entry_at(psn);
    // UC never sends anything twice.
    if (step.packet.info.transport == wire::Transport::uc && (entry == nullptr || !entry->is_hole())) {
        return after_long_silence(step.now) || next_ - psn > far;
    }
    if (entry == nullptr) return (answered_ ? acknowledged_ : next_) - psn > far;
    // Another kind of request at the very first PSN, long after everything was settled.
    return psn == base_ && next_ - psn > 1 && nothing_outstanding() && !entry->is_hole() &&
           entry->info().operation != step.packet.info.operation && after_long_silence(step.now);
}

bool Requester::after_long_silence(Nanoseconds now) const {
    const Nanoseconds silence = elapsed(std::max(last_request_, last_response_), now);
    if (silence < 4 * timer_unit) return false;
    if (recovery_ && recovery_->shortest_timeout && silence >= *recovery_->shortest_timeout / 4 * 3 &&
        silence / 8 >= (latency_.empty() ? typical_pause_ : latency_.smoothed())) {
        return true;
    }
    if (latency_.empty() && recovery_ && silence / 8 < recovery_->slowest_rnr_nak) return false;
    // Without responses the round trip is unknown, and a NAK may take many packet spacings to come back.
    if (latency_.empty()) return silence / (silence < slowest_nak ? 64 : 16) >= usual_pause_;
    return silence / 8 >= std::max(usual_pause_, latency_.smoothed());
}

/// Only the part of the round trip beyond the capture point is measured, so the margin is wide.
bool Requester::outlasts_round_trip(Nanoseconds wait) const {
    return !latency_.empty() && wait >= 4 * timer_unit && wait / 32 >= latency_.smoothed() &&
           wait / 8 >= typical_pause_;
}

void Requester::request(Step& step) {
    mtu_.observe(step.packet);
    if (!tracking_) [[unlikely]]
        begin_at(step);
    const Psn psn = unwrap(step.packet.psn, next_);
    if (open_read_) [[unlikely]]
        close_read(psn);

    if (psn < next_) [[unlikely]] {
        repeat(step, psn);
        if (step.result.flags.has(Flag::duplicate)) return;
    } else {
        if (psn > next_) [[unlikely]]
            skip_to(step, psn);
        advance(step);
    }
    ++request_packets_;
    last_request_ = step.now;

    const std::uint32_t messages = messages_ + !step.packet.info.ends_message();
    max_messages_ = std::max(max_messages_, messages);
    if (psn >= base_) step.result.relative_psn = psn - base_;
    if ((answered_ || announced_) && !catching_up_) {
        step.result.packets_in_flight =
            static_cast<std::int32_t>(std::min<Psn>(next_ - acknowledged_, 1 << 24));
        if (!overflowed_) step.result.messages_in_flight = static_cast<std::int32_t>(messages);
    }
}

void Requester::begin_at(const Step& step) {
    const std::uint32_t psn = step.packet.psn;
    const std::int32_t skipped = distance24(wrap(next_), psn);
    if (!announced_ || skipped < 0 || skipped > far) {
        // After an omission PSNs have gone on, unless this is a repeat.
        const bool resumed = request_packets_ != 0;
        const Psn forwards = next_ + (skipped >= -far ? skipped : wrap(skipped));
        start_ = next_ = cursor_ = acknowledged_ = resumed ? forwards : psn;
        if (!resumed) base_ = start_;
    }
    start_time_ = last_request_ = step.now;
    message_.lose_track();
    tracking_ = true;
}

/// `following` is a PSN that is in use after the open READ, or one inside it.
void Requester::close_read(Psn following) {
    const Sent& read = window_[window_.end() - 1];
    if (following < next_ && mtu_.proven() == 0) return;
    const Psn step = following - read.psn;
    // With the RETH cut off, the READ can be of any length.
    const Psn end = read.psn + (read.has_remote() ? mtu_.explain(read.remote.length, step) : step);
    if (end <= next_ && following < next_ && !read.has_remote()) return;
    if (cursor_ == next_) cursor_ = std::max(next_, end);
    next_ = std::max(next_, end);
    open_read_ = false;
}

/// While the MTU was open the READ was taken to fill a step, but other requests lie hidden in it.
void Requester::shorten_read(const Step& step, Position at, Psn end) {
    if (end >= end_of(at) || (window_.full() && !window_.grow(Window::Need::in_flight))) return;
    const Sent& revealer = window_[at + 1 == window_.end() ? at : at + 1];
    const bool was_pending = window_.pending() == at + 1;
    window_.insert(at + 1, Sent::hole(end, std::min(revealer.time, step.now), revealer.frame, Seen::missing));
    if (was_pending && acknowledged_ < end_of(at + 1)) window_.set_pending(at + 1);
}

void Requester::skip_to(Step& step, Psn psn) {
    if (answered_ && (nothing_outstanding() || after_long_silence(step.now))) set_checkpoint(step, psn);
    step.result.flags.set(Flag::psn_gap);
    step.result.expected_psn = static_cast<std::int32_t>(wrap(next_));
    append_hole(step, psn);
    // This was the timer's wait, with the packets between unseen, and says nothing of the sender's pace.
    if (outlasts_round_trip(elapsed(last_request_, step.now))) last_request_ = step.now;
}

void Requester::append_hole(const Step& step, Psn to) {
    if (window_.empty() || window_[window_.end() - 1].seen != Seen::missing) {
        if (window_.full()) make_room();
        window_.append() = Sent::hole(next_, step.now, step.frame, Seen::missing);
    } else if (window_.pending() == window_.end()) {
        window_.set_pending(window_.end() - 1);
    }
    next_ = to;
    message_.lose_track();
}

inline void Requester::advance(Step& step) {
    const wire::Packet& packet = step.packet;
    message_.check(packet, mtu_.proven(), step.result.flags);
    if (window_.full()) make_room();
    record(window_.append(), step, next_, Seen::once);
    messages_ += packet.info.ends_message();
    note_pause(step.now);

    std::uint32_t psns = 1;
    if (packet.info.operation == Operation::read) {
        if (packet.has_extension) psns = mtu_.fewest_psns(packet.remote.length);
        open_read_ = !packet.has_extension || psns != mtu_.most_psns(packet.remote.length);
    }
    cursor_ = next_ += psns;
}

void Requester::record(Sent& entry, const Step& step, Psn psn, Seen seen) {
    const wire::Packet& packet = step.packet;
    const bool has_remote = packet.has_extension && (packet.info.reth_at | packet.info.atomic_eth_at) != 0;
    entry = {.psn = psn,
             .time = step.now,
             .frame = step.frame,
             .pass = pass_,
             .remote = has_remote ? packet.remote : wire::RemoteMemory{.length = Sent::unknown_length},
             .resent_after = 0,
             .size = static_cast<std::uint16_t>(packet.network_length),
             .opcode = packet.opcode,
             .seen = seen};
    traffic_.add(packet);
    step.result.new_bytes = packet.payload_length;
}

void Requester::make_room() {
    const bool in_flight = window_.pending() == window_.begin();
    const Window::Need need = !in_flight  ? Window::Need::history
                              : answered_ ? Window::Need::in_flight
                                          : Window::Need::unanswered;
    if (window_.grow(need)) return;
    if (in_flight) {
        const Sent& oldest = window_[window_.begin()];
        if (oldest.seen == Seen::missing) {
            recover().forgotten_missing += end_of(window_.begin()) - std::max(oldest.psn, acknowledged_);
        }
        messages_ -= oldest.ends_message();
        overflowed_ = true;
    }
    window_.drop_front();
}

const Sent* Requester::entry_at(Psn psn) const {
    const auto at = psn < next_ ? window_.find(psn) : std::nullopt;
    return at ? &window_[*at] : nullptr;
}

std::uint64_t Requester::unexplained_gaps() const {
    if (evidence_[Flag::psn_gap].count == 0) return 0;
    std::uint64_t psns = recovery_ ? recovery_->forgotten_missing : 0;
    for (Position at = window_.pending(); at != window_.end(); ++at) {
        if (window_[at].seen == Seen::missing) psns += end_of(at) - std::max(window_[at].psn, acknowledged_);
    }
    return psns;
}

}  // namespace rdmascope::analysis
