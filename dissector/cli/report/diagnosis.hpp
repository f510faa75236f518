// One pass of the engine over a capture, and what every form of the report is made from.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "dissector/analysis/reading.hpp"
#include "dissector/analysis/report.hpp"
#include "dissector/cli/io/frame_reader.hpp"
#include "dissector/cli/options.hpp"

namespace rdmascope::cli {

class EnginePass;

struct Diagnosis {
    CaptureSummary capture;
    analysis::Report report;
    analysis::Reading reading;
    /// In the files. The report's count includes those that a recorder left out.
    std::uint64_t rdma_packets = 0;
    /// Set by --since and --until.
    std::optional<analysis::Interval> period;
    /// The files are the captures of a job's hosts.
    bool is_job = false;
    /// They quote file names, and so may hold any bytes.
    std::vector<std::string> warnings;
};

/// The first half of diagnose(). It fills all of `diagnosis` but the report.
analysis::Summary summarise(std::span<const InputFile> files, const Options& options, Diagnosis& diagnosis,
                            const std::function<void(EnginePass&)>& run = {});
/// The second half.
void conclude(analysis::Summary summary, const Options& options, Diagnosis& diagnosis);

/// Throws if the capture cannot be analysed. `run`, if given, takes the pass to its end and sees the frames
/// on the way.
Diagnosis diagnose(std::span<const InputFile> files, const Options& options,
                   const std::function<void(EnginePass&)>& run = {});

/// Called for each batch, with one result for each frame.
using BatchVisitor = std::function<void(const FrameReader& reader, std::span<const analysis::Frame> frames,
                                        std::span<const analysis::Result> results)>;

/// Runs the engine again, for output that needs both hindsight and each frame's result. Flows get the same
/// numbers.
void revisit(std::span<const InputFile> files, const Options& options, std::string label,
             const BatchVisitor& visit);

}  // namespace rdmascope::cli
