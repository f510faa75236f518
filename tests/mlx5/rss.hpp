// Receive-side scaling: the Toeplitz hash of a frame's addresses and ports.
#pragma once

#include <array>

#include "tests/mlx5/headers.hpp"

namespace rdmascope::mlx5model {

class RssHash {
public:
    static constexpr std::uint64_t ipv4_fields = MLX5_RX_HASH_SRC_IPV4 | MLX5_RX_HASH_DST_IPV4;
    static constexpr std::uint64_t ipv6_fields = MLX5_RX_HASH_SRC_IPV6 | MLX5_RX_HASH_DST_IPV6;
    static constexpr std::uint64_t tcp_fields = MLX5_RX_HASH_SRC_PORT_TCP | MLX5_RX_HASH_DST_PORT_TCP;
    static constexpr std::uint64_t udp_fields = MLX5_RX_HASH_SRC_PORT_UDP | MLX5_RX_HASH_DST_PORT_UDP;
    static constexpr std::uint64_t all_fields = ipv4_fields | ipv6_fields | tcp_fields | udp_fields;

    /// Hashes nothing.
    RssHash() = default;
    /// Refuses what the kernel refuses.
    RssHash(const mlx5_ib_create_qp_rss& request, std::size_t table_size);

    /// 0 for a frame that lacks one of the fields.
    std::uint32_t operator()(const Headers& headers) const;

private:
    [[nodiscard]] bool uses(std::uint64_t fields) const { return (fields_ & fields) != 0; }

    std::uint64_t fields_ = 0;
    std::array<std::uint8_t, 40> key_{};
};

}  // namespace rdmascope::mlx5model
