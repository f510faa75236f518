// Which hosts work together, and at which of them a capture was taken.
#pragma once

#include "dissector/analysis/summaries/summary.hpp"

namespace rdmascope::analysis {

/// All reliable connections between two hosts, but for storage.
struct HostPair {
    /// Indexes into HostGroup::hosts. The other arrays are for the requests of each.
    std::array<std::uint32_t, 2> ends{};
    std::array<std::optional<Nanoseconds>, 2> round_trips;
    /// See End::is_timed_at_home.
    std::array<bool, 2> is_timed_at_home{};
    std::uint64_t bytes = 0;
};

/// Hosts that reach each other by way of their connections.
struct HostGroup {
    std::vector<wire::Address> hosts;
    std::vector<HostPair> pairs;

    /// The host that all connections have at one end, and that answers soonest if there are two such.
    std::optional<std::uint32_t> hub() const;
    /// The hub, if its ACKs come so soon that the capture must have been taken there. The capture then lacks
    /// the other hosts' traffic with others.
    std::optional<std::uint32_t> capture_host() const;
};

std::vector<HostGroup> find_host_groups(const std::vector<ConnectionSummary>& connections);

}  // namespace rdmascope::analysis
