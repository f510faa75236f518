// A flight recorder's file marks each gap on one packet. If a later selection leaves that packet out, the
// mark must move on to another, or the gap would look like loss.
#pragma once

#include <utility>

#include "capture/format/encoder.hpp"
#include "capture/format/options.hpp"
#include "dissector/analysis/recorder_marks.hpp"

namespace rdmascope::extcap {

class InheritedMark {
public:
    /// For a record that is left out.
    void take_from(const capture::Record& record) {
        capture::for_each_comment(record.options, [&](std::string_view comment) {
            packets_ += analysis::parse_omission_comment(comment).value_or(0);
        });
    }

    bool pending() const { return packets_ != 0; }

    /// The record's options with the mark added. For the next one that is kept and has a BTH.
    capture::format::Buffer give_to(const capture::Record& record) {
        capture::format::Buffer options(record.options.begin(), record.options.end());
        capture::format::append_comment(options, analysis::omission_comment(std::exchange(packets_, 0)));
        return options;
    }

private:
    std::uint64_t packets_ = 0;
};

}  // namespace rdmascope::extcap
