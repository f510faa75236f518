// Shortcuts for the next SEND or WRITE in turn and for its ACK, which are nearly all traffic.
//
// They must leave the state that Requester::request() and response() would. The model and the fuzzer hold one
// against the other.
#pragma once

#include "dissector/analysis/sequence/requester.hpp"

namespace rdmascope::analysis {

template <bool Starts>
inline bool Requester::take_in_order(const Brief& packet) {
    const Psn psn = next_;
    if (rarely(packet.psn != wrap(psn)) || rarely(!tracking_) || rarely(open_read_) ||
        rarely(!mtu_.is_usual(packet)))
        return false;
    const std::uint8_t* reth = nullptr;
    if (Starts && packet.info.reth_at != 0) {
        if (rarely(packet.captured < packet.info.reth_at + 16U)) return false;
        reth = packet.bth + packet.info.reth_at;
    }
    const std::int64_t announced = reth != nullptr ? std::int64_t{wire::be32(reth + 12)} : -1;
    if (rarely(!message_.take_if_right<Starts>(packet, announced))) return false;

    traffic_.bytes += packet.payload_length;
    if (Starts) ++traffic_.operations[static_cast<std::size_t>(packet.info.operation)];
    if (window_.full() && rarely(!window_.drop_history())) make_room();
    if (rarely(messages_ >= max_messages_)) max_messages_ = messages_ + 1;
    messages_ -= packet.ends();

    Sent& entry = window_.append();
    // The history of some dozen flows outgrows the cache, and this flow's next packet is a while off.
    __builtin_prefetch(&window_[window_.end() + 1]);
    entry.psn = psn;
    entry.time = packet.now;
    entry.frame = packet.frame;
    entry.pass = pass_;
    if (reth != nullptr) entry.remote = {wire::be64(reth), wire::be32(reth + 8)};
    entry.remote.length = static_cast<std::uint32_t>(announced);
    entry.resent_after = 0;
    entry.size = static_cast<std::uint16_t>(packet.network_length);
    entry.opcode = packet.bth[0];
    entry.seen = Seen::once;

    cursor_ = next_ = psn + 1;
    note_pause(packet.now);
    last_request_ = packet.now;
    ++request_packets_;
    return true;
}

[[gnu::always_inline]] inline bool Requester::take_plain_ack(const Brief& packet) {
    if (rarely(!tracking_ || !answered_ || !has_msn_ || catching_up_ || open_read_ || overflowed_))
        return false;
    const std::uint32_t msn = wire::low24(packet.bth + packet.info.aeth_at);
    const Position first = window_.pending();
    const std::uint32_t further = wrap(packet.psn - acknowledged_);
    if (rarely(further >= window_.end() - first) || rarely(distance24(msn_, msn) < 0)) return false;
    const Psn psn = acknowledged_ + further;
    const Sent& latest = window_[first + further];
    if (rarely(window_[first].psn != acknowledged_) || rarely(latest.psn != psn) ||
        rarely(packet.now < latest.time))
        return false;

    const Position end = first + further + 1;
    std::uint32_t messages = 0;
    std::uint16_t largest = largest_delivered_;
    for (Position at = first; at != end; ++at) {
        const Sent& entry = window_[at];
        if (rarely(entry.seen != Seen::once) || rarely(entry.needs_response())) return false;
        messages += static_cast<std::uint32_t>(entry.info().position) >> 1;
        largest = std::max(largest, entry.size);
    }
    messages_ -= messages;
    largest_delivered_ = largest;
    window_.set_pending(end);
    acknowledged_ = psn + 1;
    msn_ = msn;
    last_response_ = packet.now;
    latency_.add(packet.now - latest.time);
    if (recovery_) follow_recovery(psn, true, true);
    return true;
}

}  // namespace rdmascope::analysis
