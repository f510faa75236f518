#include "extcap/health/doctor.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dissector/analysis/wording/units.hpp"
#include "extcap/health/checks.hpp"
#include "extcap/health/privileges.hpp"

namespace rdmascope::extcap::health {
namespace {

using capture::verbs::Port;

std::vector<Target> named_or_all(const Options& options) {
    const std::vector<Port> ports = capture::verbs::list_ports();
    std::vector<Target> chosen;
    for (const std::string& name : options.interfaces) chosen.push_back(find_target(ports, name));
    if (!chosen.empty()) return chosen;
    for (const Port& port : ports) chosen.push_back({port, port.netdev});
    return chosen;
}

std::string title(const Target& target) {
    if (!target.port) return target.netdev;
    return fmt::format("{} ({})", target.by_netdev ? target.netdev : target.port->name(),
                       target.port->summary());
}

std::uint64_t link_rate(const Target& target) {
    if (target.port) return target.port->bits_per_second.value_or(0);
    const std::string megabits = first_line("/sys/class/net/" + target.netdev + "/speed").value_or("");
    return std::max(0LL, std::atoll(megabits.c_str())) * 1'000'000;
}

/// Without -i the ports are alternatives, so the host must suit the most demanding one and not their sum.
std::vector<Target> captured_together(const Options& options, std::vector<Target> targets) {
    if (!options.interfaces.empty() || targets.empty()) return targets;
    const auto demand = [](const Target& each) { return std::pair(each.sniffed(), link_rate(each)); };
    return {std::ranges::max(targets, {}, demand)};
}

std::string verdict(const Checklist& list, bool can_run) {
    if (!can_run) return "This capture cannot run: see the lines marked FAILED.";
    const unsigned troubles = list.count(Status::warning) + list.count(Status::failed);
    if (troubles == 0) return "Nothing was found in the way of a lossless capture.";
    return fmt::format("A capture can run, but {} found trouble.", analysis::format_count(troubles, "check"));
}

}  // namespace

int run_doctor(const Options& options) {
    const std::vector<Target> targets = named_or_all(options);
    const std::vector<Target> together = captured_together(options, targets);
    Checklist list;
    list.heading("This host");
    check_host(options, together, list);
    if (targets.empty()) {
        list.add(Status::failed, "RDMA devices", "None. For a plain NIC on a mirror port, name it with -i.",
                 "sudo apt-get install ibverbs-providers && sudo modprobe ib_uverbs");
    }
    try {
        check_targets(together, options.trigger.counters);
    } catch (const std::runtime_error& error) {
        list.add(Status::failed, "options", error.what());
    }
    bool can_run = list.count(Status::failed) == 0;

    std::size_t working = 0;
    for (const Target& target : targets) {
        list.heading(title(target));
        working += check_interface(options, target, list) ? 1 : 0;
    }
    can_run &= working >= together.size();

    drop_capabilities();
    std::uint64_t bits_per_second = 0;
    for (const Target& target : together) bits_per_second += link_rate(target);
    const unsigned failed_before = list.count(Status::failed);
    list.heading("Output");
    check_output(options, bits_per_second, list);
    can_run &= list.count(Status::failed) == failed_before;

    list.heading(verdict(list, can_run));
    return can_run ? 0 : exit_failed;
}

}  // namespace rdmascope::extcap::health
