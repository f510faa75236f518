// Compares the failing connections with the healthy ones.
#pragma once

#include "dissector/analysis/findings/finding.hpp"

namespace rdmascope::analysis {

/// For an entry of the verdict. `connections` are all of the capture, selected or not.
facts::Contrast find_contrast(const Conclusion& conclusion,
                              const std::vector<ConnectionSummary>& connections);

}  // namespace rdmascope::analysis
