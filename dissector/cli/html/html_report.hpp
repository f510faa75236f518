#pragma once

#include "dissector/cli/html/plots.hpp"
#include "dissector/cli/io/output.hpp"

namespace rdmascope::cli {

/// One self-contained page of less than 5 MB. Only sorting and the plots need scripts.
void write_html(const Diagnosis& diagnosis, const Plots& plots, const PlotNotes& notes, Output& out);

}  // namespace rdmascope::cli
