// Writing numbers into frames, and the two checksums that frames carry.
#pragma once

#include <cstddef>
#include <cstdint>

#include "tests/support/frames.hpp"

namespace rdmascope::testing {

/// Stores the low `size` bytes of `value`, most significant first.
inline void put(std::uint8_t* at, std::uint64_t value, std::size_t size) {
    for (std::size_t i = 0; i < size; ++i) at[i] = value >> 8 * (size - 1 - i);
}

inline void put_little(std::uint8_t* at, std::uint64_t value, std::size_t size) {
    for (std::size_t i = 0; i < size; ++i) at[i] = value >> 8 * i;
}

inline std::uint64_t get(const std::uint8_t* at, std::size_t size) {
    std::uint64_t value = 0;
    for (std::size_t i = 0; i < size; ++i) value = value << 8 | at[i];
    return value;
}

/// Fills in the checksum of a 20-byte IPv4 header.
void put_ipv4_checksum(std::uint8_t* header);

/// The ICRC of `length` bytes from the IP header, the GRH (RoCEv1) or the LRH on.
std::uint32_t icrc(Fabric fabric, const std::uint8_t* network, std::size_t length);

}  // namespace rdmascope::testing
