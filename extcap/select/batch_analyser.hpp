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
    explicit BatchAnalyser(const wire::Parser& parser, analysis::Options options = {})
        : parser_(parser), engine_(std::move(options)) {}

    // One of these two, before an interface's first record.
    void add_link(const capture::format::InterfaceDescription& link) {
        maker_.add_link(link.link_type, link.bits_per_second);
    }
    void learn_links(const capture::Feed& feed);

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
        const analysis::FrameNumber first = frame_count_ + 1;
        frame_count_ += records.size();
        maker_.skim(skimmer_, records, first, plain, visit);
    }

    /// Whether take_plain() may be called, up to the end of the next batch.
    bool takes_plain() { return skimmer_.suits(); }
    /// The fastest way, for a live Ethernet frame whose wire::find_plain_ipv4() is known. It takes a packet
    /// with no flag and no event. Any other it leaves for skim().
    [[gnu::always_inline]] bool take_plain(wire::Bytes frame, const std::uint8_t* ip,
                                           analysis::Nanoseconds time) {
        if (!skimmer_.take_found(frame, ip, frame_count_ + 1, time)) return false;
        ++frame_count_;
        return true;
    }

    /// Time has passed with no packet.
    void advance(analysis::Nanoseconds now) { skimmer_.advance(now); }
    /// Includes the whole of a batch that is being visited.
    analysis::FrameNumber frame_count() const { return frame_count_; }
    const analysis::Engine& engine() const { return engine_; }

private:
    /// Frames and results of this many stay in the first-level cache.
    static constexpr std::size_t batch_size = 64;

    void analyse(std::span<const capture::Record> records);

    wire::Parser parser_;
    analysis::Engine engine_;
    analysis::Skimmer skimmer_{engine_, parser_};
    records::FrameMaker maker_{parser_};
    analysis::FrameNumber frame_count_ = 0;
    std::array<analysis::Frame, batch_size> frames_;
    std::array<analysis::Result, batch_size> results_;
};

}  // namespace rdmascope::extcap
