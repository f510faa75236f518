// --anonymize: the stage before the file, and the filter for all else that goes into it.
#pragma once

#include <fstream>

#include "capture/output/capture_writer.hpp"
#include "extcap/anonymize/frame_scrubber.hpp"
#include "extcap/anonymize/options.hpp"

namespace rdmascope::extcap {

/// It is used on the thread that calls the writer.
class Anonymizer final : public capture::Sink {
public:
    /// Throws std::runtime_error if the key or the map cannot be used.
    Anonymizer(const AnonymizeOptions& options, const capture::Feed& feed, const wire::Parser& parser);

    /// Makes the writer take its comments and notes through this.
    void guard(capture::WriterOptions& writer);
    capture::Summariser guard(capture::Summariser summariser);
    void pass_to(Sink& writer) { next_ = &writer; }

    void write(std::span<const capture::Record> records) override;
    void idle(std::int64_t time) override { next_->idle(time); }
    void finish() override { next_->finish(); }
    bool satisfied() const override { return next_->satisfied(); }

    /// After the writer has closed. Returns what went wrong with the map, or nothing.
    std::string close();
    std::uint64_t comments_left_out() const { return comments_left_out_; }

private:
    std::optional<std::string> filter(std::string_view comment);
    void filter(std::vector<std::string>& comments);
    capture::format::Buffer safe_options(std::span<const std::uint8_t> options);

    const capture::Feed& feed_;
    Sink* next_ = nullptr;
    std::string map_path_;
    std::ofstream map_;
    Pseudonyms pseudonyms_;
    FrameScrubber scrubber_;
    std::uint64_t comments_left_out_ = 0;

    /// For one call of write().
    std::vector<capture::Record> records_;
    std::vector<capture::format::Buffer> bytes_;
};

}  // namespace rdmascope::extcap
