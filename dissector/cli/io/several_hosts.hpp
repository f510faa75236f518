// Tells the captures of several hosts from the rotated files of one.
#pragma once

#include "dissector/cli/io/capture_summary.hpp"
#include "dissector/cli/io/inputs.hpp"
#include "dissector/wire/parser.hpp"

namespace rdmascope::cli {

/// `capture` is what reading all of `files` has shown.
bool are_of_several_hosts(std::span<const InputFile> files, const CaptureSummary& capture,
                          const wire::Parser& parser);

}  // namespace rdmascope::cli
