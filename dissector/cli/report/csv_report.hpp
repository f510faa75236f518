#pragma once

#include "dissector/analysis/report.hpp"
#include "dissector/cli/io/output.hpp"

namespace rdmascope::cli {

/// A line of titles, and one for each connection, worst first. An unknown value is empty.
void write_csv(const analysis::Report& report, Output& out);

}  // namespace rdmascope::cli
