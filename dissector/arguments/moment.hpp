// A point in time, as users type it.
#pragma once

#include <optional>
#include <string_view>

#include "dissector/analysis/time.hpp"

namespace rdmascope::arguments {

/// It may depend on when the capture begins.
struct Moment {
    enum class Base : std::uint8_t { epoch, capture_start, midnight };

    Base base = Base::epoch;
    analysis::Nanoseconds offset = 0;
    /// For a time of day: its zone, in seconds east of UTC. Empty for the local one.
    std::optional<int> zone;

    /// In nanoseconds since 1970.
    analysis::Nanoseconds in_capture_from(analysis::Nanoseconds first_packet) const;
};

/// "2026-03-01 17:04:05.5" or "17:04", with Z, UTC or +01:00 unless it is local time; seconds since 1970; or
/// a time since the capture's start, such as 2.5 or 100ms.
std::optional<Moment> parse_moment(std::string_view text);

}  // namespace rdmascope::arguments
