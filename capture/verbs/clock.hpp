// From an adapter's clock ticks to system time.
#pragma once

#include <cstdint>

namespace rdmascope::capture::verbs {

/// Both clocks, read at one moment.
struct ClockSample {
    std::uint64_t ticks = 0;
    std::int64_t time = 0;
};

/// A straight line through `origin`.
struct ClockLine {
    ClockSample origin;
    double nanoseconds_per_tick = 1;
    /// The high bits that the adapter's counter lacks.
    int unused_bits = 0;

    /// Negative before the origin, and right across a wrap.
    std::int64_t ticks_since_origin(std::uint64_t ticks) const {
        return static_cast<std::int64_t>((ticks - origin.ticks) << unused_bits) >> unused_bits;
    }
    std::int64_t time_of(std::uint64_t ticks) const {
        const auto elapsed = static_cast<double>(ticks_since_origin(ticks)) * nanoseconds_per_tick;
        return origin.time + static_cast<std::int64_t>(elapsed);
    }
};

/// Follows the system clock by bending the line, so that the gap between two packets never jumps. Only an
/// error above a millisecond, as when the system clock is set, moves it at once.
class ClockCalibration {
public:
    ClockCalibration(std::uint64_t kilohertz, std::uint64_t mask, ClockSample first);

    /// Meant for a sample a second.
    void update(ClockSample sample);
    const ClockLine& line() const { return line_; }

private:
    ClockLine line_;
    /// Through the latest sample, at the rate that the clock really has.
    ClockLine measured_;
};

}  // namespace rdmascope::capture::verbs
