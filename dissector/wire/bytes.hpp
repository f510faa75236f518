// Unaligned big-endian loads. The caller has checked the bounds.
#pragma once

#include <boost/endian/conversion.hpp>

#include <cstdint>
#include <span>

namespace rdmascope::wire {

using Bytes = std::span<const std::uint8_t>;

/// Behind a long row of unmarked conditions the compiler takes code for cold, and makes it small and slow.
[[gnu::always_inline]] inline bool rarely(bool condition) {
    return __builtin_expect_with_probability(condition, 0, 0.999);
}

inline std::uint16_t be16(const std::uint8_t* at) { return boost::endian::load_big_u16(at); }
inline std::uint32_t be32(const std::uint8_t* at) { return boost::endian::load_big_u32(at); }
inline std::uint64_t be64(const std::uint8_t* at) { return boost::endian::load_big_u64(at); }
/// The low 24 bits of a 32-bit word, where the specification puts PSNs, QPNs and MSNs.
inline std::uint32_t low24(const std::uint8_t* word) { return be32(word) & 0xffffff; }

/// The shorter way round from one PSN or MSN to another.
constexpr std::int32_t distance24(std::uint32_t from, std::uint32_t to) {
    return static_cast<std::int32_t>((to - from) << 8) >> 8;
}

}  // namespace rdmascope::wire
