// The source that reads what `ibdump -w -` writes.
#pragma once

#include <memory>

#include "capture/source.hpp"
#include "capture/verbs/devices.hpp"

namespace rdmascope::capture::ibdump {

/// Takes one of the prepared minders. start() runs ibdump. Its drops are unknown.
std::unique_ptr<Source> open_ibdump(const verbs::Port& port);

}  // namespace rdmascope::capture::ibdump
