#include "capture/verbs/clock.hpp"

#include <bit>
#include <cstdlib>

namespace rdmascope::capture::verbs {

ClockCalibration::ClockCalibration(std::uint64_t kilohertz, std::uint64_t mask, ClockSample first)
    : line_{first, 1e6 / static_cast<double>(kilohertz), std::countl_zero(mask)}, measured_(line_) {}

void ClockCalibration::update(ClockSample sample) {
    constexpr std::int64_t largest_bend = 1'000'000;
    // Longer than the time between samples, so that a late one finds the line short of its goal, not past it.
    constexpr double correction_time = 2e9;

    // The clock of a device that has been removed reads as 0, and that of a dead one as all ones. Packets
    // from before may still be in the queue.
    const std::uint64_t all_ones = ~std::uint64_t{0} >> measured_.unused_bits;
    if (sample.ticks == 0 || (sample.ticks & all_ones) == all_ones) return;

    const std::int64_t ticks = measured_.ticks_since_origin(sample.ticks);
    const bool stepped = ticks <= 0 || std::abs(sample.time - measured_.time_of(sample.ticks)) > largest_bend;
    if (!stepped) {
        measured_.nanoseconds_per_tick =
            static_cast<double>(sample.time - measured_.origin.time) / static_cast<double>(ticks);
    }
    measured_.origin = sample;

    const std::int64_t shown = line_.time_of(sample.ticks);
    const std::int64_t error = sample.time - shown;
    if (stepped || std::abs(error) > largest_bend) {
        line_ = measured_;
        return;
    }
    line_.origin = {sample.ticks, shown};
    line_.nanoseconds_per_tick =
        measured_.nanoseconds_per_tick * (1 + static_cast<double>(error) / correction_time);
}

}  // namespace rdmascope::capture::verbs
