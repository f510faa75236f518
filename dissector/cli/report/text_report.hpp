#pragma once

#include <cstddef>

#include "dissector/cli/io/output.hpp"
#include "dissector/cli/report/diagnosis.hpp"

namespace rdmascope::cli {

/// The verdict, the capture and the connections, with at most `top` causes and `top` connections.
void write_text(const Diagnosis& diagnosis, std::size_t top, Output& out);

}  // namespace rdmascope::cli
