// Puts the summaries that a flight recorder stored in place of the command's own.
#pragma once

#include "dissector/cli/report/diagnosis.hpp"

namespace rdmascope::cli {

/// `own` is the summary of the packets in the files. Returns that of all the traffic if the files have one,
/// and else `own`. Reads Diagnosis::capture, and adds to its reading and warnings.
analysis::Summary summary_of_whole(analysis::Summary own, std::span<const InputFile> files,
                                   const Options& options, Diagnosis& diagnosis);

}  // namespace rdmascope::cli
