// Wrap-safe arithmetic on 24-bit sequence numbers, and the protocol's own units of time.
#pragma once

#include <algorithm>
#include <cstdint>

#include "dissector/analysis/frame.hpp"

namespace rdmascope::analysis {

/// A PSN that keeps counting where the 24 bits on the wire wrap.
using Psn = std::int64_t;

/// The shorter way round from one PSN or MSN to another.
constexpr std::int32_t distance24(std::uint32_t from, std::uint32_t to) {
    return static_cast<std::int32_t>((to - from) << 8) >> 8;
}
constexpr Psn unwrap(std::uint32_t psn, Psn near) {
    return near + distance24(static_cast<std::uint32_t>(near), psn);
}
constexpr std::uint32_t wrap(Psn psn) { return static_cast<std::uint32_t>(psn) & 0xffffff; }

/// The ACK timeout is this times 2^n, with n at least 1. Every fixed time in a rule is a multiple of it.
inline constexpr Nanoseconds timer_unit = 4096;

/// No NAK takes this long, about 17 ms, to come back within a site.
inline constexpr Nanoseconds slowest_nak = 4096 * timer_unit;

/// Times are held below this, so that the sum or difference of two cannot overflow.
inline constexpr Nanoseconds latest_time = (Nanoseconds{1} << 62) - 1;

/// Never negative, though capture clocks do step back.
constexpr Nanoseconds elapsed(Nanoseconds from, Nanoseconds to) {
    return std::max<Nanoseconds>(0, to - from);
}
constexpr Nanoseconds add_time(Nanoseconds a, Nanoseconds b) { return std::min(a + b, latest_time); }

}  // namespace rdmascope::analysis
