// Which of the packets that pass the capture point are in the capture.
#pragma once

#include <vector>

#include "dissector/analysis/flags.hpp"
#include "tests/model/network.hpp"

namespace rdmascope::model {

/// What happened to a packet that reached the capture point.
enum class Capture : std::uint8_t { kept, missed, outside };

struct Labelled {
    /// When it passed, before the capture's clock rounds it.
    Nanoseconds time = 0;
    std::size_t serial = 0;
    Capture capture = Capture::kept;
    /// True of the frame, whether or not the packets can show it.
    analysis::Flags due;
    /// Neither right nor wrong: the flag's definition does not speak of the case.
    analysis::Flags excused;
};

/// In the order in which they passed, and with no flags yet.
std::vector<Labelled> capture(const Scenario& scenario, const History& history);

}  // namespace rdmascope::model
