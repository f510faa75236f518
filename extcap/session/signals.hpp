// Signals, as counts that the control thread looks at.
#pragma once

#include "extcap/select/bell.hpp"

namespace rdmascope::extcap {

/// Catches SIGUSR1, and turns SIGPIPE and SIGXFSZ into failed writes.
void catch_harmless_signals();
/// Counts SIGINT, SIGTERM and SIGHUP. The third ends the process, in case the output never takes a byte.
void catch_stop_signals();

int stop_signals();
/// SIGUSR1 rings it.
Bell& user_signal();

}  // namespace rdmascope::extcap
