#include <fmt/core.h>
#include <sched.h>

#include <unistd.h>
#include <algorithm>

#include "capture/netdev/link.hpp"
#include "capture/netdev/netdev.hpp"
#include "capture/verbs/sniffer.hpp"
#include "dissector/analysis/wording/units.hpp"
#include "extcap/health/checks.hpp"
#include "extcap/select/packet_cutter.hpp"

namespace rdmascope::extcap::health {
namespace {

using capture::verbs::Method;
using capture::verbs::Port;

void check_link(bool up, const std::string& netdev, Checklist& list) {
    if (up) return list.add(Status::ok, "link", "Up.");
    list.add(Status::warning, "link", "Down: check the cable and the switch's port too.",
             netdev.empty() ? "" : fmt::format("sudo ip link set {} up", shell_word(netdev)));
}

void check_mtu(std::optional<std::uint32_t> mtu, const std::string& netdev, Checklist& list) {
    // IPv6, UDP, BTH, RETH, immediate data, the largest RDMA MTU and the ICRC.
    constexpr std::uint32_t longest_roce = 40 + 8 + 12 + 16 + 4 + 4096 + 4;
    if (!mtu) return list.add(Status::unknown, "MTU", "The port has no network interface to tell it.");
    if (*mtu >= longest_roce)
        return list.add(Status::ok, "MTU", fmt::format("{} holds the longest RoCE packet.", *mtu));
    list.add(
        Status::note, "MTU",
        fmt::format("{} does for this host's own traffic. On a mirror port, longer packets are lost.", *mtu),
        fmt::format("sudo ip link set {} mtu 9000", shell_word(netdev)));
}

void check_bond(const Port& port, Checklist& list) {
    if (!port.bond) return list.add(Status::ok, "bond", "Not a bond.");
    list.add(Status::warning, "bond",
             "The sniffer may see only one member's traffic. If the self-test finds packets missing, "
             "mirror the switch's ports instead.",
             "rdmadump --self-test -i " + shell_word(port.name()));
}

void check_numa(const Port& port, const std::vector<int>& chosen_cpus, Checklist& list) {
    if (!port.numa_node || port.local_cpus.empty())
        return list.add(Status::ok, "NUMA", "The device belongs to no node.");
    cpu_set_t allowed{};
    sched_getaffinity(0, sizeof allowed, &allowed);
    const auto usable = [&](int cpu) {
        return cpu < CPU_SETSIZE && CPU_ISSET(cpu, &allowed) &&
               (chosen_cpus.empty() || std::ranges::count(chosen_cpus, cpu) != 0);
    };
    if (std::ranges::any_of(port.local_cpus, usable)) {
        return list.add(Status::ok, "NUMA",
                        fmt::format("Buffers and polling go to node {}, the device's.", *port.numa_node));
    }
    list.add(Status::warning, "NUMA",
             fmt::format("The device is on node {}, and polling would run on another.", *port.numa_node),
             chosen_cpus.empty() ? fmt::format("numactl --cpunodebind={} rdmadump ...", *port.numa_node)
                                 : fmt::format("rdmadump --cpu {} ...", port.local_cpus.back()));
}

/// A trial leaves the port as it is.
capture::verbs::SnifferOptions trial_options(const Options& options) {
    capture::verbs::SnifferOptions trial = options.sniffer();
    trial.promiscuous = false;
    return trial;
}

/// Source errors begin with the interface's name, which the heading has given.
std::string_view without_name(std::string_view message) {
    const std::size_t end = message.find(": ");
    return end == std::string_view::npos ? message : message.substr(end + 2);
}

void tell_features(const Options& options, const Port& port, capture::verbs::Sniffer& sniffer,
                   Checklist& list) {
    const capture::verbs::SnifferFeatures& features = sniffer.features();
    std::string ring = analysis::format_count(features.ring_depth, "buffer");
    if (port.bits_per_second) {
        const double seconds = features.ring_depth / packets_per_second(*port.bits_per_second);
        ring += fmt::format(", which last {} on a full link",
                            analysis::format_duration(static_cast<std::int64_t>(seconds * 1e9)));
    }
    list.add(Status::ok, "trial flow", fmt::format("Works, with {}.", ring));
    for (const capture::SourceEvent& event : sniffer.events())
        list.add(event.fatal ? Status::failed : Status::warning, "trial flow", without_name(event.message));

    if (port.driver == "mlx5") {
        list.add(
            features.direct ? Status::ok : Status::note, "receive path",
            features.direct ? "Direct." : "Through the verbs, which takes more CPU than the direct path.");
    }
    list.add(
        features.hardware_timestamps ? Status::ok : Status::note, "timestamps",
        features.estimated_clock
            ? "From the adapter. Its clock cannot be read, so they are late by the least delay of a poll."
        : features.hardware_timestamps ? "From the adapter."
                                       : "From the host, when a batch is polled: too coarse for latencies.");
    if (options.cut.bytes_needed() != 0) {
        list.add(features.null_memory_region ? Status::ok : Status::note, "payloads",
                 features.null_memory_region ? "The adapter discards them."
                                             : "They cross PCIe, though they are not kept.");
    }
    if (!sniffer.drops().ring) {
        list.add(Status::warning, "drop counter", "None, so drops show only as gaps in the PSNs.");
    } else {
        list.add(features.private_counter ? Status::ok : Status::note, "drop counter",
                 features.private_counter ? "The sniffer's own."
                                          : "Shared with the port's other queues, so it is an upper bound.");
    }
}

bool check_filter(const Options& options, const capture::Source& source, Checklist& list) {
    try {
        make_cutter(options.cut, source.description().link_type);
        return true;
    } catch (const std::runtime_error& error) {
        list.add(Status::failed, "filter", error.what(), "man pcap-filter");
        return false;
    }
}

bool try_sniffer(const Options& options, Port port, Checklist& list) {
    // These two have had their lines, and the sniffer would warn of them again.
    port.bond = false;
    port.active = true;
    try {
        const auto sniffer = capture::verbs::open_sniffer(port, trial_options(options));
        sniffer->start();
        sniffer->stop();
        tell_features(options, port, *sniffer, list);
        return check_filter(options, *sniffer, list);
    } catch (const std::runtime_error& error) {
        list.add(Status::failed, "trial flow", without_name(error.what()));
        return false;
    }
}

bool check_netdev(const Options& options, const std::string& name, Checklist& list) {
    if (const std::optional<capture::netdev::LinkState> link = capture::netdev::query_link(name)) {
        check_link(link->running, name, list);
        check_mtu(link->mtu, name, list);
    }
    try {
        require_one_queue(name, options);
        const auto source = capture::netdev::open_netdev(name, trial_options(options));
        source->start();
        source->stop();
        list.add(Status::ok, "trial capture", "Works.");
        return check_filter(options, *source, list);
    } catch (const std::runtime_error& error) {
        list.add(Status::failed, "trial capture", without_name(error.what()));
        return false;
    }
}

}  // namespace

bool check_interface(const Options& options, const Target& target, Checklist& list) {
    if (!target.port) return check_netdev(options, target.netdev, list);
    const Port& port = *target.port;
    if (port.method == Method::netdev) {
        list.add(Status::ok, "link layer", port.obstacle);
        return check_netdev(options, port.netdev, list);
    }
    if (target.by_netdev) {
        list.add(
            Status::warning, "link layer", "This host's own RDMA traffic bypasses the network interface.",
            port.method != Method::none ? fmt::format("rdmadump -i {} ...", shell_word(port.name())) : "");
        return check_netdev(options, port.netdev, list);
    }
    if (port.method == Method::none) {
        list.add(Status::failed, "link layer", port.obstacle);
        return false;
    }
    if (port.method == Method::ibdump) {
        // A trial would switch the firmware's sniffer, which another ibdump may be using.
        list.add(getuid() == 0 ? Status::note : Status::warning, "link layer",
                 port.obstacle + " It was not tried.",
                 getuid() == 0 ? "" : fmt::format("sudo rdmadump -i {} ...", shell_word(port.name())));
        check_link(port.active, port.netdev, list);
        return true;
    }
    list.add(Status::ok, "link layer", port.infiniband ? "InfiniBand on ConnectX-3." : "Ethernet.");
    check_link(port.active, port.netdev, list);
    if (!port.infiniband) check_mtu(port.mtu, port.netdev, list);
    check_bond(port, list);
    check_numa(port, options.cpus, list);
    return try_sniffer(options, port, list);
}

}  // namespace rdmascope::extcap::health
