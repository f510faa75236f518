// What `ethtool -S` shows. Only there does an adapter count what its port discards, and pause frames.
#pragma once

#include <string>

#include "capture/format/counters.hpp"

namespace rdmascope::capture::netdev {

/// Empty if there is no such interface, or its driver has none. Needs no privileges. On an adapter it takes
/// milliseconds, because it asks the firmware.
format::Counters read_driver_counters(const std::string& name);

}  // namespace rdmascope::capture::netdev
