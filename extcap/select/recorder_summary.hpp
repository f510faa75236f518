// What the flight recorder stores at the end of each file: its summary of all the packets so far.
#pragma once

#include "capture/output/closing_file.hpp"
#include "capture/pipeline/feed.hpp"
#include "dissector/analysis/summaries/stored.hpp"
#include "extcap/select/frame_places.hpp"

namespace rdmascope::extcap {

class RecorderSummary {
public:
    RecorderSummary(const capture::Feed& feed, std::uint32_t queues);

    /// The recorder keeps them up to date.
    FramePlaces& places() { return places_; }

    /// Adds to `stored` what the feed and the file tell, and packs it.
    analysis::OptionValues pack(analysis::StoredSummary stored, const capture::ClosingFile& file);

private:
    analysis::FrameNumber find_in_file(analysis::FrameNumber frame, const capture::ClosingFile& file) const;

    const capture::Feed& feed_;
    std::uint32_t run_;
    FramePlaces places_;
};

}  // namespace rdmascope::extcap
