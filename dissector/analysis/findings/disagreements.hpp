// Findings about two ends that were set up differently: settings_mismatch and psn_mismatch.
#pragma once

#include <map>
#include <set>
#include <span>

#include "dissector/analysis/findings/case.hpp"

namespace rdmascope::analysis {

/// Such ends seldom get paired, since none answers the other as expected. So it looks across connections.
/// It points into the summary.
class Disagreements {
public:
    explicit Disagreements(const Summary& summary);

    /// Comes after the other rules, and takes out what they have wrongly made of the same packets.
    void examine(const Direction& direction, Case& found) const;

private:
    struct Found {
        facts::Any facts;
        const End* other;
    };

    void compare(const ConnectionSummary& connection, const End& sender, std::span<const End* const> others);

    std::map<const End*, Found> by_sender_;
    /// The ends whose answers show a PSN mismatch.
    std::set<const End*> answerers_;
};

}  // namespace rdmascope::analysis
