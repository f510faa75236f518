// What is true of a run, and the packets at the capture point cannot show.
#pragma once

#include "tests/model/truth.hpp"

namespace rdmascope::model {

/// Sets `hidden` and `mistakable` in a truth whose frames are in their true order. It looks at the simulation
/// alone, and never at what the engine said.
void hide(const Scenario& scenario, const History& history, Truth& truth);

}  // namespace rdmascope::model
