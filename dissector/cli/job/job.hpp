// rdmascope job, and rdmascope summary, which makes its input on each host.
#pragma once

#include "dissector/cli/io/output.hpp"
#include "dissector/cli/report/diagnosis.hpp"

namespace rdmascope::cli {

/// Each file is one capture point: a capture, a recording or a summary.
Diagnosis diagnose_job(std::span<const InputFile> files, const Options& options);

/// Writes a pcapng file that has the capture's summary, as a recording does, and no packet. Returns the
/// warnings.
std::vector<std::string> write_summary(std::span<const InputFile> files, const Options& options, Output& out);

/// Whether write_summary() made this file, so that a newer summary may take its place.
bool is_summary_file(const std::filesystem::path& path);

}  // namespace rdmascope::cli
