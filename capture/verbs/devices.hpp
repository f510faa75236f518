// The host's RDMA ports, as far as they can be known without privileges and without making a queue.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "capture/format/counters.hpp"

namespace rdmascope::capture::verbs {

/// How a port's RDMA traffic can be seen. Only an attempt proves that a sniffer flow works.
enum class Method : std::uint8_t {
    sniffer,
    /// Soft-RoCE and soft iWARP: the traffic crosses the kernel's network stack.
    netdev,
    none,
};

struct Port {
    std::string device;
    /// Counted from 1.
    std::uint8_t number = 1;
    /// The device's folder in sysfs.
    std::filesystem::path sysfs;
    /// "mlx5", "mlx4", "bnxt_re", "rxe", ...; empty if it cannot be told.
    std::string driver;
    /// Empty if there is none.
    std::string netdev;
    /// The VLANs, bridges, bonds and the like that are stacked on the netdev, at any height.
    std::vector<std::string> upper_netdevs;
    bool infiniband = false;
    bool active = false;
    bool bond = false;
    std::optional<std::uint64_t> bits_per_second;
    /// The netdev's.
    std::optional<std::uint32_t> mtu;
    std::optional<int> numa_node;
    /// The CPUs near the device; empty if unknown.
    std::vector<int> local_cpus;
    Method method = Method::sniffer;
    /// Unless the method is `sniffer`: why not, and what to do.
    std::string obstacle;

    /// "mlx5_0:1".
    std::string name() const;
    /// "rdma-mlx5_0-1".
    std::string extcap_name() const;
    /// "eth2, 100 Gb/s, up".
    std::string summary() const;
};

/// Empty on a host without RDMA.
std::vector<Port> list_ports();

/// By "mlx5_0" (its first port), "mlx5_0:1" or the extcap's "rdma-mlx5_0-1".
std::optional<Port> find_port(const std::vector<Port>& ports, std::string_view name);

/// The files under the port's hw_counters and counters that tell of errors or congestion.
format::Counters read_error_counters(const Port& port);
/// Any one of the files there.
std::optional<std::uint64_t> read_counter(const Port& port, std::string_view name);

}  // namespace rdmascope::capture::verbs
