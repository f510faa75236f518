// The charts about slowness. They are plain HTML and SVG, with no script, and hold no text from a capture.
#pragma once

#include "dissector/cli/html/command_samples.hpp"
#include "dissector/cli/report/diagnosis.hpp"

namespace rdmascope::cli {

/// One bar for each connection, split by where its time went.
std::string time_bars(std::span<const analysis::Connection* const> connections);
/// Empty if there is no command.
std::string latency_chart(const Diagnosis& diagnosis, const CommandSamples& samples);
/// One lane for each host that was compared with others. Empty if none was.
std::string job_lanes(const Diagnosis& diagnosis);

}  // namespace rdmascope::cli
