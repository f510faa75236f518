// The hosts of a job, each with the few figures by which it is compared with the others.
#pragma once

#include "dissector/analysis/job/host_graph.hpp"

namespace rdmascope::analysis {

/// A warning is due from this share of the job's time. It is below a tenth, as the estimates err low.
inline constexpr double harmful_share = 0.08;

struct JobHost {
    const HostTurns* turns = nullptr;
    /// Its place in the group.
    std::uint32_t host = 0;
    /// The hosts with which it exchanges more than a trickle.
    std::uint32_t peers = 0;
    /// From the capture point to it and back. 0 if it has a capture of its own.
    Nanoseconds round_trip = 0;
    /// The longest, as its peers' own captures show it.
    Nanoseconds way_to_peers = 0;
    /// The time that it was active, less its rare long gaps: a start, a checkpoint.
    double span = 0;
    /// The length of its gaps, as a mean in which each counts by its time.
    double usual_gap = 0;
    /// The gaps that are long for this job; and those that are about as long as its usual one, or longer.
    GapSums gaps;
    GapSums rounds;

    /// NCCL sends about one clear-to-send for each message of data.
    bool asks_for_data() const {
        return turns->clearances * 3 >= turns->messages && turns->clearances * 4 <= turns->messages * 3;
    }
    bool is_leaf() const { return peers == 1; }
    double share(Nanoseconds time) const { return static_cast<double>(time) / span; }
    /// The bytes that it gets in one of its `rounds`.
    double input_of_round() const { return rounds.bytes / std::max(1.0, static_cast<double>(rounds.count)); }
    /// The mean of its tails, in which each counts by its time.
    double usual_tail() const {
        return gaps.tail != 0 ? gaps.tail_times_tail / static_cast<double>(gaps.tail) : 0;
    }
};

struct Job {
    enum class Shape : std::uint8_t {
        /// All hosts have the same part to play: a ring, recursive doubling, all-to-all.
        symmetric,
        tree,
        other,
    };
    static constexpr std::size_t fewest_members = 3;

    const HostGroup& group;
    std::vector<JobHost> members;
    Shape shape = Shape::other;
    /// The median of the members'.
    double usual_gap = 0;
    /// False if the members' times are from several captures.
    bool has_one_clock = true;
};

/// Null unless the host sends about as much as it receives, as in a collective and unlike a client or a
/// server.
const HostTurns* find_balanced_turns(const wire::Address& host, const std::vector<HostTurns>& turns);
/// Nothing unless enough hosts take turns often enough. The summary must cover all traffic of the hosts in
/// its `turns`.
std::optional<Job> find_job(const HostGroup& group, const Summary& summary);

/// Of two in the middle, the higher. 0 for none.
double median(std::vector<double> values);

}  // namespace rdmascope::analysis
