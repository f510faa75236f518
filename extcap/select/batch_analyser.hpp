// Runs the analysis over a feed's records, a batch at a time.
#pragma once

#include <array>
#include <span>
#include <utility>

#include "capture/pipeline/feed.hpp"
#include "dissector/records/frame_maker.hpp"

namespace rdmascope::extcap {

class BatchAnalyser {
public:
    BatchAnalyser(const capture::Feed& feed, const wire::Parser& parser, analysis::Options options = {})
        : feed_(feed), parser_(parser), engine_(std::move(options)) {}

    /// Calls visit(record, frame, result) for each record, in order.
    template <typename Visit>
    void for_each(std::span<const capture::Record> records, Visit&& visit) {
        while (!records.empty()) {
            const std::size_t count = std::min(records.size(), batch_size);
            analyse(records.first(count));
            for (std::size_t i = 0; i < count; ++i) visit(records[i], frames_[i], results_[i]);
            records = records.subspan(count);
        }
    }

    /// The same, but faster: it may call plain(record) instead, for a packet with no flag and no event.
    /// An analyser is used in one of the two ways only.
    template <typename Plain, typename Visit>
    void skim(std::span<const capture::Record> records, Plain&& plain, Visit&& visit) {
        if (!skimmer_.suits()) return for_each(records, visit);
        learn_links();
        const analysis::FrameNumber first = frame_count_ + 1;
        frame_count_ += records.size();
        maker_.skim(skimmer_, records, first, plain, visit);
    }

    /// Time has passed with no packet.
    void advance(analysis::Nanoseconds now) { skimmer_.advance(now); }
    /// For a record that has been visited.
    bool has_bth(const capture::Record& record) const;
    /// Includes the whole of a batch that is being visited.
    analysis::FrameNumber frame_count() const { return frame_count_; }
    const analysis::Engine& engine() const { return engine_; }

private:
    /// Frames and results of this many stay in the first-level cache.
    static constexpr std::size_t batch_size = 64;

    void learn_links();
    void analyse(std::span<const capture::Record> records);

    const capture::Feed& feed_;
    wire::Parser parser_;
    analysis::Engine engine_;
    analysis::Skimmer skimmer_{engine_, parser_};
    records::FrameMaker maker_{parser_};
    analysis::FrameNumber frame_count_ = 0;
    std::array<analysis::Frame, batch_size> frames_;
    std::array<analysis::Result, batch_size> results_;
};

}  // namespace rdmascope::extcap
