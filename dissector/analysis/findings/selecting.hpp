// Whether a selection asks for something.
#pragma once

#include "dissector/analysis/selection.hpp"
#include "dissector/analysis/summaries/summary.hpp"

namespace rdmascope::analysis {

bool is_selected(const ConnectionSummary& connection, const Selection& selection);
/// For what passes between two parties without being a listed connection.
bool is_selected(const Party& one, const Party& other, const Selection& selection);

}  // namespace rdmascope::analysis
