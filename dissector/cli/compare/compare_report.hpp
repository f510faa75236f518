#pragma once

#include <cstddef>

#include "dissector/cli/compare/comparison.hpp"
#include "dissector/cli/io/output.hpp"

namespace rdmascope::cli {

/// With at most `top` rows in each table.
void write_text(const Comparison& comparison, std::size_t top, Output& out);
void write_json(const Comparison& comparison, Output& out);

}  // namespace rdmascope::cli
