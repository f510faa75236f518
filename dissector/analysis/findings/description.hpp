// Joins a flow and its peer into one connection of the report.
#pragma once

#include "dissector/analysis/connections/flow.hpp"

namespace rdmascope::analysis {

/// Whether the flow is its connection's first: the one that sent the first request, or else the first packet.
bool leads(const Flow& flow);

/// For a flow that leads().
Connection describe(const Flow& flow, std::uint32_t stream, Nanoseconds end_of_capture);

}  // namespace rdmascope::analysis
