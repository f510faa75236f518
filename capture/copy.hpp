#pragma once

#include <cstdint>
#include <cstring>
#include <span>

namespace rdmascope::capture {

/// memcpy for packets. Headers are so short that its call would cost more than the copy, and two moves that
/// overlap cover them.
inline void copy_packet(std::uint8_t* to, std::span<const std::uint8_t> bytes) {
    const std::uint8_t* from = bytes.data();
    const std::size_t size = bytes.size();
    if (size >= 48 && size <= 96) [[likely]] {
        std::memcpy(to, from, 48);
        std::memcpy(to + size - 48, from + size - 48, 48);
    } else if (size != 0) {
        std::memcpy(to, from, size);
    }
}

}  // namespace rdmascope::capture
