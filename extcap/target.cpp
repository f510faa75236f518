#include "extcap/target.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "capture/netdev/driver_counters.hpp"

namespace rdmascope::extcap {
namespace {

using capture::verbs::Port;

/// Of a driver's thousands of counters, those of the physical port, by the names that mlx5 gives them.
bool tells_of_trouble(std::string_view name) {
    constexpr std::array endings{"_discards_phy",   "_buf_discard",       "_cong_discard",
                                 "_crc_errors_phy", "_oversize_pkts_phy", "_pause_ctrl_phy",
                                 "_pause",          "rx_symbol_err_phy"};
    return std::ranges::any_of(endings, [&](const char* end) { return name.ends_with(end); });
}

}  // namespace

capture::format::Counters Target::driver_counters() const {
    const std::vector<std::string> members =
        port ? port->bond_members : capture::verbs::read_bond_members("/sys/class/net/" + netdev);
    if (members.empty()) return capture::netdev::read_driver_counters(netdev);
    capture::format::Counters sums;
    for (const std::string& member : members) {
        for (const auto& [counter_name, value] : capture::netdev::read_driver_counters(member))
            sums[counter_name] += value;
    }
    return sums;
}

capture::format::Counters Target::error_counters() const {
    capture::format::Counters counters = driver_counters();
    std::erase_if(counters, [](const auto& each) { return !tells_of_trouble(each.first); });
    if (port) counters.merge(read_error_counters(*port));
    if (const std::string drops(capture::format::drop_counter); others_drops && counters.erase(drops) != 0) {
        if (const std::optional<std::uint64_t> value = others_drops->read()) counters[drops] = *value;
    }
    return counters;
}

std::optional<std::uint64_t> Target::counter(const std::string& counter_name) const {
    if (others_drops && counter_name == capture::format::drop_counter) return others_drops->read();
    if (const auto value = port ? read_counter(*port, counter_name) : std::nullopt) return value;
    return capture::format::find_counter(driver_counters(), counter_name);
}

Target find_target(const std::vector<Port>& ports, const std::string& name) {
    if (const std::optional<Port> port = capture::verbs::find_port(ports, name)) return {port, port->netdev};
    const auto above = std::ranges::find(ports, name, &Port::netdev);
    return {above == ports.end() ? std::nullopt : std::optional(*above), name, true};
}

void check_targets(const std::vector<Target>& targets, const std::vector<std::string>& counter_names) {
    std::set<std::string> seen;
    for (const Target& target : targets) {
        if (target.name().empty() || seen.insert(target.name()).second) continue;
        throw std::runtime_error(
            fmt::format("{} is named twice: every packet would look duplicated.", target.name()));
    }
    for (const std::string& name : counter_names) {
        if (std::ranges::any_of(targets, [&](const Target& each) { return each.counter(name).has_value(); }))
            continue;
        throw std::runtime_error(fmt::format(
            "no interface of this capture has a counter '{}'. The names are those of `ethtool -S`, "
            "and in /sys/class/infiniband/*/ports/*/hw_counters and counters.",
            name));
    }
}

}  // namespace rdmascope::extcap
