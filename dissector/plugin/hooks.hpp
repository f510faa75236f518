// The ways in: wrappers around Wireshark's dissectors for UDP, RoCE, InfiniBand and MAC control.
#pragma once

namespace rdmascope::plugin {

/// Once, after the built-in protocols are registered.
void register_hooks();
/// For each capture and redissection, since preferences and Decode As rewrite the dissector tables.
void install_hooks();

}  // namespace rdmascope::plugin
