// Which ports a capture can use, and what the user must know of them.
#pragma once

#include "extcap/options.hpp"
#include "extcap/session/front_end.hpp"
#include "extcap/target.hpp"

namespace rdmascope::extcap {

/// Without -i, the host's only port. Throws if one of them cannot be captured.
std::vector<Target> choose_targets(const Options& options, FrontEnd& front_end);

/// For -D.
void print_ports();

}  // namespace rdmascope::extcap
