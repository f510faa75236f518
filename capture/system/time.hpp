#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <limits>

namespace rdmascope::capture {

inline constexpr std::int64_t end_of_time = std::numeric_limits<std::int64_t>::max();

/// At most end_of_time, because a file's own timestamps may be anything. `duration` is not negative.
inline std::int64_t saturated_sum(std::int64_t time, std::int64_t duration) {
    return std::min(time, end_of_time - duration) + duration;
}

/// Nanoseconds since the Unix epoch.
inline std::int64_t system_time() {
    return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace rdmascope::capture
