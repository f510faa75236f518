// Puts the stamps of switches' mirror headers on the capture's clock.
#pragma once

#include <cstdint>
#include <map>

#include "dissector/wire/packet.hpp"

namespace rdmascope::wire {

/// A mirrored frame waits in queues on its way to the capture host, so the switch's stamp is the better one.
/// But it may wrap, count from the switch's start, or be in TAI. So the first frame keeps its capture time,
/// and the stamps give the time since then.
class SwitchClock {
public:
    /// In nanoseconds since 1970, like `capture_time`. For each stamped frame, in order.
    std::int64_t time_of(const SwitchStamp& stamp, std::int64_t capture_time);
    /// Whether any time has come from a switch.
    bool is_in_use() const { return is_in_use_; }

private:
    /// The latest frame of one switch.
    struct Reading {
        std::int64_t stamp = 0;
        std::int64_t capture_time = 0;
        std::int64_t time = 0;
        /// Some switches fill the field with a constant.
        bool has_moved = false;
    };

    std::map<std::uint64_t, Reading> clocks_;
    bool is_in_use_ = false;
};

}  // namespace rdmascope::wire
