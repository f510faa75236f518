#include "extcap/health/doctor.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dissector/analysis/units.hpp"
#include "extcap/health/checks.hpp"
#include "extcap/health/privileges.hpp"

namespace rdmascope::extcap::health {
namespace {

using capture::verbs::Port;

std::vector<Interface> choose_interfaces(const Options& options) {
    const std::vector<Port> ports = capture::verbs::list_ports();
    std::vector<Interface> chosen;
    if (options.interfaces.empty()) {
        for (const Port& port : ports) chosen.push_back({port.name(), port});
    }
    for (const std::string& name : options.interfaces) {
        if (const std::optional<Port> port = capture::verbs::find_port(ports, name)) {
            chosen.push_back({port->name(), port});
            continue;
        }
        const auto above = std::ranges::find(ports, name, &Port::netdev);
        chosen.push_back({name, above == ports.end() ? std::nullopt : std::optional(*above), true});
    }
    return chosen;
}

std::uint64_t link_rate(const Interface& interface) {
    if (interface.port) return interface.port->bits_per_second.value_or(0);
    const std::string megabits = first_line("/sys/class/net/" + interface.name + "/speed").value_or("");
    return std::max(0LL, std::atoll(megabits.c_str())) * 1'000'000;
}

/// Without -i the ports are alternatives, so the host must suit the most demanding one and not their sum.
std::vector<Interface> captured_together(const Options& options, std::vector<Interface> interfaces) {
    if (!options.interfaces.empty() || interfaces.empty()) return interfaces;
    const auto demand = [](const Interface& each) { return std::pair(each.is_sniffed(), link_rate(each)); };
    return {std::ranges::max(interfaces, {}, demand)};
}

std::string verdict(const Checklist& list, bool can_run) {
    if (!can_run) return "This capture cannot run: see the lines marked FAILED.";
    const unsigned troubles = list.count(Status::warning) + list.count(Status::failed);
    if (troubles == 0) return "Nothing was found in the way of a lossless capture.";
    return fmt::format("A capture can run, but {} found trouble.", analysis::format_count(troubles, "check"));
}

}  // namespace

int run_doctor(const Options& options) {
    const std::vector<Interface> interfaces = choose_interfaces(options);
    const std::vector<Interface> together = captured_together(options, interfaces);
    Checklist list;
    list.heading("This host");
    check_host(options, together, list);
    if (interfaces.empty()) {
        list.add(Status::failed, "RDMA devices", "None. For a plain NIC on a mirror port, name it with -i.",
                 "sudo apt-get install ibverbs-providers && sudo modprobe ib_uverbs");
    }
    bool can_run = list.count(Status::failed) == 0;

    std::size_t working = 0;
    for (const Interface& interface : interfaces) {
        list.heading(interface.port ? fmt::format("{} ({})", interface.name, interface.port->summary())
                                    : interface.name);
        working += check_interface(options, interface, list) ? 1 : 0;
    }
    can_run &= working >= together.size();

    drop_capabilities();
    std::uint64_t bits_per_second = 0;
    for (const Interface& interface : together) bits_per_second += link_rate(interface);
    const unsigned failed_before = list.count(Status::failed);
    list.heading("Output");
    check_output(options, bits_per_second, list);
    can_run &= list.count(Status::failed) == failed_before;

    list.heading(verdict(list, can_run));
    return can_run ? 0 : exit_failed;
}

}  // namespace rdmascope::extcap::health
