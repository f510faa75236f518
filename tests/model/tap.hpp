// Which of the packets that pass the capture point are in the capture.
#pragma once

#include <vector>

#include "dissector/analysis/flags.hpp"
#include "tests/model/network.hpp"

namespace rdmascope::model {

/// What happened to a packet that reached the capture point.
enum class Capture : std::uint8_t { kept, missed, outside };

struct Labelled {
    /// When it passed, and after stamp() what the capture says, before its clock rounds it.
    Nanoseconds time = 0;
    std::size_t serial = 0;
    Capture capture = Capture::kept;
    /// True of the frame, whether or not the packets can show it.
    analysis::Flags due;
    /// Neither right nor wrong: the flag's definition does not speak of the case.
    analysis::Flags excused;
    /// True, but the packets cannot show it: to say it is right, and silence is no mistake. Overrides `due`.
    analysis::Flags hidden;

    bool allows(analysis::Flag flag) const { return due.has(flag) || excused.has(flag) || hidden.has(flag); }
};

/// In the order in which they passed, and with no flags yet.
std::vector<Labelled> capture(const Scenario& scenario, const History& history);
/// Makes the times as late as the tap stamps them, and puts the frames in that order. They keep their flags.
void stamp(const Tap& tap, const History& history, std::vector<Labelled>& frames);

}  // namespace rdmascope::model
