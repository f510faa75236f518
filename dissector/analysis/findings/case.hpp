// What the rules for findings look at, and what they write.
#pragma once

#include "dissector/analysis/findings/finding.hpp"
#include "dissector/analysis/findings/paths.hpp"

namespace rdmascope::analysis {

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
    Conclusion* find(FindingKind kind);
    void remove(FindingKind kind);
    /// Files `effect` under `cause`, if the connection has both.
    void subordinate(FindingKind effect, FindingKind cause);
    /// The same for an effect that would not have happened without the cause, and so has no suspect of its
    /// own.
    void explain(FindingKind effect, FindingKind cause);

    std::vector<Conclusion> conclusions;
};

}  // namespace rdmascope::analysis
