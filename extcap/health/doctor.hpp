// --doctor: what stands in the way of a lossless capture, and the command that mends it.
#pragma once

#include "extcap/options.hpp"

namespace rdmascope::extcap::health {

/// Judges the capture that the other options describe, or without -i one on any port.
/// Returns the exit status: exit_failed if that capture could not run.
int run_doctor(const Options& options);

}  // namespace rdmascope::extcap::health
