#pragma once

#include <span>

#include "dissector/cli/compare/comparison.hpp"
#include "dissector/cli/io/inputs.hpp"
#include "dissector/cli/options.hpp"

namespace rdmascope::cli {

/// Reads each file twice: to align the clocks, then to match every packet.
Comparison compare(std::span<const InputFile, 2> files, const Options& options);

}  // namespace rdmascope::cli
