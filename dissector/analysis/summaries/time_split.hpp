// Where a connection's time went.
#pragma once

#include <array>

#include "dissector/analysis/time.hpp"

namespace rdmascope::analysis {

enum class Limit : std::uint8_t { window, link, application, congestion, recovery, unknown };
inline constexpr std::size_t limit_count = static_cast<std::size_t>(Limit::unknown) + 1;

/// The pauses before one end's requests, by what the end was waiting for.
struct TimeSplit {
    /// By Limit. The unknown part is what the two ends leave of their connection's duration.
    std::array<Nanoseconds, limit_count - 1> parts{};
    /// With no request and no READ data from either end.
    Interval longest_silence;

    Nanoseconds operator[](Limit limit) const { return parts[static_cast<std::size_t>(limit)]; }
    void add(Limit limit, Nanoseconds time) {
        if (limit == Limit::unknown) return;
        Nanoseconds& part = parts[static_cast<std::size_t>(limit)];
        part = add_time(part, time);
    }
    void merge(const TimeSplit& other) {
        for (std::size_t i = 0; i < parts.size(); ++i) parts[i] = add_time(parts[i], other.parts[i]);
        if (other.longest_silence.length() > longest_silence.length())
            longest_silence = other.longest_silence;
    }
    bool operator==(const TimeSplit&) const = default;
};

}  // namespace rdmascope::analysis
