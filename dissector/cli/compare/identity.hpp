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

inline std::uint64_t direction_hash(const wire::Packet& packet) {
    return mix(mix(mix(mix(0, packet.source.high), packet.source.low), packet.destination.high),
               packet.destination.low);
}

/// The same for a packet and its retransmissions.
inline std::uint64_t position_hash(const wire::Packet& packet) {
    const std::uint64_t place =
        std::uint64_t{packet.opcode} << 48 | std::uint64_t{packet.destination_qp} << 24 | packet.psn;
    return mix(mix(direction_hash(packet), place), packet.payload_length);
}

/// Of the AETH or RETH; 0 if the snap length cut it.
inline std::uint64_t extension_hash(const wire::Packet& packet) {
    if (!packet.has_extension) return 0;
    if (packet.info.aeth_at != 0) return mix(0, std::uint64_t{packet.aeth.msn} << 8 | packet.aeth.syndrome);
    if (packet.info.reth_at == 0 && packet.info.atomic_eth_at == 0) return 1;
    return mix(mix(0, packet.remote.virtual_address), packet.remote.length);
}

}  // namespace rdmascope::cli
