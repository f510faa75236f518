// The growth of one of an adapter's 32-bit counters, from readings of it.
#pragma once

#include <chrono>
#include <cstdint>

namespace rdmascope::capture::verbs {

class CounterTotal {
public:
    using Time = std::chrono::steady_clock::time_point;

    CounterTotal(std::uint64_t first, Time time) : last_(first), last_time_(time) {}

    /// The counter wraps, but it may also fall: the kernel's figure for a port is a sum over counter sets
    /// that come and go. What would take more than a packet a nanosecond is a fall, and adds nothing.
    void update(std::uint64_t reading, Time time) {
        constexpr std::chrono::seconds staleness(1);
        const auto rise = static_cast<std::uint32_t>(reading - last_);
        if (std::chrono::nanoseconds(rise) <= time - last_time_ + staleness) total_ += rise;
        last_ = reading;
        last_time_ = time;
    }

    std::uint64_t total() const { return total_; }

private:
    std::uint64_t last_;
    Time last_time_;
    std::uint64_t total_ = 0;
};

}  // namespace rdmascope::capture::verbs
