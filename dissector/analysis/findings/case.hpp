// What the rules for findings look at, and what they write.
#pragma once

#include "dissector/analysis/findings/finding.hpp"

namespace rdmascope::analysis {

/// All that went from one host to another, over all connections.
struct PathFacts {
    /// The size of the largest request known to have arrived, and the payload of the largest READ response.
    std::uint32_t largest_delivered = 0;
    std::uint32_t largest_response = 0;
    std::uint64_t requests = 0;
    std::uint64_t responses = 0;
    /// Those of them on flows without a peer.
    std::uint64_t unpaired_requests = 0;
    std::uint64_t unpaired_responses = 0;
    /// Of the latest packet of a flow that has responses.
    Nanoseconds last_answer = 0;
    /// Signs that packets overtake each other on it.
    std::uint64_t reorderings = 0;
    bool has_good_icrc = true;
};

/// One end's requests and the other's responses to them.
struct Direction {
    const ConnectionSummary& connection;
    const End& sender;
    const End& receiver;
    const PathFacts& out;
    const PathFacts& back;
    /// Nothing shows that the capture lacks any of the connection's packets.
    bool is_whole;

    const Troubles& troubles() const { return sender.troubles; }
    bool is_reliable() const { return wire::is_reliable(connection.transport); }
    /// Whether the capture would hold any other cause of a round, and holds none.
    bool has_only_timer_to_go_back() const {
        const bool waited =
            troubles()[Trouble::unexplained_round].longest_wait.length() / 2 > connection.latencies.min &&
            connection.latencies.min > 0;
        return is_whole && waited &&
               receiver.troubles.sum({Flag::nak_seq, Flag::nak_rnr}).count +
                       troubles()[Trouble::late_packet].count ==
                   0;
    }
    /// A finding that blames `part`, and the host at `place`.
    Conclusion conclude(FindingKind kind, Severity severity, Confidence confidence, const Tally& evidence,
                        Blame::Part part, Place place, facts::Any facts) const;
};

/// The findings of one connection, one of each kind.
class Case {
public:
    /// A second one of a kind comes from the other direction, and joins the first.
    void add(Conclusion conclusion);
    const Conclusion* find(FindingKind kind) const;
    /// Files `effect` under `cause`, if the connection has both.
    void subordinate(FindingKind effect, FindingKind cause);

    std::vector<Conclusion> conclusions;
};

}  // namespace rdmascope::analysis
