#include "extcap/session/target.hpp"

#include <fmt/format.h>
#include <net/if.h>

#include <algorithm>
#include <array>
#include <set>

#include "capture/netdev/driver_counters.hpp"
#include "extcap/health/privileges.hpp"
#include "extcap/session/console.hpp"

namespace rdmascope::extcap {
namespace {

using capture::verbs::Method;
using capture::verbs::Port;

constexpr std::string_view no_devices =
    "This host has no RDMA device. If it should, load ib_uverbs and install ibverbs-providers.";

Target resolve(const std::string& name, const std::vector<Port>& ports, FrontEnd& front_end) {
    if (const std::optional<Port> port = capture::verbs::find_port(ports, name)) {
        if (port->method == Method::none)
            throw std::runtime_error(fmt::format("{}: cannot capture. {}", port->name(), port->obstacle));
        if (port->method == Method::sniffer) return {port, port->netdev, true};
        front_end.note(
            fmt::format("{}: {} Capturing there, which misses traffic between two QPs of this host.",
                        port->name(), port->obstacle));
        return {port, port->netdev};
    }
    if (name != "any" && if_nametoindex(name.c_str()) == 0) {
        throw std::runtime_error(fmt::format("{}: no such RDMA port or network interface. {}", name,
                                             ports.empty() ? no_devices : "`rdmadump -D` lists the ports."));
    }
    const auto port = std::ranges::find(ports, name, &Port::netdev);
    if (port == ports.end()) return {std::nullopt, name};
    if (port->method != Method::netdev) {
        front_end.warn(fmt::format(
            "{}: this host's own RDMA traffic bypasses the network interface. {}", name,
            port->method == Method::sniffer ? "To see it, use -i " + port->name() : port->obstacle));
    }
    return {*port, name};
}

/// Of a driver's thousands of counters, those of the physical port, by the names that mlx5 gives them.
bool tells_of_trouble(std::string_view name) {
    constexpr std::array endings{"_discards_phy",   "_buf_discard",       "_cong_discard",
                                 "_crc_errors_phy", "_oversize_pkts_phy", "_pause_ctrl_phy",
                                 "_pause",          "rx_symbol_err_phy"};
    return std::ranges::any_of(endings, [&](const char* end) { return name.ends_with(end); });
}

}  // namespace

capture::format::Counters Target::error_counters() const {
    capture::format::Counters counters = capture::netdev::read_driver_counters(netdev);
    std::erase_if(counters, [](const auto& each) { return !tells_of_trouble(each.first); });
    if (port) counters.merge(read_error_counters(*port));
    return counters;
}

std::optional<std::uint64_t> Target::counter(const std::string& counter_name) const {
    if (const auto value = port ? read_counter(*port, counter_name) : std::nullopt) return value;
    const capture::format::Counters of_driver = capture::netdev::read_driver_counters(netdev);
    const auto found = of_driver.find(counter_name);
    return found != of_driver.end() ? std::optional(found->second) : std::nullopt;
}

std::vector<Target> resolve_targets(std::vector<std::string> names, FrontEnd& front_end) {
    const std::vector<Port> ports = capture::verbs::list_ports();
    if (names.empty() && ports.size() != 1) {
        throw std::runtime_error(fmt::format("say where to capture, with -i. {}",
                                             ports.empty() ? no_devices : "`rdmadump -D` lists the ports."));
    }
    if (names.empty()) names.push_back(ports.front().name());
    std::vector<Target> targets;
    std::set<std::string> seen;
    for (const std::string& name : names) {
        if (!seen.insert(targets.emplace_back(resolve(name, ports, front_end)).name()).second) {
            throw std::runtime_error(
                fmt::format("{} is named twice: every packet would look duplicated.", name));
        }
    }
    return targets;
}

void print_ports() {
    const std::vector<Port> ports = capture::verbs::list_ports();
    if (ports.empty())
        fmt::print("{}\n-i also takes a network interface, such as one on a mirror port.\n", no_devices);
    for (const Port& port : ports) {
        const std::string verdict = port.method == Method::sniffer  ? "can capture"
                                    : port.method == Method::netdev ? "can capture. " + port.obstacle
                                                                    : "cannot capture. " + port.obstacle;
        fmt::print("{} ({}): {}\n", port.name(), port.summary(), verdict);
    }
    if (health::has_capability(health::Capability::net_raw)) return;
    std::fflush(stdout);
    complain(
        "capturing needs CAP_NET_RAW, which this process lacks: `rdmadump --doctor` says how to grant it.");
}

}  // namespace rdmascope::extcap
