// The commonest form of frame, found without a walk through its layers: RoCEv2 over IPv4 on Ethernet, with at
// most one VLAN tag, and no IP option or fragment.
#pragma once

#include "dissector/wire/parser.hpp"

namespace rdmascope::wire {

inline constexpr std::size_t bth_length = 12, icrc_length = 4;
/// From the IP header.
inline constexpr std::size_t plain_udp_at = 20, plain_bth_at = 28;

/// For an IPv4 header without options, which is followed by enough bytes for UDP and a BTH.
[[gnu::always_inline]] inline bool leads_to_bth(const Parser& parser, const std::uint8_t* header) {
    constexpr std::uint32_t fragment_and_protocol = 0x3fff'00ff, whole_udp = 17;
    return !rarely((be32(header + 6) & fragment_and_protocol) != whole_udp) &&
           !rarely(!parser.is_roce_port(be16(header + plain_udp_at + 2)));
}

/// The same as find_plain_ipv4(), for a frame that begins with its IP header.
inline const std::uint8_t* find_plain_raw_ipv4(const Parser& parser, Bytes frame) {
    constexpr std::uint8_t ipv4_without_options = 0x45;
    const bool is_plain = frame.size() >= plain_bth_at + bth_length && frame[0] == ipv4_without_options &&
                          leads_to_bth(parser, frame.data());
    return is_plain ? frame.data() : nullptr;
}

/// The IP header of a plain frame that has its BTH, else null.
[[gnu::always_inline]] inline const std::uint8_t* find_plain_ipv4(const Parser& parser, Bytes frame) {
    constexpr std::size_t mac_length = 14, tag_length = 4, least = mac_length + plain_bth_at + bth_length;
    // The EtherType with the IP version and header length.
    constexpr std::uint32_t ipv4_without_options = 0x0800'45;
    if (rarely(frame.size() < least)) return nullptr;
    const std::uint8_t* header = &frame[mac_length];
    if (be32(header - 2) >> 8 != ipv4_without_options) [[unlikely]] {
        if (be16(header - 2) != 0x8100 || frame.size() < least + tag_length) return nullptr;
        header += tag_length;
        if (be32(header - 2) >> 8 != ipv4_without_options) return nullptr;
    }
    return leads_to_bth(parser, header) ? header : nullptr;
}

/// LinkHeaders::tenant of a plain Ethernet frame.
[[gnu::always_inline]] inline std::uint32_t plain_tenant(Bytes frame, const std::uint8_t* ip) {
    constexpr std::size_t mac_length = 14;
    return ip == frame.data() + mac_length ? 0 : be16(&frame[mac_length]) % LinkHeaders::vlan_ids;
}

/// These two take the IP header of a plain frame. From the BTH to the end of the ICRC, by the UDP length.
[[gnu::always_inline]] inline std::int64_t plain_transport_length(const std::uint8_t* ip) {
    constexpr std::int64_t udp_header = 8;
    return be16(ip + plain_udp_at + 4) - udp_header;
}

/// Negative if the UDP length leaves no room for the opcode's headers, the pad and the ICRC.
[[gnu::always_inline]] inline std::int64_t plain_payload_length(const std::uint8_t* ip,
                                                                const OpcodeInfo& info) {
    const std::int64_t pad = ip[plain_bth_at + 1] >> 4 & 3;
    return plain_transport_length(ip) - info.header_length - pad - std::int64_t{icrc_length};
}

}  // namespace rdmascope::wire
