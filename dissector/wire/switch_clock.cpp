#include "dissector/wire/switch_clock.hpp"

#include <algorithm>
#include <cstdlib>

namespace rdmascope::wire {

std::int64_t SwitchClock::time_of(const SwitchStamp& stamp, std::int64_t capture_time) {
    constexpr std::size_t most_switches = 1024;
    constexpr std::int64_t second = SwitchStamp::second, latest = (std::int64_t{1} << 62) - 1;
    // A clock that jumps further than this has been set.
    constexpr std::int64_t longest_step_back = second, longest_lead = 60 * second;

    capture_time = std::clamp<std::int64_t>(capture_time, 0, latest);
    // A multiple of the unit, so that the analysis sees how coarse the clock is.
    const Reading start{stamp.time, capture_time, capture_time - capture_time % stamp.unit};
    if (clocks_.size() >= most_switches && !clocks_.contains(stamp.clock)) return capture_time;
    Reading& last = clocks_.try_emplace(stamp.clock, start).first->second;

    // The capture's clock says how often the stamp has wrapped.
    const std::int64_t expected = capture_time - last.capture_time;
    std::int64_t lead = (stamp.time - last.stamp - expected) % stamp.period;
    if (std::abs(lead) > stamp.period / 2) lead -= lead > 0 ? stamp.period : -stamp.period;
    const bool has_moved = last.has_moved || stamp.time != last.stamp;
    if (!has_moved || std::abs(lead) > longest_lead || expected + lead < -longest_step_back) {
        last = start;
    } else {
        const std::int64_t step = std::clamp(expected + lead, -last.time, latest - last.time);
        last = {stamp.time, capture_time, last.time + step, true};
        is_in_use_ = true;
    }
    return last.time;
}

}  // namespace rdmascope::wire
