#include "tests/mlx5/headers.hpp"

#include <netinet/in.h>

#include <array>
#include <bit>
#include <cstring>

namespace rdmascope::mlx5model {
namespace {

using FrameBytes = std::span<const std::uint8_t>;
using HeaderBytes = std::array<std::uint8_t, sizeof(Headers)>;
static_assert(std::has_unique_object_representations_v<Headers>);

template <typename Field>
void copy_field(Field& field, FrameBytes bytes, std::size_t offset) {
    std::memcpy(&field, &bytes[offset], sizeof field);
}

/// These two return the bytes that start with the ports, if there are any.
FrameBytes read_ipv4(FrameBytes bytes, Headers& headers) {
    constexpr std::size_t least_size = 20;
    if (bytes.size() < least_size) return {};
    headers.ip_version = 4;
    headers.ipv4.tos = bytes[1];
    headers.ip_protocol = headers.ipv4.proto = bytes[9];
    copy_field(headers.ipv4.src_ip, bytes, 12);
    copy_field(headers.ipv4.dst_ip, bytes, 16);
    const std::size_t size = (bytes[0] & 0xfU) * 4;
    const bool is_fragment = (bytes[6] & 0x3f) != 0 || bytes[7] != 0;
    return is_fragment || size > bytes.size() ? FrameBytes{} : bytes.subspan(size);
}

FrameBytes read_ipv6(FrameBytes bytes, Headers& headers) {
    constexpr std::size_t size = 40;
    if (bytes.size() < size) return {};
    headers.ip_version = 6;
    headers.ipv6.traffic_class = bytes[0] << 4 | bytes[1] >> 4;
    copy_field(headers.ipv6.flow_label, bytes, 0);
    headers.ipv6.flow_label &= htobe32(0xf'ffff);
    headers.ip_protocol = headers.ipv6.next_hdr = bytes[6];
    copy_field(headers.ipv6.src_ip, bytes, 8);
    copy_field(headers.ipv6.dst_ip, bytes, 24);
    return bytes.subspan(size);
}

}  // namespace

Headers read_headers(FrameBytes frame) {
    constexpr std::size_t tag_size = 4;
    Headers headers{};
    if (frame.size() < ETH_HLEN) return headers;
    ib_uverbs_flow_eth_filter& ethernet = headers.ethernet;
    copy_field(ethernet.dst_mac, frame, 0);
    copy_field(ethernet.src_mac, frame, ETH_ALEN);
    copy_field(ethernet.ether_type, frame, 2 * ETH_ALEN);
    FrameBytes rest = frame.subspan(ETH_HLEN);
    const auto has_type = [&](std::uint16_t type) { return ethernet.ether_type == htobe16(type); };
    for (; (has_type(ETH_P_8021Q) || has_type(ETH_P_8021AD)) && rest.size() >= tag_size;
         rest = rest.subspan(tag_size)) {
        if (headers.has_vlan == 0) copy_field(ethernet.vlan_tag, rest, 0);
        headers.has_vlan = 1;
        copy_field(ethernet.ether_type, rest, 2);
    }
    if (!has_type(ETH_P_IP) && !has_type(ETH_P_IPV6)) return headers;
    rest = has_type(ETH_P_IP) ? read_ipv4(rest, headers) : read_ipv6(rest, headers);
    if ((headers.ip_protocol == IPPROTO_UDP || headers.ip_protocol == IPPROTO_TCP) &&
        rest.size() >= sizeof headers.ports) {
        headers.has_ports = 1;
        copy_field(headers.ports.src_port, rest, 0);
        copy_field(headers.ports.dst_port, rest, 2);
    }
    return headers;
}

bool Match::accepts(const Headers& headers) const {
    const auto seen = std::bit_cast<HeaderBytes>(headers);
    const auto wanted = std::bit_cast<HeaderBytes>(value);
    const auto counts = std::bit_cast<HeaderBytes>(mask);
    std::uint8_t difference = 0;
    for (std::size_t i = 0; i < seen.size(); ++i) difference |= (seen[i] ^ wanted[i]) & counts[i];
    return difference == 0;
}

bool Match::is_same_as(const Match& other) const {
    return std::bit_cast<HeaderBytes>(mask) == std::bit_cast<HeaderBytes>(other.mask) && accepts(other.value);
}

}  // namespace rdmascope::mlx5model
