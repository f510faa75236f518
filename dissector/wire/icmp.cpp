#include "dissector/wire/icmp.hpp"

#include <array>

namespace rdmascope::wire {
namespace {

using enum DropReason;

std::optional<DropReason> reason_of_v4(std::uint8_t type, std::uint8_t code) {
    constexpr std::uint8_t unreachable = 3, time_exceeded = 11, parameter_problem = 12;
    switch (type) {
        case unreachable: return static_cast<DropReason>(code);
        case time_exceeded: return ttl_exceeded;
        case parameter_problem: return bad_ip_header;
        default: return std::nullopt;
    }
}

std::optional<DropReason> reason_of_v6(std::uint8_t type, std::uint8_t code) {
    constexpr std::uint8_t unreachable = 1, packet_too_big = 2, time_exceeded = 3, parameter_problem = 4;
    constexpr std::array by_code{network_unreachable, prohibited, beyond_scope, host_unreachable,
                                 port_unreachable,    prohibited, prohibited};
    switch (type) {
        case unreachable: return code < by_code.size() ? by_code[code] : unknown;
        case packet_too_big: return too_big;
        case time_exceeded: return ttl_exceeded;
        case parameter_problem: return bad_ip_header;
        default: return std::nullopt;
    }
}

}  // namespace

std::optional<IcmpError> parse_icmp_error(const Other& other) {
    constexpr std::size_t header_length = 8;
    const bool is_v6 = other.kind == Other::Kind::icmp_v6;
    if (!is_v6 && other.kind != Other::Kind::icmp) return std::nullopt;
    const Bytes body = other.body;
    if (body.size() <= header_length) return std::nullopt;
    const auto reason = is_v6 ? reason_of_v6(body[0], body[1]) : reason_of_v4(body[0], body[1]);
    if (!reason) return std::nullopt;
    IcmpError error{.reason = *reason, .quote = body.subspan(header_length)};
    const std::uint32_t mtu = is_v6 ? be32(&body[4]) : be16(&body[6]);
    if (is_about_size(*reason) && mtu != 0) error.mtu = mtu;
    return error;
}

}  // namespace rdmascope::wire
