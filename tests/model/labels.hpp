// The true flags of each frame.
#pragma once

#include "tests/model/tap.hpp"

namespace rdmascope::model {

/// `frames` are in the order in which they passed the capture point.
void label(const Scenario& scenario, const History& history, std::vector<Labelled>& frames);

}  // namespace rdmascope::model
