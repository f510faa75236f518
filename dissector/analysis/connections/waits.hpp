// Connections on which nothing happens, although something should.
#pragma once

#include "dissector/analysis/connections/flow.hpp"

namespace rdmascope::analysis {

/// For a flow that closes: its requests that were never answered or resent, and a reply that it still waits
/// for. The capture shows that nothing more came up to `watched_until`.
void tell_open_waits(const Flow& flow, CloseReason reason, Nanoseconds watched_until, Events& events);

}  // namespace rdmascope::analysis
