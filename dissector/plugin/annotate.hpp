// Shows a frame's analysis: fields, expert items and the Info column.
#pragma once

#include "dissector/plugin/visit.hpp"

namespace rdmascope::plugin {

/// On every visit, with or without a tree.
void annotate(const Visit& visit);

}  // namespace rdmascope::plugin
