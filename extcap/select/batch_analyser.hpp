// Runs the analysis over a feed's records, a batch at a time.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "capture/pipeline/feed.hpp"
#include "dissector/analysis/skimmer.hpp"

namespace rdmascope::extcap {

class BatchAnalyser {
public:
    BatchAnalyser(const capture::Feed& feed, const wire::Parser& parser) : feed_(feed), parser_(parser) {}

    /// Calls visit(record, packet, result) for each record, in order.
    template <typename Visit>
    void for_each(std::span<const capture::Record> records, Visit&& visit) {
        while (!records.empty()) {
            const std::size_t count = std::min(records.size(), batch_size);
            analyse(records.first(count));
            for (std::size_t i = 0; i < count; ++i) visit(records[i], frames_[i].packet, results_[i]);
            records = records.subspan(count);
        }
    }

    /// Calls visit(record, flags), and is faster. An analyser is used in one of the two ways only.
    template <typename Visit>
    void for_each_flags(std::span<const capture::Record> records, Visit&& visit) {
        if (!skimmer_.suits()) {
            return for_each(records, [&](const capture::Record& record, const wire::Packet&,
                                         const analysis::Result& result) { visit(record, result.flags); });
        }
        learn_link_types();
        for (const capture::Record& record : records) {
            const bool plain =
                link_types_[record.interface_id] == wire::LinkType::ethernet && record.options.empty();
            if (plain && skimmer_.take(record.data, frame_count_ + 1, record.time)) [[likely]] {
                ++frame_count_;
                visit(record, analysis::Flags{});
            } else {
                visit(record, skimmer_.analyse(parse(record, frames_[0])));
            }
        }
    }

    /// For a record that has been visited.
    bool has_bth(const capture::Record& record) const;
    const analysis::Engine& engine() const { return engine_; }

private:
    /// Frames and results of this many stay in the first-level cache.
    static constexpr std::size_t batch_size = 64;

    void learn_link_types();
    const analysis::Frame& parse(const capture::Record& record, analysis::Frame& frame);
    void analyse(std::span<const capture::Record> records);

    const capture::Feed& feed_;
    wire::Parser parser_;
    analysis::Engine engine_;
    analysis::Skimmer skimmer_{engine_, parser_};
    std::vector<wire::LinkType> link_types_;
    analysis::FrameNumber frame_count_ = 0;
    std::array<analysis::Frame, batch_size> frames_;
    std::array<analysis::Result, batch_size> results_;
};

}  // namespace rdmascope::extcap
