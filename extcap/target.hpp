// What one -i stands for, and its adapter's counters.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "capture/verbs/port_counters.hpp"

namespace rdmascope::extcap {

struct Target {
    /// Empty for a network interface that no RDMA port runs on.
    std::optional<capture::verbs::Port> port;
    /// Empty for a port that has none.
    std::string netdev;
    /// -i named the network interface, and not the port.
    bool by_netdev = false;
    /// Set once a sniffer with a counter of its own runs on the port.
    std::shared_ptr<capture::verbs::OthersDrops> others_drops;

    /// With neither of these two, the netdev is captured, if anything is.
    bool sniffed() const { return port && !by_netdev && port->method == capture::verbs::Method::sniffer; }
    bool by_ibdump() const { return port && !by_netdev && port->method == capture::verbs::Method::ibdump; }
    /// Of what is captured.
    std::string name() const { return port && (sniffed() || by_ibdump()) ? port->name() : netdev; }
    /// Those of the port and of the netdev's driver that tell of errors or congestion.
    capture::format::Counters error_counters() const;
    /// Any counter of either.
    std::optional<std::uint64_t> counter(const std::string& counter_name) const;
    /// Of the netdev. A bond has none of its own, so there they are the sums over its members.
    capture::format::Counters driver_counters() const;
};

/// A name that is no port's is taken for a network interface, whether or not there is one.
Target find_target(const std::vector<capture::verbs::Port>& ports, const std::string& name);

/// Throws std::runtime_error if two of them are the same, or if none has one of the counters.
void check_targets(const std::vector<Target>& targets, const std::vector<std::string>& counter_names);

}  // namespace rdmascope::extcap
