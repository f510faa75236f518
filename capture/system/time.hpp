#pragma once

#include <chrono>
#include <cstdint>

namespace rdmascope::capture {

/// Nanoseconds since the Unix epoch.
inline std::int64_t system_time() {
    return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace rdmascope::capture
