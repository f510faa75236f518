// What went each way between the two hosts of each connection.
#pragma once

#include "dissector/analysis/summaries/summary.hpp"

namespace rdmascope::analysis {

/// All that went from one host to another, over all connections.
struct PathFacts {
    /// The size of the largest request known to have arrived, and the payload of the largest READ response.
    std::uint32_t largest_delivered = 0;
    std::uint32_t largest_response = 0;
    /// The size of the smallest request that was retried in vain.
    std::uint32_t smallest_unanswered = ~std::uint32_t{0};
    /// The connections whose first end sends RoCEv2 this way, and the UDP source port if they all have the
    /// same.
    std::uint32_t udp_senders = 0;
    std::optional<std::uint16_t> only_source_port;
    /// The other host has acted on one of its packets.
    bool is_heard = false;
    std::uint64_t requests = 0;
    std::uint64_t responses = 0;
    /// Those of them on flows without a peer.
    std::uint64_t unpaired_requests = 0;
    std::uint64_t unpaired_responses = 0;
    /// Of the latest packet of a flow that has responses.
    Nanoseconds last_answer = 0;
    /// Signs that packets overtake each other on it.
    std::uint64_t reorderings = 0;
    /// Set if no packet of the sending host had a right ICRC, and some had a wrong one.
    const Tally* wrong_icrcs = nullptr;
};

/// It points into the summary.
class Paths {
public:
    explicit Paths(const Summary& summary);

    /// By a connection's place in the summary: from its `a` to its `b`, and the other way.
    const PathFacts& out(std::size_t connection) const { return facts_[routes_[connection].out]; }
    const PathFacts& back(std::size_t connection) const { return facts_[routes_[connection].back]; }
    /// For a walk through the connections. Starts to load the facts of a later one.
    void load_after(std::size_t connection) const;

private:
    struct Route {
        std::uint32_t out;
        std::uint32_t back;
    };

    std::vector<Route> routes_;
    std::vector<PathFacts> facts_;
};

}  // namespace rdmascope::analysis
