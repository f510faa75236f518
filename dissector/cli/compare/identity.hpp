// What stays the same in a packet from one capture point to the next, as 64-bit hashes.
#pragma once

#include <cstdint>

#include "dissector/analysis/frame.hpp"

namespace rdmascope::cli {

/// One round of SplitMix64. Packets are told apart by their hashes alone, so every bit must count.
constexpr std::uint64_t mix(std::uint64_t seed, std::uint64_t value) {
    std::uint64_t x = seed + value + 0x9e37'79b9'7f4a'7c15;
    x = (x ^ x >> 30) * 0xbf58'476d'1ce4'e5b9;
    x = (x ^ x >> 27) * 0x94d0'49bb'1331'11eb;
    return x ^ x >> 31;
}

/// Cheaper than two rounds of mix(): the two halves of a product, folded.
[[gnu::always_inline]] inline std::uint64_t fold(std::uint64_t one, std::uint64_t another) {
    __extension__ using Wide = unsigned __int128;
    const Wide product = Wide{one ^ 0xbf58'476d'1ce4'e5b9} * (another ^ 0x94d0'49bb'1331'11eb);
    return static_cast<std::uint64_t>(product >> 64) ^ static_cast<std::uint64_t>(product);
}

[[gnu::always_inline]] inline std::uint64_t direction_hash(const wire::Address& from,
                                                           const wire::Address& to) {
    return mix(mix(mix(mix(0, from.high), from.low), to.high), to.low);
}
[[gnu::always_inline]] inline std::uint64_t direction_hash(const wire::Packet& packet) {
    return direction_hash(packet.source, packet.destination);
}

/// The same for a packet and its retransmissions. `direction` is its direction_hash().
[[gnu::always_inline]] inline std::uint64_t position_hash(const wire::Packet& packet,
                                                          std::uint64_t direction) {
    const std::uint64_t place =
        std::uint64_t{packet.opcode} << 48 | std::uint64_t{packet.destination_qp} << 24 | packet.psn;
    return mix(mix(direction, place), packet.payload_length);
}

/// Of the AETH or RETH; 0 if the snap length cut it.
[[gnu::always_inline]] inline std::uint64_t extension_hash(const wire::Packet& packet) {
    if (!packet.has_extension) return 0;
    if (packet.info.aeth_at != 0) return fold(0, std::uint64_t{packet.aeth.msn} << 8 | packet.aeth.syndrome);
    if (packet.info.reth_at == 0 && packet.info.atomic_eth_at == 0) return 1;
    return fold(packet.remote.virtual_address, packet.remote.length);
}

}  // namespace rdmascope::cli
