// The next SEND or WRITE packet in turn, which is nearly all traffic.
//
// Many connections interleave, so whether a packet is First, Middle or Last cannot be predicted: these
// functions compute where others would branch. The general rules in requests.cpp use the same steps.
#pragma once

#include "dissector/analysis/sequence/requester.hpp"

namespace rdmascope::analysis {

[[gnu::always_inline]] inline void Requester::record(Sent& entry, const Step& step, Psn psn, Seen seen) {
    const wire::Packet& packet = step.packet;
    const bool has_remote = packet.has_extension & ((packet.info.reth_at | packet.info.atomic_eth_at) != 0);
    entry.psn = psn;
    entry.time = step.now;
    entry.frame = step.frame;
    entry.pass = pass_;
    entry.remote = packet.remote;
    entry.remote.length |= has_remote ? 0 : Sent::unknown_length;
    entry.resent_after = 0;
    entry.size = static_cast<std::uint16_t>(packet.network_length);
    entry.opcode = packet.opcode;
    entry.seen = seen;
    traffic_.add(packet);
    step.result.new_bytes = packet.payload_length;
}

/// Remembers a packet at the frontier, which the caller then moves.
[[gnu::always_inline]] inline void Requester::append(const Step& step) {
    if (window_.full() && !window_.drop_history()) [[unlikely]]
        make_room();
    messages_ += step.packet.info.ends_message();
    const Nanoseconds pause = step.now - last_request_;
    usual_pause_ = std::max(pause, usual_pause_ - (usual_pause_ >> 8));
    typical_pause_ = std::max<Nanoseconds>(
        0, typical_pause_ + std::min((pause - typical_pause_) >> 2, (typical_pause_ >> 1) + timer_unit));
    record(window_.append(), step, next_, Seen::once);
}

[[gnu::always_inline]] inline void Requester::measure(const Step& step, Psn psn) {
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

[[gnu::always_inline]] inline bool Requester::take_in_order(const Step& step) {
    const wire::Packet& packet = step.packet;
    if (packet.psn != wrap(next_) || !tracking_ || open_read_) return false;
    if (!mtu_.is_usual(packet) || !message_.take_if_right(packet)) return false;
    append(step);
    cursor_ = ++next_;
    measure(step, next_ - 1);
    return true;
}

}  // namespace rdmascope::analysis
