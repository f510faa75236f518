#include "dissector/cli/report/recording.hpp"

#include <algorithm>

#include "dissector/analysis/wording/report.hpp"

namespace rdmascope::cli {
namespace {

using analysis::FrameNumber;
using analysis::Summary;

struct Recordings {
    analysis::StoredRuns runs;
    /// The frames that each summary closes: those after the first number, up to the second. Ascending.
    std::vector<std::pair<FrameNumber, FrameNumber>> closed;

    bool closes(FrameNumber frame) const {
        const auto at = std::ranges::lower_bound(closed, frame, {}, &decltype(closed)::value_type::second);
        return at != closed.end() && frame > at->first;
    }
    std::uint64_t closed_frames() const {
        std::uint64_t frames = 0;
        for (const auto& [before, last] : closed) frames += last - before;
        return frames;
    }
};

void read_summaries(const FileSummary& file, Recordings& recordings, Diagnosis& diagnosis) {
    for (const capture::FileSummaryParts& found : file.recorder_summaries) {
        try {
            std::optional<analysis::StoredSummary> stored = analysis::unpack_summary(found.parts);
            if (!stored) continue;
            const FrameNumber before = file.frames_before + found.frames_before;
            const bool is_unchanged = found.last_frame - found.frames_before == stored->file_packets;
            if (!is_unchanged)
                diagnosis.warnings.push_back(file.name + ": " + analysis::changed_file_warning());
            recordings.runs.add(std::move(*stored), is_unchanged ? std::optional(before) : std::nullopt);
            if (is_unchanged) recordings.closed.emplace_back(before, file.frames_before + found.last_frame);
        } catch (const analysis::BadSummary& error) {
            diagnosis.warnings.push_back(file.name + ": " + analysis::bad_summary_warning(error));
        }
    }
}

/// Such as the packets in the newest file of a recorder that is still running.
Summary analyse_uncovered(std::span<const InputFile> files, const Options& options,
                          const Recordings& recordings) {
    FrameReader reader(files, options.parser, options.threads, "Analysing the rest");
    analysis::Engine engine(options.engine);
    bool has_skipped = false;
    while (reader.next()) {
        for (analysis::Frame frame : reader.parse()) {
            const bool is_covered = recordings.closes(frame.number) || recordings.runs.covers(frame.time);
            frame.after_omission |= std::exchange(has_skipped, is_covered);
            if (!is_covered) engine.analyse(frame);
        }
    }
    return engine.summary();
}

void warn_of_unused_settings(const Options& options, std::vector<std::string>& warnings) {
    if (options.engine.path_mtu) warnings.push_back(analysis::unused_setting_warning("--mtu"));
    if (options.engine.stall_threshold != analysis::Options{}.stall_threshold)
        warnings.push_back(analysis::unused_setting_warning("--stall-threshold"));
    if (options.engine.slow_command != analysis::Options{}.slow_command)
        warnings.push_back(analysis::unused_setting_warning("--slow-command"));
    if (!options.parser.checks_icrc()) warnings.push_back(analysis::unused_setting_warning("--no-icrc"));
}

}  // namespace

Summary summary_of_whole(Summary own, std::span<const InputFile> files, const Options& options,
                         Diagnosis& diagnosis) {
    Recordings recordings;
    for (const FileSummary& file : diagnosis.capture.files) read_summaries(file, recordings, diagnosis);
    if (recordings.runs.empty()) return own;
    if (options.selection.has_period) {
        diagnosis.warnings.push_back(analysis::undivided_summary_warning());
        return own;
    }

    analysis::RecorderFacts& recorder = diagnosis.reading.recorder.emplace(recordings.runs.facts());
    warn_of_unused_settings(options, diagnosis.warnings);
    if (recordings.closed_frames() >= diagnosis.capture.packets) return recordings.runs.combine(own);
    if (!std::ranges::all_of(files, [](const InputFile& file) { return file.size.has_value(); })) {
        diagnosis.warnings.push_back(analysis::uncovered_pipe_warning());
        recorder.has_unseen_omissions = true;
        return recordings.runs.combine(own);
    }
    return recordings.runs.combine(own, analyse_uncovered(files, options, recordings));
}

}  // namespace rdmascope::cli
