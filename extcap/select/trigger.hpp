// What --trigger, --before and --after ask for.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "dissector/analysis/flags.hpp"

namespace rdmascope::extcap {

class FaultBoard;

/// One side of a window.
struct Extent {
    enum class Unit : std::uint8_t { packets, nanoseconds };

    std::int64_t amount = 0;
    Unit unit = Unit::packets;
};

/// "10000", or a time: "500us", "20ms", "1.5s". Throws std::invalid_argument.
Extent parse_extent(std::string_view text);

struct TriggerOptions {
    /// Whether the flight recorder is on. It then always obeys SIGUSR1.
    bool enabled = false;
    /// Whatever would become a warning or an error.
    bool faults = false;
    analysis::Flags flags;
    /// Adapter counters, by their names in sysfs.
    std::vector<std::string> counters;
    Extent before{10'000};
    Extent after{1'000};
    /// The capture ends with the window of this trigger; 0 is no limit.
    std::uint64_t limit = 0;
    /// See analysis::Options.
    bool is_endless = false;
    /// If it is set, the analysis posts each fault there, trigger or not. It outlasts the capture.
    FaultBoard* board = nullptr;

    /// "fault", a flag, "nak", "rnr", "counter:NAME" or "signal". Throws std::invalid_argument.
    void add(std::string_view typed);
};

}  // namespace rdmascope::extcap
