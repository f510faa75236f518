// What one -i stands for, and its adapter's counters.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "capture/verbs/devices.hpp"
#include "extcap/session/front_end.hpp"

namespace rdmascope::extcap {

struct Target {
    /// Empty for a network interface that no RDMA port runs on.
    std::optional<capture::verbs::Port> port;
    /// Empty for a port that has none.
    std::string netdev;
    /// Else the netdev is captured.
    bool sniffed = false;

    std::string name() const { return port && sniffed ? port->name() : netdev; }
    /// Those of the port and of the netdev's driver that tell of errors or congestion.
    capture::format::Counters error_counters() const;
    /// Any counter of either.
    std::optional<std::uint64_t> counter(const std::string& counter_name) const;
};

/// Without a name, the host's only port. Throws if one of them cannot be captured.
std::vector<Target> resolve_targets(std::vector<std::string> names, FrontEnd& front_end);

/// For -D.
void print_ports();

}  // namespace rdmascope::extcap
