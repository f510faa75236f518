// Wireshark's InfiniBand dissector, without its false alarms and with the opcodes that it lacks.
#pragma once

#include "dissector/plugin/visit.hpp"

namespace rdmascope::plugin {

/// Looks up the built-in fields and heuristics that are used here. Once, at handoff.
void find_builtin_parts();

/// Calls the built-in dissector and then, whatever happens, `after`. Throws what the built-in throws, unless
/// the packet is known to be sound.
void call_builtin(dissector_handle_t builtin, const Visit& visit, void* data, void (*after)(const Visit&));

/// Whether the packet has extension headers that the built-in does not show: XRC, FLUSH, ATOMIC WRITE.
bool lacks_headers(const Visit& visit);

/// Adds those headers under the built-in's own field names, so that one filter serves all transports.
void add_missing_headers(const Visit& visit, proto_tree* tree);

}  // namespace rdmascope::plugin
