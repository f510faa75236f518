// The sentences about a capture as a whole, for the command and the plugin.
#pragma once

#include "dissector/analysis/reading.hpp"
#include "dissector/analysis/report.hpp"

namespace rdmascope::analysis {

/// One line, by Report::outcome.
std::string headline(const Report& report, const Reading& reading);
/// What was not judged, and what to do about it; otherwise empty.
std::string headline_advice(const Report& report, const Reading& reading);
/// The two together, for the first row of the plugin's findings. Empty if the findings say it all.
std::string table_headline(const Report& report, const Reading& reading);

/// "Network loss (warning, proven; cost 12.3 ms)".
std::string finding_title(const Finding& finding);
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
/// `setting` is the name of an option or a preference.
std::string unused_setting_warning(std::string_view setting);
std::string uncovered_pipe_warning();
std::string restarted_numbers_warning();

}  // namespace rdmascope::analysis
