// The ACK Extended Transport Header.
#pragma once

#include <cstdint>
#include <string_view>

namespace rdmascope::wire {

enum class AckType : std::uint8_t { ack = 0, rnr_nak = 1, reserved = 2, nak = 3 };

struct Aeth {
    std::uint32_t msn = 0;
    std::uint8_t syndrome = 0;

    constexpr AckType type() const { return static_cast<AckType>(syndrome >> 5 & 3); }
    /// The credit count, RNR timer or NAK code, by type().
    constexpr std::uint8_t code() const { return syndrome & 31; }
    constexpr bool is_sequence_nak() const { return type() == AckType::nak && code() == 0; }
};

inline constexpr std::uint8_t invalid_request_nak = 1, remote_access_nak = 2;
inline constexpr std::uint8_t rnr_timer_codes = 32;

/// The wait that an RNR NAK asks for, in nanoseconds. Code 0 is the longest, 655.36 ms.
constexpr std::int64_t rnr_delay(std::uint8_t code) {
    constexpr std::int64_t unit = 10'000;
    if (code == 0) return unit << 16;
    if (code == 1) return unit;
    return (code % 2 == 0 ? 2 * unit : 3 * unit) << (code / 2 - 1);
}

constexpr std::string_view nak_name(std::uint8_t code) {
    switch (code) {
        case 0: return "PSN sequence error";
        case 1: return "invalid request";
        case 2: return "remote access error";
        case 3: return "remote operational error";
        case 4: return "invalid RD request";
        default: return "reserved NAK code";
    }
}

}  // namespace rdmascope::wire
