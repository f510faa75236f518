#include "extcap/session/inputs.hpp"

#include <fmt/format.h>
#include <net/if.h>

#include <algorithm>
#include <set>

#include "capture/netdev/netdev.hpp"
#include "capture/pipeline/file_feed.hpp"
#include "capture/pipeline/live_feed.hpp"
#include "capture/verbs/sniffer.hpp"
#include "extcap/health/privileges.hpp"
#include "extcap/session/cpu_plan.hpp"

namespace rdmascope::extcap {
namespace {

using capture::verbs::Method;
using capture::verbs::Port;

constexpr std::string_view no_devices =
    "This host has no RDMA device. If it should, load ib_uverbs and install ibverbs-providers.";

/// What one -i stands for.
struct Target {
    /// Empty for a network interface that no RDMA port runs on.
    std::optional<Port> port;
    /// Empty if the port is sniffed.
    std::string netdev;
};

Target resolve(const std::string& name, const std::vector<Port>& ports, FrontEnd& front_end) {
    if (const std::optional<Port> port = capture::verbs::find_port(ports, name)) {
        if (port->method == Method::none)
            throw std::runtime_error(fmt::format("{}: cannot capture. {}", port->name(), port->obstacle));
        if (port->method == Method::sniffer) return {port};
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

std::vector<Target> resolve_all(std::vector<std::string> names, FrontEnd& front_end) {
    const std::vector<Port> ports = capture::verbs::list_ports();
    if (names.empty() && ports.size() != 1) {
        throw std::runtime_error(fmt::format("say where to capture, with -i. {}",
                                             ports.empty() ? no_devices : "`rdmadump -D` lists the ports."));
    }
    if (names.empty()) names.push_back(ports.front().name());
    std::vector<Target> targets;
    std::set<std::string> seen;
    for (const std::string& name : names) {
        const Target& target = targets.emplace_back(resolve(name, ports, front_end));
        if (!seen.insert(target.port && target.netdev.empty() ? target.port->name() : target.netdev).second) {
            throw std::runtime_error(
                fmt::format("{} is named twice: every packet would look duplicated.", name));
        }
    }
    return targets;
}

capture::LiveInput open_target(const Target& target, const Options& options) {
    const capture::SourceOptions wanted{options.cut.bytes_needed(), options.promiscuous};
    capture::LiveInput input;
    if (target.port && target.netdev.empty()) {
        input.source = capture::verbs::open_sniffer(*target.port, wanted);
    } else {
        input.source = capture::netdev::open_netdev(target.netdev, wanted);
    }
    input.cutter = make_cutter(options.cut, input.source->description().link_type);
    input.options.buffer_bytes = options.buffer_bytes;
    input.options.until_full = options.memory_first;
    // Later stages may leave packets out, and only then does it take more than -c to write that many.
    if (options.count && options.qpns.empty() && !options.trigger.enabled)
        input.options.packet_limit = *options.count;
    if (const std::optional<Port>& port = target.port) {
        input.options.numa_node = port->numa_node;
        input.read_counters = [of = *port] { return capture::verbs::read_error_counters(of); };
        if (port->method == Method::netdev)
            input.comments.push_back(fmt::format("{}: {}", port->name(), port->obstacle));
    }
    return input;
}

Inputs open_live(const Options& options, FrontEnd& front_end) {
    Inputs inputs{.comments = {"Host: " + host_name()}};
    std::vector<capture::LiveInput> opened;
    CpuPlan plan;
    for (const Target& target : resolve_all(options.interfaces, front_end)) {
        const std::size_t index = opened.size();
        const cpu_set_t cpus =
            plan.reserve(index < options.cpus.size() ? std::optional(options.cpus[index]) : std::nullopt,
                         target.port ? target.port->local_cpus : std::vector<int>{});
        // Capabilities belong to threads, and a polling thread needs none.
        opened.emplace_back(open_target(target, options)).options.prepare_thread = [cpus] {
            become_polling_thread(cpus);
            health::drop_capabilities();
        };
        if (target.port) inputs.ports.push_back(*target.port);
    }
    plan.leave_reserved();
    inputs.feed = std::make_unique<capture::LiveFeed>(std::move(opened));
    health::drop_capabilities();
    return inputs;
}

}  // namespace

Inputs open_inputs(const Options& options, FrontEnd& front_end) {
    if (options.input.empty()) return open_live(options, front_end);
    health::drop_capabilities();
    auto file = std::make_unique<capture::FileFeed>(
        options.input, [cut = options.cut](std::uint32_t link_type) { return make_cutter(cut, link_type); });
    std::vector<std::string> comments = file->comments();
    return {std::move(file), {}, std::move(comments)};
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
}

}  // namespace rdmascope::extcap
