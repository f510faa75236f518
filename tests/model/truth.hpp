// What the capture holds, and what an analysis that knew everything would say of it.
#pragma once

#include <bitset>
#include <vector>

#include "dissector/analysis/report.hpp"
#include "tests/model/tap.hpp"

namespace rdmascope::model {

/// The kinds that the simulated faults lead to. The later ones have stories.
inline constexpr std::size_t kind_count =
    static_cast<std::size_t>(analysis::FindingKind::one_sided_capture) + 1;
using Kinds = std::bitset<analysis::finding_kind_names.size()>;

struct Truth {
    /// All that passed the capture point, in the order of the capture. Only frames that were kept have flags.
    std::vector<Labelled> frames;
    /// Findings whose evidence is in the capture, and findings whose cause happened at all.
    Kinds due;
    Kinds justified;
    /// Justified, but the packets cannot show them: silence is no mistake. Overrides `due`.
    Kinds hidden;
    /// Not true, but the packets look just as if it were. To say it is no mistake, unless as proven.
    Kinds mistakable;
    /// The link did no harm, and nothing was refused or sent twice.
    bool healthy = true;
};

Truth find_truth(const Scenario& scenario, const History& history);

}  // namespace rdmascope::model
