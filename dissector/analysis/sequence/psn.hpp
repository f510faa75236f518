// Wrap-safe arithmetic on 24-bit sequence numbers.
#pragma once

#include <cstdint>

#include "dissector/analysis/time.hpp"
#include "dissector/wire/bytes.hpp"

namespace rdmascope::analysis {

/// A PSN that keeps counting where the 24 bits on the wire wrap.
using Psn = std::int64_t;

using wire::distance24;

constexpr Psn unwrap(std::uint32_t psn, Psn near) {
    return near + distance24(static_cast<std::uint32_t>(near), psn);
}
constexpr std::uint32_t wrap(Psn psn) { return static_cast<std::uint32_t>(psn) & 0xffffff; }

/// The furthest that PSNs are taken to jump within one connection, unless its rate explains more.
inline constexpr Psn farthest_jump = 1 << 16;

}  // namespace rdmascope::analysis
