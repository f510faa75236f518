// The tables about slowness that the text and HTML reports share. Each has at most `rows` rows.
#pragma once

#include "dissector/cli/report/sections.hpp"

namespace rdmascope::cli {

/// Those whose time could be split, the most packets first.
std::vector<const analysis::Connection*> busiest_connections(const analysis::Report& report,
                                                             std::size_t rows);
Table time_table(std::span<const analysis::Connection* const> connections);
/// What limits the first few of them. Connections with the same words are told once.
std::vector<Fact> limit_facts(std::span<const analysis::Connection* const> connections,
                              const analysis::Report& report);

Table storage_table(const analysis::Report& report, std::size_t rows);
Table slow_command_table(const Diagnosis& diagnosis, std::size_t rows);
/// Whether the table of hosts says more than that of the connections.
bool shows_hosts(const Diagnosis& diagnosis);
Table host_table(const analysis::Report& report, std::size_t rows);

}  // namespace rdmascope::cli
