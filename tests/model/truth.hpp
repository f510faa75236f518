// What the capture holds, and what an analysis that knew everything would say of it.
#pragma once

#include <bitset>
#include <vector>

#include "dissector/analysis/flags.hpp"
#include "dissector/analysis/report.hpp"
#include "tests/model/network.hpp"

namespace rdmascope::model {

/// What happened to a packet that reached the capture point.
enum class Capture : std::uint8_t { kept, missed, outside };

struct Labelled {
    /// When it passed, before the capture's clock rounds it.
    Nanoseconds time = 0;
    std::size_t serial = 0;
    Capture capture = Capture::kept;
    /// True of the frame, whether or not the packets can show it.
    analysis::Flags due;
    /// Neither right nor wrong: the flag's definition does not speak of the case.
    analysis::Flags excused;
};

inline constexpr std::size_t kind_count =
    static_cast<std::size_t>(analysis::FindingKind::one_sided_capture) + 1;
using Kinds = std::bitset<kind_count>;

struct Truth {
    /// All that passed the capture point. Only frames that were kept have flags.
    std::vector<Labelled> frames;
    /// Findings whose evidence is in the capture, and findings whose cause happened at all.
    Kinds due;
    Kinds justified;
    /// The link did no harm, and nothing was refused or sent twice.
    bool healthy = true;
};

Truth find_truth(const Scenario& scenario, const History& history);

}  // namespace rdmascope::model
