// The fields of a frame that flow rules and RSS can see.
#pragma once

#include <span>

#include "tests/mlx5/abi.hpp"

namespace rdmascope::mlx5model {

/// In the layout of the kernel's flow specs, so a rule is a value and a mask of this type. What a frame lacks
/// is 0.
struct Headers {
    ib_uverbs_flow_eth_filter ethernet;
    ib_uverbs_flow_ipv4_filter ipv4;
    ib_uverbs_flow_ipv6_filter ipv6;
    ib_uverbs_flow_tcp_udp_filter ports;
    std::uint8_t has_vlan;
    std::uint8_t ip_version;
    std::uint8_t ip_protocol;
    std::uint8_t has_ports;
};

Headers read_headers(std::span<const std::uint8_t> frame);

struct Match {
    Headers value;
    Headers mask;

    [[nodiscard]] bool accepts(const Headers& headers) const;
    [[nodiscard]] bool is_same_as(const Match& other) const;
};

}  // namespace rdmascope::mlx5model
