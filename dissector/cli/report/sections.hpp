// The words and tables that the text and HTML reports share. Everything that comes out is printable.
#pragma once

#include <string>
#include <vector>

#include "dissector/analysis/wording/report.hpp"
#include "dissector/cli/report/diagnosis.hpp"
#include "dissector/cli/report/table.hpp"

namespace rdmascope::cli {

/// Causes that are told in full. A person reads no more than a few.
inline constexpr std::size_t causes_in_full = 4;

std::vector<Fact> finding_facts(const analysis::Finding& finding, const CaptureSummary& capture);

/// What was read, and how complete it is.
std::vector<Fact> capture_facts(const Diagnosis& diagnosis);
/// The adapter counters that rose, or whose related flag was seen. No rows if there are none.
Table counter_table(const Diagnosis& diagnosis);
/// The first `rows` connections.
Table connection_table(const analysis::Report& report, std::size_t rows);
/// The known owners of their QPs. No rows if there are none.
Table owner_table(const analysis::Report& report, std::size_t rows);

/// "192.0.2.1 QP 0x2d".
std::string describe(const analysis::Party& end);
/// The line under a table that shows only `top` of `count` rows; otherwise empty.
std::string more_rows(std::size_t count, std::size_t top);
/// "12,345".
std::string grouped(std::uint64_t number);

Cell number_cell(std::uint64_t number);

}  // namespace rdmascope::cli
