// From the files of one capture to the frames that the engine takes.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dissector/cli/io/capture_summary.hpp"
#include "dissector/cli/io/file_reader.hpp"
#include "dissector/cli/io/inputs.hpp"
#include "dissector/cli/io/progress.hpp"
#include "dissector/records/frame_maker.hpp"

namespace rdmascope::cli {

class FrameReader {
public:
    /// `files` and `parser` must outlast it. `label` names the work on the progress bar.
    FrameReader(std::span<const InputFile> files, const wire::Parser& parser, unsigned threads,
                std::string label);

    /// Reads the next batch; false at the end. Errors name the file. Then call parse() or skim(), once.
    bool next();
    /// Returns the batch's frames, numbered through all files. There may be none.
    std::span<const analysis::Frame> parse();
    /// Calls take(record, number, is_icrc_good) for each record that needs only its bytes to be understood,
    /// and other(frame) for each frame that is not taken.
    template <class Take, class Other>
    void skim(Take&& take, Other&& other);

    /// The batch as its file has it.
    const capture::Batch& batch() const { return *batch_; }
    wire::LinkType link_type(const capture::Record& record) const { return maker_.link_type(record); }
    /// The reader of the batch's file. See FileReader::reader().
    const capture::Reader& file() const;
    /// Whole once next() has returned false.
    const CaptureSummary& summary() const { return summary_; }

private:
    bool read_batch();
    void open_next_file();
    void close_file(const capture::Reader& reader);
    void count_batch();
    analysis::FrameNumber first_number() const {
        return summary_.files.back().frames_before + batch_->first_frame;
    }
    void make_frame(const capture::Record& record, analysis::Frame& frame);
    void note_skipped(const capture::Record& record, wire::Content content);

    std::span<const InputFile> files_;
    const wire::Parser& parser_;
    /// For the records whose ICRCs other threads have checked.
    wire::Parser parser_without_icrc_;
    unsigned threads_;
    records::FrameMaker maker_;
    ProgressBar progress_;
    std::optional<FileReader> file_;
    const capture::Batch* batch_ = nullptr;
    std::span<const wire::Icrc> icrcs_;
    std::vector<analysis::Frame> frames_;
    /// Those of the files that have been closed.
    std::vector<capture::FileInterface> interfaces_;
    std::uint64_t closed_bytes_ = 0;
    CaptureSummary summary_;
};

template <class Take, class Other>
void FrameReader::skim(Take&& take, Other&& other) {
    const Prefetcher prefetch = file_->prefetcher(*batch_);
    analysis::FrameNumber number = first_number();
    bool was_simple = maker_.is_simple();
    static constexpr std::array<wire::Icrc, capture::max_batch_records> unchecked{};
    const wire::Icrc* icrc = icrcs_.empty() ? unchecked.data() : icrcs_.data();
    for (const capture::Record& record : batch_->records) {
        prefetch(record);
        if (wire::rarely(!maker_.may_skim(record, was_simple) ||
                         !take(record, number, *icrc == wire::Icrc::good))) {
            make_frame(record, frames_.front());
            other(frames_.front());
            was_simple = maker_.is_simple();
        }
        ++number;
        ++icrc;
    }
}

}  // namespace rdmascope::cli
