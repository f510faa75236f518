// The connection that an error line of NCCL, UCX or the kernel speaks of.
#pragma once

#include <string_view>

#include "dissector/analysis/selection.hpp"

namespace rdmascope::arguments {

/// Adds the line's QP numbers and addresses to the selection. False if it has none.
bool select_by_log(std::string_view line, analysis::Selection& selection);

}  // namespace rdmascope::arguments
