#include "extcap/select/batch_analyser.hpp"

namespace rdmascope::extcap {

void BatchAnalyser::learn_links(const capture::Feed& feed) {
    for (const std::uint32_t count = feed.interface_count(); maker_.link_count() < count;)
        add_link(feed.description(maker_.link_count()));
}

void BatchAnalyser::analyse(std::span<const capture::Record> records) {
    for (std::size_t i = 0; i < records.size(); ++i) maker_.make(records[i], ++frame_count_, frames_[i]);
    engine_.analyse(std::span(frames_).first(records.size()), results_);
}

}  // namespace rdmascope::extcap
