// The commonest form of frame, found without a walk through its layers: RoCEv2 over IPv4 on Ethernet, with at
// most one VLAN tag, and no IP option or fragment.
#pragma once

#include "dissector/wire/parser.hpp"

namespace rdmascope::wire {

inline constexpr std::size_t bth_length = 12, icrc_length = 4;
/// From the IP header.
inline constexpr std::size_t plain_udp_at = 20, plain_bth_at = 28;

/// The IP header of a plain frame that has its BTH, else null.
[[gnu::always_inline]] inline const std::uint8_t* find_plain_ipv4(const Parser& parser, Bytes frame) {
    constexpr std::size_t mac_length = 14, tag_length = 4, least = mac_length + plain_bth_at + bth_length;
    // The EtherType with the IP version and header length; the fragment fields with the protocol.
    constexpr std::uint32_t ipv4_without_options = 0x0800'45, fragment_and_protocol = 0x3fff'00ff,
                            whole_udp = 17;
    if (rarely(frame.size() < least)) return nullptr;
    const std::uint8_t* header = &frame[mac_length];
    if (be32(header - 2) >> 8 != ipv4_without_options) [[unlikely]] {
        if (be16(header - 2) != 0x8100 || frame.size() < least + tag_length) return nullptr;
        header += tag_length;
        if (be32(header - 2) >> 8 != ipv4_without_options) return nullptr;
    }
    if (rarely((be32(header + 6) & fragment_and_protocol) != whole_udp)) return nullptr;
    return rarely(!parser.is_roce_port(be16(header + plain_udp_at + 2))) ? nullptr : header;
}

}  // namespace rdmascope::wire
