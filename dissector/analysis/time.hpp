// Capture time, in arithmetic that no timestamp in a file can overflow.
#pragma once

#include <algorithm>
#include <cstdint>

namespace rdmascope::analysis {

using Nanoseconds = std::int64_t;

inline constexpr Nanoseconds microsecond = 1'000, millisecond = 1'000'000, second = 1'000'000'000;

/// The ACK timeout is this times 2^n, with n at least 1.
inline constexpr Nanoseconds timer_unit = 4096;

/// Times are held below this, so that the sum or difference of two cannot overflow.
inline constexpr Nanoseconds latest_time = (Nanoseconds{1} << 62) - 1;

/// Never negative, though capture clocks do step back.
constexpr Nanoseconds elapsed(Nanoseconds from, Nanoseconds to) {
    return std::max<Nanoseconds>(0, to - from);
}
constexpr Nanoseconds add_time(Nanoseconds a, Nanoseconds b) { return std::min(a + b, latest_time); }

struct Interval {
    Nanoseconds from = 0;
    Nanoseconds to = 0;

    constexpr Nanoseconds length() const { return elapsed(from, to); }
    bool operator==(const Interval&) const = default;
};

}  // namespace rdmascope::analysis
