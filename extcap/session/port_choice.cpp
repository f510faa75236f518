#include "extcap/session/port_choice.hpp"

#include <fmt/format.h>
#include <net/if.h>

#include "extcap/health/privileges.hpp"
#include "extcap/session/console.hpp"

namespace rdmascope::extcap {
namespace {

using capture::verbs::Method;
using capture::verbs::Port;

constexpr std::string_view no_devices =
    "This host has no RDMA device. If it should, load ib_uverbs and install ibverbs-providers.";

std::string_view where_to_look(const std::vector<Port>& ports) {
    return ports.empty() ? no_devices : "`rdmadump -D` lists the ports.";
}

void tell_of_method(const Target& target, const Port& port, FrontEnd& front_end) {
    if (target.by_netdev) {
        if (port.method == Method::netdev) return;
        front_end.warn(
            fmt::format("{}: this host's own RDMA traffic bypasses the network interface. {}", target.netdev,
                        port.method != Method::none ? "To see it, use -i " + port.name() : port.obstacle));
    } else if (port.method == Method::none) {
        throw std::runtime_error(fmt::format("{}: cannot capture. {}", port.name(), port.obstacle));
    } else if (port.method == Method::netdev) {
        front_end.note(
            fmt::format("{}: {} Capturing there, which misses traffic between two QPs of this host.",
                        port.name(), port.obstacle));
    }
}

}  // namespace

std::vector<Target> choose_targets(const Options& options, FrontEnd& front_end) {
    const std::vector<Port> ports = capture::verbs::list_ports();
    std::vector<std::string> names = options.interfaces;
    if (names.empty() && ports.size() != 1)
        throw std::runtime_error(fmt::format("say where to capture, with -i. {}", where_to_look(ports)));
    if (names.empty()) names.push_back(ports.front().name());
    std::vector<Target> targets;
    for (const std::string& name : names) {
        const Target& target = targets.emplace_back(find_target(ports, name));
        if (target.by_netdev && name != "any" && if_nametoindex(name.c_str()) == 0) {
            throw std::runtime_error(
                fmt::format("{}: no such RDMA port or network interface. {}", name, where_to_look(ports)));
        }
        if (target.port) tell_of_method(target, *target.port, front_end);
    }
    check_targets(targets, options.trigger.counters);
    return targets;
}

void print_ports() {
    const std::vector<Port> ports = capture::verbs::list_ports();
    if (ports.empty())
        fmt::print("{}\n-i also takes a network interface, such as one on a mirror port.\n", no_devices);
    for (const Port& port : ports) {
        const std::string verdict = port.method == Method::sniffer ? "can capture"
                                    : port.method != Method::none  ? "can capture. " + port.obstacle
                                                                   : "cannot capture. " + port.obstacle;
        fmt::print("{} ({}): {}\n", port.name(), port.summary(), verdict);
    }
    if (health::has_capability(health::Capability::net_raw)) return;
    std::fflush(stdout);
    complain(
        "capturing needs CAP_NET_RAW, which this process lacks: `rdmadump --doctor` says how to grant it.");
}

}  // namespace rdmascope::extcap
