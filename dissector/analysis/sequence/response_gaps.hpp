// READ and atomic responses that were skipped.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "dissector/analysis/frame.hpp"
#include "dissector/analysis/sequence/psn.hpp"

namespace rdmascope::analysis {

struct ResponseGap {
    Psn from = 0;
    Psn to = 0;
    /// Of the response that showed it.
    Nanoseconds time = 0;
    FrameNumber frame = 0;
    bool asked_again = false;
};

/// In PSN order. When they are too many, the oldest are forgotten.
struct ResponseGaps {
    static constexpr std::size_t most_gaps = 256;

    std::vector<ResponseGap> gaps;
    /// The PSNs of forgotten gaps that were never asked for again.
    std::uint64_t forgotten_psns = 0;
    /// Since the latest round began, a response has passed that shows the requester a gap.
    bool shown_to_requester = false;
    /// The highest PSN that a plain ACK has named since then. On a READ, it shows a response missing.
    std::optional<Psn> highest_ack;
    /// New responses answer the repeated requests, and not the first ones.
    bool replaying = false;

    void add(const ResponseGap& gap) {
        if (gaps.size() >= most_gaps) {
            if (!gaps.front().asked_again) forgotten_psns += gaps.front().to - gaps.front().from;
            gaps.erase(gaps.begin());
        }
        gaps.insert(std::ranges::upper_bound(gaps, gap.from, {}, &ResponseGap::from), gap);
    }

    /// Takes the PSN out of its gap, and returns that gap as it was.
    std::optional<ResponseGap> fill(Psn psn) {
        const auto found = std::ranges::find_if(
            gaps, [&](const ResponseGap& gap) { return gap.from <= psn && psn < gap.to; });
        if (found == gaps.end()) return std::nullopt;
        const ResponseGap gap = *found;
        gaps.erase(found);
        if (gap.from < psn) add({gap.from, psn, gap.time, gap.frame, gap.asked_again});
        if (psn + 1 < gap.to) add({psn + 1, gap.to, gap.time, gap.frame, gap.asked_again});
        return gap;
    }
};

}  // namespace rdmascope::analysis
