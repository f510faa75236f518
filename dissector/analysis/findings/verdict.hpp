// Puts findings in order, and tells a cause that connections share once.
#pragma once

#include "dissector/analysis/findings/case.hpp"

namespace rdmascope::analysis {

/// Errors, then warnings, then notes; within each, the costliest first.
void rank(std::vector<Draft>& drafts);

/// For drafts that are ranked. So is the result.
std::vector<Draft> merge_shared(const std::vector<Draft>& drafts);

/// Each cause, followed by its effects.
std::vector<Finding> flatten(std::vector<Draft> drafts);

}  // namespace rdmascope::analysis
