// From a capture's records to the engine's frames, for rdmascope and rdmadump. This is their hot loop.
#pragma once

#include <vector>

#include "capture/format/options.hpp"
#include "capture/record.hpp"
#include "dissector/analysis/recorder_marks.hpp"
#include "dissector/analysis/skimmer.hpp"
#include "dissector/analysis/summaries/stored.hpp"
#include "dissector/wire/switch_clock.hpp"

namespace rdmascope::records {

static_assert(capture::pcapng::isb_recorder_summary == analysis::summary_option_code);
static_assert(capture::pcapng::nrb_host_note == analysis::host_note_option_code);

class FrameMaker {
public:
    /// The parser must outlast it.
    explicit FrameMaker(const wire::Parser& parser) : parser_(parser) {}

    /// For each interface, in the order of Record::interface_id, before its first record.
    void add_link(std::uint32_t link_type, std::optional<std::uint64_t> bits_per_second) {
        links_.push_back({static_cast<wire::LinkType>(link_type), bits_per_second.value_or(0)});
        all_ethernet_ &= links_.back().type == wire::LinkType::ethernet;
    }
    /// The next file numbers its interfaces anew.
    void forget_links() { links_.clear(); }
    std::size_t link_count() const { return links_.size(); }
    wire::LinkType link_type(const capture::Record& record) const { return links_[record.interface_id].type; }
    /// By the recorder's marks so far.
    std::uint64_t omitted_packets() const { return marks_.omitted_packets(); }

    bool has_switch_times() const { return switch_clock_.is_in_use(); }

    /// Once for each record, in order.
    [[gnu::always_inline]] void make(const capture::Record& record, analysis::FrameNumber number,
                                     analysis::Frame& frame) {
        parser_.parse(link_type(record), record.data, frame.packet);
        complete(record, number, frame);
    }
    /// In place of make(), for a frame whose packet the caller has already parsed.
    [[gnu::always_inline]] void complete(const capture::Record& record, analysis::FrameNumber number,
                                         analysis::Frame& frame) {
        if (wire::rarely(!record.options.empty())) read_marks(record);
        frame.number = number;
        frame.time = record.time;
        if (wire::rarely(frame.packet.stamp.time != 0))
            frame.time = switch_clock_.time_of(frame.packet.stamp, record.time);
        if (wire::rarely(frame.packet.content == wire::Content::pause))
            frame.link_speed = links_[record.interface_id].bits_per_second;
        marks_.put_on(frame);
    }

    /// True as long as no record needs a look at its link or at the marks. Making a frame may change it.
    bool is_simple() const { return all_ethernet_ && !marks_.are_waiting(); }
    /// Whether the skimmer may be offered the record, in place of make(). `was_simple` is is_simple().
    [[gnu::always_inline]] bool may_skim(const capture::Record& record, bool was_simple) const {
        return (!wire::rarely(!was_simple) ||
                (link_type(record) == wire::LinkType::ethernet && !marks_.are_waiting())) &&
               !wire::rarely(!record.options.empty());
    }

    /// Gives the records to the skimmer, in place of make(). Calls plain(record) for each that it takes as it
    /// is, and other(record, frame, result) for the rest.
    template <class Plain, class Other>
    [[gnu::always_inline]] void skim(analysis::Skimmer& skimmer, std::span<const capture::Record> records,
                                     analysis::FrameNumber number, Plain&& plain, Other&& other) {
        bool was_simple = is_simple();
        for (const capture::Record& record : records) {
            if (!may_skim(record, was_simple) ||
                wire::rarely(!skimmer.take(record.data, number, record.time))) {
                const analysis::Result result = analyse(skimmer, record, number);
                was_simple = is_simple();
                other(record, frame_, result);
            } else {
                plain(record);
            }
            ++number;
        }
    }

private:
    struct Link {
        wire::LinkType type;
        /// 0 if unknown.
        std::uint64_t bits_per_second;
    };

    [[gnu::noinline]] void read_marks(const capture::Record& record) {
        capture::for_each_comment(record.options, [&](std::string_view comment) { marks_.read(comment); });
    }

    [[gnu::noinline]] analysis::Result analyse(analysis::Skimmer& skimmer, const capture::Record& record,
                                               analysis::FrameNumber number) {
        make(record, number, frame_);
        return skimmer.result_of(frame_);
    }

    const wire::Parser& parser_;
    std::vector<Link> links_;
    bool all_ethernet_ = true;
    analysis::RecorderMarks marks_;
    wire::SwitchClock switch_clock_;
    analysis::Frame frame_;
};

}  // namespace rdmascope::records
