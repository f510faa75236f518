#pragma once

#include "dissector/cli/io/output.hpp"
#include "dissector/cli/report/diagnosis.hpp"

namespace rdmascope::cli {

/// One object, with a line for each connection and finding.
void write_json(const Diagnosis& diagnosis, Output& out);

}  // namespace rdmascope::cli
