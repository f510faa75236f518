// From an adapter's clock ticks to system time.
#pragma once

#include <cstdint>
#include <span>

#include "capture/record.hpp"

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

/// For an adapter that stamps its completions, and whose clock cannot be read: mlx5 on a host with 64 KiB
/// pages. No packet is polled before it has arrived, so the least delay of a poll shows the clock. The times
/// are late by that delay. The gaps between them are right to one part in a thousand.
class LeastDelayClock {
public:
    LeastDelayClock(std::uint64_t kilohertz, std::uint64_t mask);

    /// For the next batch. It turns ticks into ticks since the last batch, as stamp() wants them.
    ClockLine tick_line() const { return {{last_.ticks, 0}, 1, unused_bits_}; }
    /// Turns those into system time. The batch was polled by `now`, and has a packet.
    void stamp(std::span<Record> batch, std::int64_t now, bool is_queue_empty);

private:
    double nanoseconds_per_tick_;
    int unused_bits_;
    /// The last packet, with the time that it was given. That is 0 before the first.
    ClockSample last_;
    /// How much later than that time it can have arrived, at most.
    double error_ = 0;
    /// Polls in a row that emptied the queue, and still were far later than their packets.
    int late_polls_ = 0;
};

}  // namespace rdmascope::capture::verbs
