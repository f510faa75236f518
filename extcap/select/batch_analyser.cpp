#include "extcap/select/batch_analyser.hpp"

#include "capture/format/options.hpp"
#include "dissector/analysis/recorder_marks.hpp"

namespace rdmascope::extcap {

void BatchAnalyser::learn_link_types() {
    for (const std::uint32_t count = feed_.interface_count(); link_types_.size() < count;) {
        link_types_.push_back(static_cast<wire::LinkType>(feed_.description(link_types_.size()).link_type));
    }
}

const analysis::Frame& BatchAnalyser::parse(const capture::Record& record, analysis::Frame& frame) {
    parser_.parse(link_types_[record.interface_id], record.data, frame.packet);
    frame.number = ++frame_count_;
    frame.time = record.time;
    frame.after_omission = false;
    capture::for_each_comment(record.options, [&](std::string_view comment) {
        frame.after_omission |= analysis::parse_omission_comment(comment).has_value();
    });
    return frame;
}

void BatchAnalyser::analyse(std::span<const capture::Record> records) {
    learn_link_types();
    for (std::size_t i = 0; i < records.size(); ++i) parse(records[i], frames_[i]);
    engine_.analyse(std::span(frames_).first(records.size()), results_);
}

bool BatchAnalyser::has_bth(const capture::Record& record) const {
    wire::Packet packet;
    return parser_.parse(link_types_[record.interface_id], record.data, packet) == wire::Content::transport;
}

}  // namespace rdmascope::extcap
