// Puts findings in order, and tells a cause that connections share once.
#pragma once

#include "dissector/analysis/findings/finding.hpp"

namespace rdmascope::analysis {

/// Errors, then warnings, then notes; within each, the costliest first.
void rank(std::vector<Conclusion>& conclusions);

/// For conclusions that are ranked. So is the result.
std::vector<Conclusion> merge_shared(const std::vector<Conclusion>& conclusions);

}  // namespace rdmascope::analysis
