#include "capture/verbs/clock.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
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

LeastDelayClock::LeastDelayClock(std::uint64_t kilohertz, std::uint64_t mask)
    : nanoseconds_per_tick_(1e6 / static_cast<double>(kilohertz)), unused_bits_(std::countl_zero(mask)) {}

void LeastDelayClock::stamp(std::span<Record> batch, std::int64_t now, bool is_queue_empty) {
    // More than any crystal is off, and the most by which a gap is bent to make up for an error.
    constexpr double most_drift = 200e-6, most_bend = 1e-3;
    // A larger error means that the system clock was set.
    constexpr double largest_error = 100e6;

    const std::int64_t ticks = batch.back().time;
    const double elapsed = static_cast<double>(ticks) * nanoseconds_per_tick_;
    const double delay = static_cast<double>(now - last_.time) - elapsed;
    error_ = std::min(error_ + std::abs(elapsed) * most_drift, delay);
    // One such poll may only have found what waited while the process was stopped.
    late_polls_ = is_queue_empty && delay - error_ > largest_error ? late_polls_ + 1 : 0;

    std::int64_t time = now;
    double rate = nanoseconds_per_tick_;
    if (last_.time == 0 || std::abs(error_) > largest_error + std::abs(elapsed) * most_bend ||
        late_polls_ > 1) {
        error_ = 0;
        late_polls_ = 0;
    } else {
        const double bend = std::clamp(error_, -std::abs(elapsed) * most_bend, std::abs(elapsed) * most_bend);
        time = last_.time + std::llround(elapsed + bend);
        error_ -= static_cast<double>(time - last_.time) - elapsed;
        if (ticks > 0) rate = static_cast<double>(time - last_.time) / static_cast<double>(ticks);
    }
    for (Record& record : batch)
        record.time = time - std::llround(static_cast<double>(ticks - record.time) * rate);
    last_ = {last_.ticks + ticks, time};
}

}  // namespace rdmascope::capture::verbs
