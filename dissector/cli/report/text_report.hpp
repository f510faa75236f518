#pragma once

#include <cstddef>

#include "dissector/cli/io/output.hpp"
#include "dissector/cli/report/diagnosis.hpp"

namespace rdmascope::cli {

struct TextStyle {
    /// The most causes, and the most rows of a table.
    std::size_t top = 0;
    bool has_colour = false;
};

/// The verdict, the capture and the connections.
void write_text(const Diagnosis& diagnosis, TextStyle style, Output& out);

}  // namespace rdmascope::cli
