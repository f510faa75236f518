// Shortcuts for the next SEND or WRITE in turn and for its ACK, which are nearly all traffic.
//
// They must leave the state that Requester::request() and response() would. The model and the fuzzer hold one
// against the other.
#pragma once

#include "dissector/analysis/sequence/requester.hpp"

namespace rdmascope::analysis {

[[gnu::always_inline]] inline bool Requester::take_in_order(const Brief& packet) {
    const Psn psn = next_;
    const std::int64_t reth_at = packet.reth_at();
    if (rarely(packet.psn != wrap(psn)) || rarely(!tracking_) || rarely(open_read_) ||
        rarely(packet.captured < static_cast<std::size_t>(reth_at + 16)) || rarely(!mtu_.is_usual(packet))) {
        return false;
    }
    const std::uint8_t* reth = packet.bth + reth_at;
    const std::int64_t announced = wire::be32(reth + 12) | packet.lacks_reth();
    if (rarely(!message_.take_if_right(packet, announced))) return false;

    traffic_.bytes += packet.payload_length;
    traffic_.operations[static_cast<std::size_t>(packet.info.operation)] -= packet.starts();
    if (window_.full() && rarely(!window_.drop_history())) make_room();
    max_messages_ = std::max(max_messages_, messages_ + 1);
    messages_ -= packet.ends();

    // The history of some dozen flows outgrows the cache, and this flow's next packet is a while off.
    __builtin_prefetch(&window_[window_.end() + 2]);
    window_.append() = {
        .psn = psn,
        .time = packet.now,
        .frame = packet.frame,
        .pass = pass_,
        .remote = {wire::be64(reth), wire::be32(reth + 8), static_cast<std::uint32_t>(announced)},
        .resent_after = 0,
        .size = static_cast<std::uint16_t>(packet.network_length),
        .opcode = packet.bth[0],
        .seen = Seen::once};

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
