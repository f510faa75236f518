// The adapter's clock. Everything else in the simulation runs on CLOCK_MONOTONIC.
#pragma once

#include <cstdint>
#include <ctime>

#include "tests/simnic/common/settings.hpp"

namespace rdmascope::simnic {

inline constexpr std::int64_t second = 1'000'000'000;

inline std::int64_t now(clockid_t clock = CLOCK_MONOTONIC) {
    timespec time{};
    clock_gettime(clock, &time);
    return time.tv_sec * second + time.tv_nsec;
}

class Clock {
public:
    explicit Clock(const Settings& settings)
        : rate_(1 + settings.drift_ppm / 1e6),
          ticks_per_nanosecond_(rate_ * settings.profile.clock_khz / 1e6),
          first_tick_(settings.clock_start),
          mask_(settings.profile.timestamp_mask) {}

    [[nodiscard]] std::uint64_t ticks(std::int64_t time) const {
        return (first_tick_ + scaled(time, ticks_per_nanosecond_)) & mask_;
    }

    /// Set from the system clock once, and drifting since.
    [[nodiscard]] std::uint64_t wallclock(std::int64_t time) const {
        return wall_start_ + scaled(time, rate_);
    }

    /// The real-time format: seconds in the high half, nanoseconds in the low half.
    [[nodiscard]] std::uint64_t real_time(std::int64_t time) const {
        const std::uint64_t wall = wallclock(time);
        return wall / second << 32 | wall % second;
    }

private:
    [[nodiscard]] std::int64_t scaled(std::int64_t time, double factor) const {
        return static_cast<std::int64_t>(static_cast<double>(time - start_) * factor);
    }

    std::int64_t start_ = now();
    std::int64_t wall_start_ = now(CLOCK_REALTIME);
    double rate_;
    double ticks_per_nanosecond_;
    std::uint64_t first_tick_;
    std::uint64_t mask_;
};

}  // namespace rdmascope::simnic
