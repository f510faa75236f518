// What the flight recorder stores at the end of each file: its summary of all the packets so far.
#pragma once

#include <deque>

#include "capture/output/closing_file.hpp"
#include "capture/pipeline/feed.hpp"
#include "dissector/analysis/summaries/stored.hpp"

namespace rdmascope::extcap {

class RecorderSummary {
public:
    explicit RecorderSummary(const capture::Feed& feed);

    /// For each packet that goes to the output, with the number of packets left out before it.
    void count_passed(std::uint64_t left_out) {
        if (stretches_.empty() || stretches_.back().left_out != left_out)
            stretches_.push_back({passed_, left_out});
        ++passed_;
    }

    /// Adds to `stored` what the feed and the file tell, and packs it.
    analysis::OptionValues pack(analysis::StoredSummary stored, const capture::ClosingFile& file);

private:
    /// Packets that were passed on with none left out between them, and the counts before the first.
    struct Stretch {
        std::uint64_t passed = 0;
        std::uint64_t left_out = 0;
    };

    analysis::FrameNumber find_in_file(analysis::FrameNumber frame, const capture::ClosingFile& file) const;

    const capture::Feed& feed_;
    std::uint32_t run_;
    /// From the one that the current file begins in.
    std::deque<Stretch> stretches_;
    std::uint64_t passed_ = 0;
};

}  // namespace rdmascope::extcap
