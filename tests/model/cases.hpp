// Runs that are arranged to show one thing that chance alone would not bring about.
#pragma once

#include "tests/model/scenario.hpp"

namespace rdmascope::model {

/// Most seeds give an ordinary run, and the rest one of the cases. The case's name is the first trait.
Scenario make_scenario(std::uint64_t seed);

}  // namespace rdmascope::model
