// From the summary of a capture to all its findings, and to its outcome.
#pragma once

#include "dissector/analysis/findings/finding.hpp"
#include "dissector/analysis/selection.hpp"

namespace rdmascope::analysis {

/// What the capturing tool said of itself.
struct CaptureFacts {
    std::optional<std::uint64_t> reported_drops;
    /// It left packets out on purpose, and the summary lacks them too.
    bool has_unseen_omissions = false;
};

enum class Outcome : std::uint8_t { problems, healthy, not_judged, no_rdma };

/// Why most of the RDMA traffic could not be judged.
enum class Obstacle : std::uint8_t { one_direction, sample, unknown_opcodes, omissions, empty_selection };

struct Judgement {
    Outcome outcome = Outcome::no_rdma;
    /// Set wherever it holds, also beside problems.
    std::optional<Obstacle> obstacle;
    std::uint64_t missed_packets = 0;
    /// One for each cause and connection, ranked.
    std::vector<Conclusion> conclusions;
};

/// Also takes the connections that are not selected out of the summary.
Judgement judge(Summary& summary, const CaptureFacts& facts, const Selection& selection);

}  // namespace rdmascope::analysis
