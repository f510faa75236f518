// From the files of one capture to the frames that the engine takes.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "capture/format/reader.hpp"
#include "dissector/analysis/engine.hpp"
#include "dissector/cli/io/capture_summary.hpp"
#include "dissector/cli/io/inputs.hpp"
#include "dissector/cli/io/progress.hpp"
#include "dissector/records/frame_maker.hpp"

namespace rdmascope::cli {

class FrameReader {
public:
    /// `files` and `parser` must outlast it. `label` names the work on the progress bar.
    FrameReader(std::span<const InputFile> files, const wire::Parser& parser, std::string label);

    /// Reads the next batch; false at the end. Errors name the file.
    bool next();
    /// Gives all frames to the engine, in the fastest way, instead.
    void feed(analysis::Engine& engine);
    /// The batch's RDMA and pause frames, numbered through all files. There may be none.
    std::span<const analysis::Frame> frames() const { return {frames_.data(), frame_count_}; }
    /// The batch as its file has it.
    const capture::Batch& batch() const { return batch_; }
    /// The reader of the batch's file.
    const capture::Reader& file() const;
    /// Whole once next() has returned false.
    const CaptureSummary& summary() const { return summary_; }

private:
    bool next_batch();
    bool read_batch();
    void open_next_file();
    void close_file(const capture::Reader& reader);
    void count_batch();
    void parse_batch();
    void skim_batch(analysis::Skimmer& skimmer);
    analysis::FrameNumber first_number() const;
    bool is_for_engine(const capture::Record& record, const wire::Packet& packet);
    void note_skipped(const capture::Record& record, wire::Content content);

    std::span<const InputFile> files_;
    const wire::Parser& parser_;
    records::FrameMaker maker_;
    ProgressBar progress_;
    std::optional<capture::Reader> reader_;
    capture::Batch batch_;
    std::vector<analysis::Frame> frames_;
    std::size_t frame_count_ = 0;
    /// Those of the files that have been closed.
    std::vector<capture::FileInterface> interfaces_;
    std::uint64_t closed_bytes_ = 0;
    CaptureSummary summary_;
};

}  // namespace rdmascope::cli
