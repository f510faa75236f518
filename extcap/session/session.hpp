// One capture from start to summary. The calling thread is the control thread: it reads counters, hears
// signals and reports, while a recording thread moves the packets from the feed to the file.
#pragma once

#include "extcap/options.hpp"
#include "extcap/session/front_end.hpp"

namespace rdmascope::extcap {

/// Writes to `output_fd` instead of options.output, if that is open. Throws if the capture cannot begin;
/// after that, a failure is in the result.
Statistics run_session(const Options& options, FrontEnd& front_end, int output_fd = -1);

}  // namespace rdmascope::extcap
