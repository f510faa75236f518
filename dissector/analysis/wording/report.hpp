// The sentences around the findings, for the command and the plugin.
#pragma once

#include "dissector/analysis/reading.hpp"
#include "dissector/analysis/report.hpp"

namespace rdmascope::analysis {

/// "Sender stall".
std::string kind_title(FindingKind kind);
/// "Network loss (warning, proven)".
std::string finding_title(const Finding& finding);
/// From its first event to its last, by the wall clock. Empty if that is unknown.
std::string finding_time(const Finding& finding);
/// Numbered. `separator` stands between them, and before and after each command.
std::string list_steps(const std::vector<CheckStep>& steps, std::string_view separator);
/// How complete the capture is.
std::string coverage(const Report& report, const Reading& reading);
/// That the report comes from the recorder, and what it saw.
std::string recorder_note(const RecorderFacts& recorder);

// Warnings. They begin in lower case and have no full stop.

/// For connections that the report lacks, because of the limit on flows or the size of a summary.
std::vector<std::string> limit_warnings(const Report& report, const Reading& reading,
                                        std::uint32_t max_flows);
std::string bad_summary_warning(const BadSummary& error);
std::string changed_file_warning();
std::string undivided_summary_warning();
/// `setting` is the name of an option or a preference.
std::string unused_setting_warning(std::string_view setting);
std::string several_hosts_warning();
std::string uncovered_pipe_warning();
std::string restarted_numbers_warning();

}  // namespace rdmascope::analysis
