// The analysis of a whole capture, ready to be shown. An empty optional means unknown.
#pragma once

#include <string>

#include "dissector/analysis/findings/judgement.hpp"
#include "dissector/analysis/host/host_note.hpp"
#include "dissector/analysis/report_rows.hpp"
#include "dissector/analysis/wording/findings.hpp"

namespace rdmascope::analysis {

/// A summary, with the figures that follow from it.
struct Connection : ConnectionSummary {
    explicit Connection(ConnectionSummary&& summary)
        : ConnectionSummary(std::move(summary)),
          ack_latency(latencies.percentiles()),
          is_counted_in_full(!sflow_rate) {}

    FlagCounts flags() const;
    std::uint64_t count(Flag flag) const { return a.troubles[flag].count + b.troubles[flag].count; }
    std::uint64_t naks() const {
        return count(Flag::nak_seq) + count(Flag::nak_rnr) + count(Flag::nak_fatal);
    }
    /// Spent recovering, waiting or stalled.
    Nanoseconds time_lost() const { return add_time(a.troubles.time_lost(), b.troubles.time_lost()); }
    std::optional<std::uint32_t> max_messages_in_flight() const {
        return std::max(a.most_messages_in_flight, b.most_messages_in_flight);
    }
    /// Payload bits per second, both ways, from the first packet to the last.
    std::optional<double> goodput() const;
    /// Retransmissions as a share of request packets, 0 to 1.
    std::optional<double> retransmitted_share() const;
    /// By Limit. They add up to its duration.
    std::array<Nanoseconds, limit_count> time_parts() const;
    /// The largest of them.
    Limit limited_by() const;
    /// The end that has most of that part.
    const End& limited_end() const;
    /// If that is the application: the host whose turn it was.
    std::optional<wire::Address> waiting_for() const;
    /// Empty if unknown.
    Interval longest_silence() const;
    /// A display filter for both directions, on Wireshark's own fields.
    std::string filter() const;
    /// For `a` or `b`. Null if unknown.
    const Owner* owner_of(const End& end) const {
        if (!owners) return nullptr;
        const std::optional<Owner>& owner = owners->at(&end == &a ? 0 : 1);
        return owner ? &*owner : nullptr;
    }
    bool operator==(const Connection&) const = default;

    std::optional<Latency> ack_latency;
    /// False for samples, and if a recorder left packets out that nobody has counted. Rates and shares are
    /// unknown then.
    bool is_counted_in_full;
    /// Of `a` and `b`. See name_owners().
    Boxed<std::array<std::optional<Owner>, 2>> owners;
};

/// A Conclusion in words. Its text is printable. Nothing in it is copied from a capture but numbers,
/// addresses, the name of the capturing host, and `owners`.
struct Finding {
    FindingKind kind{};
    Severity severity = Severity::info;
    Confidence confidence = Confidence::possible;
    Blame blames;
    /// The connections that it speaks of: none for the capture as a whole.
    std::vector<std::uint32_t> streams;
    /// The ends whose requests its words are about, the costlier first.
    std::vector<Party> requesters;
    /// The first few frames that show it, ascending.
    std::vector<FrameNumber> frames;
    /// From its first event to its last.
    std::optional<Interval> when;
    /// Includes the time lost to its knock-on effects. For a shared cause, the sum over its connections.
    std::optional<Nanoseconds> time_lost;
    /// The longest wait, where the trouble is a wait.
    std::optional<Interval> longest_wait;
    /// One sentence. The other two may be empty: see Words.
    std::string what_happened;
    std::string evidence;
    std::string others;
    /// The host or stretch of path to suspect.
    std::string suspect;
    /// A line for each of the first few owners of its QPs. See name_owners().
    std::vector<std::string> owners;
    /// What to check, in order.
    std::vector<CheckStep> steps;
    /// On a knock-on effect: the index of its cause in the same list, which comes before it.
    std::optional<std::size_t> caused_by;

    /// The three together.
    std::string summary() const;
    /// A display filter for the evidence frames; needs no plugin.
    std::string filter() const;
    bool operator==(const Finding&) const = default;
};

struct Report {
    Outcome outcome = Outcome::no_rdma;
    std::optional<Obstacle> obstacle;
    /// See Judgement for these three.
    std::vector<Unjudged> unjudged;
    std::uint64_t judged_connections = 0;
    std::vector<wire::Address> hosts;
    std::optional<Stranger> stranger;
    std::uint64_t rdma_packets = 0;
    /// PSNs that were acknowledged, or otherwise delivered, and that the capture never saw.
    std::uint64_t missed_packets = 0;
    /// Connections forgotten to stay within Options::max_flows. Their frames are in `totals`.
    std::uint64_t evicted_flows = 0;
    FlagCounts totals;
    /// Worst first.
    std::vector<Connection> connections;
    /// One per cause and connection, ranked; each cause is followed by its effects.
    std::vector<Finding> findings;
    /// The same for a person: a cause that connections share is told once. Empty if all is well.
    std::vector<Finding> verdict;
    /// The most commands first, and the slowest first.
    std::vector<StorageRow> storage;
    std::vector<SlowCommandRow> slow_commands;
    /// Those that are blamed or waited for come first.
    std::vector<HostRow> host_rows;
    JobJudgement::Coverage job_coverage{};

    bool operator==(const Report&) const = default;
};

/// `selection` narrows connections, findings and totals.
Report make_report(Summary summary, const CaptureFacts& facts = {}, const Selection& selection = {});

std::string_view name(Outcome outcome);
std::string_view name(Obstacle obstacle);
std::string_view name(Blame::Part part);
std::string_view name(Limit limit);
std::string_view name(Pairing pairing);
std::string_view name(Severity severity);
std::string_view name(Confidence confidence);

}  // namespace rdmascope::analysis
