#pragma once

#include "dissector/cli/io/output.hpp"
#include "dissector/cli/report/diagnosis.hpp"

namespace rdmascope::cli {

/// Writes the file as pcapng, with flags and findings as packet comments and the verdict as file comments.
/// Returns the number of packets that have one of our comments.
std::uint64_t write_annotated(const InputFile& file, const Options& options, const Diagnosis& diagnosis,
                              Output& out);

}  // namespace rdmascope::cli
