#include "extcap/select/recorder_summary.hpp"

#include <random>

#include "dissector/analysis/recorder_marks.hpp"

namespace rdmascope::extcap {
namespace {

/// It is 0 only if the count is complete.
std::optional<std::uint64_t> drops_so_far(const capture::Feed& feed) {
    capture::FeedCounts all{.source = {.ring = 0}};
    for (std::uint32_t id = 0; id < feed.interface_count(); ++id) all += feed.counts(id);
    return all.source.ring || all.known_drops() != 0 ? std::optional(all.known_drops()) : std::nullopt;
}

bool input_left_packets_out(const capture::Feed& feed) {
    for (std::uint32_t id = 0; !feed.is_live() && id < feed.interface_count(); ++id) {
        for (const std::string& comment : feed.closing_comments(id)) {
            if (analysis::parse_closing_remark(comment) != 0) return true;
        }
    }
    return false;
}

}  // namespace

RecorderSummary::RecorderSummary(const capture::Feed& feed, std::uint32_t queues)
    : feed_(feed), run_(std::random_device()()), places_(queues) {}

analysis::FrameNumber RecorderSummary::find_in_file(analysis::FrameNumber frame,
                                                    const capture::ClosingFile& file) const {
    const std::uint64_t in_output = places_.in_output(frame);
    const bool is_here = in_output > file.packets_before && in_output - file.packets_before <= file.packets;
    return is_here ? in_output - file.packets_before : 0;
}

analysis::OptionValues RecorderSummary::pack(analysis::StoredSummary stored,
                                             const capture::ClosingFile& file) {
    const auto in_range = [](std::int64_t time) {
        return std::clamp<analysis::Nanoseconds>(time, 0, analysis::latest_time);
    };
    const analysis::Totals& totals = stored.summary.totals;
    stored.has_unseen_omissions = totals.omissions + totals.triggers != 0 || input_left_packets_out(feed_);
    stored.run = run_;
    stored.reported_drops = drops_so_far(feed_);
    stored.ends_run = file.is_last;
    stored.file_packets = file.packets;
    stored.file_time = {in_range(file.earliest_time), in_range(file.latest_time)};
    analysis::OptionValues packed = pack_summary(
        std::move(stored), [&](analysis::FrameNumber frame) { return find_in_file(frame, file); }, file.room);
    places_.forget_first(file.packets_before + file.packets);
    return packed;
}

}  // namespace rdmascope::extcap
