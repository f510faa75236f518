// The headers of the commonest frames, read inline, so that a caller pays only for the members that it uses.
#pragma once

#include "dissector/wire/plain.hpp"

namespace rdmascope::records {

/// Whether read_plain() can serve. `ip` is wire::find_plain_ipv4() of the frame.
[[gnu::always_inline]] inline bool has_plain_headers(wire::Bytes frame, const std::uint8_t* ip) {
    if (wire::rarely(ip == nullptr)) return false;
    const std::uint8_t* const bth = ip + wire::plain_bth_at;
    const wire::OpcodeInfo& info = wire::opcodes[bth[0]];
    constexpr std::size_t transport_version = 15;
    return !wire::rarely((bth[1] & transport_version) != 0 || info.atomic_eth_at != 0 ||
                         wire::plain_payload_length(ip, info) < 0 ||
                         frame.data() + frame.size() - bth < info.header_length);
}

/// What Parser::parse() gives, but for the ICRC, which stays unchecked, and the link's headers. For a frame
/// that has_plain_headers(), or that the skimmer has taken.
[[gnu::always_inline]] inline wire::Packet read_plain(wire::Bytes frame, const std::uint8_t* ip) {
    const std::uint8_t* const bth = ip + wire::plain_bth_at;
    const wire::OpcodeInfo& info = wire::opcodes[bth[0]];
    const std::uint32_t length = wire::plain_transport_length(ip);
    wire::Packet packet;
    packet.source = wire::Address::ipv4(wire::be32(ip + 12));
    packet.destination = wire::Address::ipv4(wire::be32(ip + 16));
    packet.bth = bth;
    packet.captured = std::min<std::size_t>(length, frame.data() + frame.size() - bth);
    packet.bth_offset = bth - frame.data();
    packet.payload_length = wire::plain_payload_length(ip, info);
    packet.network_length = wire::plain_bth_at + length;
    packet.psn = wire::low24(bth + 8);
    packet.destination_qp = wire::low24(bth + 4);
    packet.info = info;
    if (const std::uint8_t* const reth = bth + info.reth_at; reth != bth)
        packet.remote = {wire::be64(reth), wire::be32(reth + 8), wire::be32(reth + 12)};
    packet.aeth = {wire::low24(bth + info.aeth_at), bth[info.aeth_at]};
    packet.ip_id = wire::be16(ip + 4);
    packet.source_port = wire::be16(ip + wire::plain_udp_at);
    packet.opcode = bth[0];
    packet.traffic_class = ip[1];
    packet.hop_limit = ip[8];
    packet.content = wire::Content::transport;
    packet.ack_request = (bth[8] & 0x80) != 0;
    packet.has_extension = true;
    return packet;
}

}  // namespace rdmascope::records
