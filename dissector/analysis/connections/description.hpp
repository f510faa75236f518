// Joins a flow and its peer into the summary of one connection.
#pragma once

#include "dissector/analysis/connections/flow_table.hpp"

namespace rdmascope::analysis {

/// Whether the flow is its connection's first: the one that sent the first request, or else the first packet.
bool leads(const Flow& flow);

/// For a flow that leads(). It has the events so far, and none that closing would add.
ConnectionSummary describe(const Flow& flow, std::uint32_t stream, PausedTime paused);

/// In the order of their addresses.
std::vector<HostTurns> list_turns(const FlowTable& table, Nanoseconds now);

}  // namespace rdmascope::analysis
