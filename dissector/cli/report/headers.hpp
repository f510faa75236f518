// The table of what each host sends with.
#pragma once

#include "dissector/analysis/report.hpp"
#include "dissector/cli/report/table.hpp"

namespace rdmascope::cli {

/// One row for each host and set of headers, in the order of the connections. At most `rows`.
Table header_table(const analysis::Report& report, std::size_t rows);

}  // namespace rdmascope::cli
