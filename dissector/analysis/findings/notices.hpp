// Findings from routers' ICMP errors and switches' sFlow drop notices.
#pragma once

#include <span>

#include "dissector/analysis/findings/case.hpp"
#include "dissector/analysis/selection.hpp"

namespace rdmascope::analysis {

/// It points into the summary.
class NoticeBook {
public:
    explicit NoticeBook(const Summary& summary);

    /// Comes after the other rules, since a notice can name the place of a loss that they have found.
    void examine(const Direction& direction, Case& found) const;
    /// For the notices about packets of no connection in the capture.
    void examine_unclaimed(const Selection& selection, std::vector<Conclusion>& conclusions) const;

private:
    std::vector<const NoticeSummary*> about(const ConnectionSummary& connection, const End& sender,
                                            const End& receiver) const;

    std::span<const NoticeSummary> notices_;
    std::vector<bool> claimed_;
};

}  // namespace rdmascope::analysis
