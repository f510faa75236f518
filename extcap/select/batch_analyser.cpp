#include "extcap/select/batch_analyser.hpp"

namespace rdmascope::extcap {

void BatchAnalyser::learn_links() {
    for (const std::uint32_t count = feed_.interface_count(); maker_.link_count() < count;) {
        const capture::format::InterfaceDescription& added = feed_.description(maker_.link_count());
        maker_.add_link(added.link_type, added.bits_per_second);
    }
}

void BatchAnalyser::analyse(std::span<const capture::Record> records) {
    learn_links();
    for (std::size_t i = 0; i < records.size(); ++i) maker_.make(records[i], ++frame_count_, frames_[i]);
    engine_.analyse(std::span(frames_).first(records.size()), results_);
}

bool BatchAnalyser::has_bth(const capture::Record& record) const {
    wire::Packet packet;
    return parser_.parse(maker_.link_type(record), record.data, packet) == wire::Content::transport;
}

}  // namespace rdmascope::extcap
