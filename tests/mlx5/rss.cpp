#include "tests/mlx5/rss.hpp"

#include <netinet/in.h>

#include <algorithm>

namespace rdmascope::mlx5model {

RssHash::RssHash(const mlx5_ib_create_qp_rss& request, std::size_t table_size)
    : fields_(request.rx_hash_fields_mask) {
    require(request.rx_hash_function == MLX5_RX_HASH_FUNC_TOEPLITZ && !uses(~all_fields), EOPNOTSUPP);
    require(request.rx_key_len == key_.size());
    require(fields_ != 0 || table_size == 1);
    require(!(uses(ipv4_fields) && uses(ipv6_fields)) && !(uses(tcp_fields) && uses(udp_fields)));
    std::copy_n(request.rx_hash_key, key_.size(), key_.begin());
}

std::uint32_t RssHash::operator()(const Headers& headers) const {
    if (headers.ip_version != (uses(ipv6_fields) ? 6 : 4)) return 0;
    const std::uint8_t protocol = uses(tcp_fields) ? IPPROTO_TCP : IPPROTO_UDP;
    if (uses(tcp_fields | udp_fields) && (headers.has_ports == 0 || headers.ip_protocol != protocol))
        return 0;

    // Each set bit of the input adds the 32 bits of the key that start at its position.
    std::uint32_t hash = 0;
    const std::uint8_t* key = key_.data();
    const auto add = [&](std::uint64_t field, const auto& value) {
        if (!uses(field)) return;
        for (const std::uint8_t byte :
             std::span(reinterpret_cast<const std::uint8_t*>(&value), sizeof value)) {
            std::uint64_t forty_bits = 0;
            for (const std::uint8_t part : std::span(key++, 5)) forty_bits = forty_bits << 8 | part;
            for (int bit = 0; bit < 8; ++bit) hash ^= (byte >> bit & 1) * (forty_bits >> (bit + 1));
        }
    };
    add(MLX5_RX_HASH_SRC_IPV4, headers.ipv4.src_ip);
    add(MLX5_RX_HASH_DST_IPV4, headers.ipv4.dst_ip);
    add(MLX5_RX_HASH_SRC_IPV6, headers.ipv6.src_ip);
    add(MLX5_RX_HASH_DST_IPV6, headers.ipv6.dst_ip);
    add(MLX5_RX_HASH_SRC_PORT_TCP | MLX5_RX_HASH_SRC_PORT_UDP, headers.ports.src_port);
    add(MLX5_RX_HASH_DST_PORT_TCP | MLX5_RX_HASH_DST_PORT_UDP, headers.ports.dst_port);
    return hash;
}

}  // namespace rdmascope::mlx5model
