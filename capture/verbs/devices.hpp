// The host's RDMA ports, as far as they can be known without privileges and without making a queue.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rdmascope::capture::verbs {

/// How a port's RDMA traffic can be seen. Only an attempt proves that a sniffer flow works.
enum class Method : std::uint8_t {
    sniffer,
    /// Soft-RoCE and soft iWARP: the traffic crosses the kernel's network stack.
    netdev,
    /// InfiniBand on ConnectX-4 and later: only NVIDIA's program can switch the firmware's sniffer on.
    ibdump,
    none,
};

struct Port {
    std::string device;
    /// Counted from 1.
    std::uint8_t number = 1;
    /// What RDMA netlink calls the device. Empty if the kernel has no such interface.
    std::optional<std::uint32_t> device_index;
    /// The device's folder in sysfs.
    std::filesystem::path sysfs;
    /// "mlx5", "mlx4", "bnxt_re", "rxe", ...; empty if it cannot be told.
    std::string driver;
    /// Empty if there is none in our network namespace.
    std::string netdev;
    /// It has one in another namespace, as when we run in a container.
    bool has_netdev_elsewhere = false;
    /// Of a netdev that is a bond.
    std::vector<std::string> bond_members;
    /// The VLANs, bridges, bonds and the like that are stacked on the netdev, at any height.
    std::vector<std::string> upper_netdevs;
    bool infiniband = false;
    bool active = false;
    bool bond = false;
    /// It is the uplink of an embedded switch, and stands for all of the device's ports.
    bool is_switchdev = false;
    std::optional<std::uint64_t> bits_per_second;
    /// The netdev's.
    std::optional<std::uint32_t> mtu;
    std::optional<int> numa_node;
    /// The CPUs near the device; empty if unknown.
    std::vector<int> local_cpus;
    Method method = Method::sniffer;
    /// Unless the method is `sniffer`: why not, and what to do.
    std::string obstacle;

    /// The port's folder in sysfs.
    std::filesystem::path folder() const { return sysfs / "ports" / std::to_string(number); }
    /// The longest frame that a receive buffer must hold, without the link's header.
    std::uint32_t buffer_mtu() const;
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

/// From a netdev's folder in sysfs. None unless it is a bond.
std::vector<std::string> read_bond_members(const std::filesystem::path& netdev);

}  // namespace rdmascope::capture::verbs
