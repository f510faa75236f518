// Why a switch or router dropped a packet.
#pragma once

#include <cstdint>
#include <string>

namespace rdmascope::wire {

/// Numbered as in sFlow, whose first 16 are ICMP's codes for "destination unreachable". Others may be cast
/// in.
enum class DropReason : std::uint32_t {
    network_unreachable = 0,
    host_unreachable = 1,
    protocol_unreachable = 2,
    port_unreachable = 3,
    fragmentation_needed = 4,
    network_prohibited = 9,
    host_prohibited = 10,
    prohibited = 13,
    unknown = 256,
    ttl_exceeded = 257,
    access_list = 258,
    no_buffer = 259,
    too_big = 262,
    bad_ip_header = 275,
    /// ICMPv6's "beyond scope of source address", for which sFlow has no number.
    beyond_scope = 0x1'0000,
};

constexpr bool is_about_size(DropReason reason) {
    return reason == DropReason::fragmentation_needed || reason == DropReason::too_big;
}

constexpr bool is_about_filter(DropReason reason) {
    using enum DropReason;
    return reason == network_prohibited || reason == host_prohibited || reason == prohibited ||
           reason == access_list;
}

/// "no buffer space".
std::string name(DropReason reason);

}  // namespace rdmascope::wire
