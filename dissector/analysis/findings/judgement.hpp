// From the summary of a capture to all its findings, and to its outcome.
#pragma once

#include <string>

#include "dissector/analysis/findings/finding.hpp"
#include "dissector/analysis/findings/job.hpp"
#include "dissector/analysis/findings/obstacles.hpp"
#include "dissector/analysis/selection.hpp"

namespace rdmascope::analysis {

/// What the capturing tool said of itself.
struct CaptureFacts {
    std::optional<std::uint64_t> reported_drops;
    /// It left packets out on purpose, and the summary lacks them too.
    bool has_unseen_omissions = false;
    /// The host that it ran on, as printable text. Empty if the file does not say.
    std::string host;
};

enum class Outcome : std::uint8_t { problems, healthy, not_judged, no_rdma };

struct Judgement {
    Outcome outcome = Outcome::no_rdma;
    /// Why most of the traffic could not be judged. It is set beside problems too.
    std::optional<Obstacle> obstacle;
    /// All that was not judged, however little.
    std::vector<Unjudged> unjudged;
    std::uint64_t judged_connections = 0;
    std::uint64_t missed_packets = 0;
    /// One for each cause and connection, ranked.
    std::vector<Conclusion> conclusions;
    /// The same, with a cause that connections share told once.
    std::vector<Conclusion> verdict;
    /// If the selection matches nothing: the hosts that there are, the busiest first.
    std::vector<wire::Address> hosts;
    /// Its conclusions have moved to the others.
    JobJudgement job;
};

/// Also takes the connections that are not selected out of the summary.
Judgement judge(Summary& summary, const CaptureFacts& facts, const Selection& selection);

}  // namespace rdmascope::analysis
