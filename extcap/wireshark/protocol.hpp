// The answers to Wireshark's questions, and the capture that it starts (extcap(4)).
#pragma once

#include "extcap/options.hpp"

namespace rdmascope::extcap {

void print_extcap_interfaces();
void print_extcap_dlts(const Options& options);
/// The interface's dialog.
void print_extcap_config(const Options& options);
/// Prints nothing if it compiles, else one line.
void check_extcap_filter(const Options& options);
/// Returns the exit status.
int capture_for_wireshark(const Options& options);

}  // namespace rdmascope::extcap
