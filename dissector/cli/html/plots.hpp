// Chooses the connections worth plotting, and gathers their timelines.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "dissector/cli/html/command_samples.hpp"
#include "dissector/cli/html/journal.hpp"
#include "dissector/cli/html/timeline.hpp"
#include "dissector/cli/html/wait_log.hpp"
#include "dissector/cli/report/diagnosis.hpp"

namespace rdmascope::cli {

/// One PSN space: the requests of one end, and the answers to them. It points into the Diagnosis.
struct Plot {
    const analysis::Connection* connection;
    const analysis::End* requester;
    const analysis::End* responder;
    /// Those about this requester.
    std::vector<const analysis::Finding*> findings;
    Timeline timeline;
};

struct ConnectionFindings {
    const analysis::Connection* connection;
    std::vector<const analysis::Finding*> findings;
};

struct Plots {
    /// Worst first.
    std::vector<Plot> plots;
    /// Troubled connections for which there was no room, or no packet to draw.
    std::vector<ConnectionFindings> left_out;
};

/// What the analysis writes down for the page, as it goes.
struct PlotNotes {
    Journal journal;
    CommandSamples commands;
    WaitLog waits;
};

/// diagnose(), which also fills the notes.
Diagnosis diagnose_for_plots(std::span<const InputFile> files, const Options& options, PlotNotes& notes);

/// Reads the capture a second time only if there was no room for the journal.
Plots gather_plots(std::span<const InputFile> files, const Options& options, const Diagnosis& diagnosis,
                   Journal& journal);

/// For a job, which has no packets to draw.
Plots without_plots(const analysis::Report& report);

/// What plot.js draws: JSON that holds only numbers and our own names.
std::string plot_data(const Plot& plot, const WaitLog& log, const CaptureSummary& capture);
std::string pause_data(const WaitLog& log, const CaptureSummary& capture);
}  // namespace rdmascope::cli
