#pragma once

#include <string>
#include <string_view>

namespace rdmascope::analysis {

/// Valid UTF-8 on one line. Other bytes, control codes and marks that reorder text are shown as \xNN.
std::string printable(std::string_view text);

}  // namespace rdmascope::analysis
