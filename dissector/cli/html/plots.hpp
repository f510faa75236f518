// Chooses the connections worth plotting, and gathers their timelines.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "dissector/cli/html/command_samples.hpp"
#include "dissector/cli/html/journal.hpp"
#include "dissector/cli/html/timeline.hpp"
#include "dissector/cli/report/diagnosis.hpp"

namespace rdmascope::cli {

/// One PSN space: the requests of one end, and the answers to them. It points into the Diagnosis.
struct Plot {
    const analysis::Connection* connection;
    const analysis::End* requester;
    const analysis::End* responder;
    std::vector<const analysis::Finding*> findings;
    Timeline timeline;
};

struct Plots {
    /// Worst first.
    std::vector<Plot> plots;
    /// Troubled connections for which there was no room.
    std::size_t left_out = 0;
};

/// diagnose(), which also fills the journal and the samples.
Diagnosis diagnose_for_plots(std::span<const InputFile> files, const Options& options, Journal& journal,
                             CommandSamples& commands);

/// Reads the capture a second time only if there was no room for the journal.
Plots gather_plots(std::span<const InputFile> files, const Options& options, const Diagnosis& diagnosis,
                   Journal& journal);

/// What plot.js draws: JSON that holds only numbers.
std::string plot_data(const Plot& plot, const CaptureSummary& capture);

}  // namespace rdmascope::cli
