// Signals, as counts that the control thread looks at.
#pragma once

namespace rdmascope::extcap {

/// Counts SIGUSR1, and turns SIGPIPE and SIGXFSZ into failed writes.
void catch_harmless_signals();
/// Counts SIGINT, SIGTERM and SIGHUP. The third ends the process, in case the output never takes a byte.
void catch_stop_signals();

int stop_signals();
/// Whether SIGUSR1 has come since the last call.
bool take_user_signal();

}  // namespace rdmascope::extcap
