#pragma once

#include "dissector/analysis/connections/tracker.hpp"

namespace rdmascope::analysis {

/// Joins flows into connections, and draws the conclusions.
Report summarise(const Tracker& tracker, const CaptureFacts& facts, const Selection& selection);

}  // namespace rdmascope::analysis
