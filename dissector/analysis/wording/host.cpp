#include "dissector/analysis/wording/host.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/unordered/unordered_flat_map.hpp>

#include "dissector/analysis/wording/fault.hpp"
#include "dissector/analysis/wording/printable.hpp"
#include "dissector/analysis/wording/units.hpp"

namespace rdmascope::analysis {
namespace {

using OwnedByStream = boost::unordered_flat_map<std::uint32_t, const Connection*>;

std::vector<std::string> first_few(std::vector<std::string> lines) {
    constexpr std::size_t few = 6;
    if (lines.size() <= few) return lines;
    const std::size_t more = lines.size() - few;
    lines.resize(few);
    lines.push_back(fmt::format("({} more)", more));
    return lines;
}

/// Each owner once, with the first of its QPs.
std::vector<std::string> owners_of(const Finding& finding, const OwnedByStream& owned) {
    constexpr std::size_t most_owners = 3;
    std::vector<const Owner*> named;
    std::vector<std::string> lines;
    for (const std::uint32_t stream : finding.streams) {
        const auto found = owned.find(stream);
        if (found == owned.end()) continue;
        for (const End* end : {&found->second->a, &found->second->b}) {
            const Owner* owner = found->second->owner_of(*end);
            if (owner == nullptr ||
                std::ranges::any_of(named, [&](const Owner* one) { return *one == *owner; }))
                continue;
            if (named.size() == most_owners) {
                lines.emplace_back("and others");
                return lines;
            }
            named.push_back(owner);
            lines.push_back(fmt::format("{}: {}", party_name(*end), describe(*owner)));
        }
    }
    return lines;
}

}  // namespace

std::string describe(const Owner& owner) {
    if (!owner.pid) return printable("kernel module " + owner.module);
    // As Docker and crictl shorten it.
    constexpr std::size_t short_id = 12;
    const std::string& name = owner.command_line.empty() ? owner.command : owner.command_line;
    return printable(fmt::format("{} (pid {}{})", name.empty() ? "a process" : name, *owner.pid,
                                 !owner.pod.empty() ? ", pod " + owner.pod
                                 : !owner.container.empty()
                                     ? ", container " + owner.container.substr(0, short_id)
                                     : ""));
}

void name_owners(Report& report, const HostLog& log) {
    if (log.empty()) return;
    OwnedByStream owned;
    for (Connection& connection : report.connections) {
        // Near its ends, the QP may seem to be another owner's too.
        const Nanoseconds middle =
            connection.first_time + elapsed(connection.first_time, connection.last_time) / 2;
        for (const End* end : {&connection.a, &connection.b}) {
            const Owner* owner = end->qpn ? log.owner_of(end->address, *end->qpn, middle) : nullptr;
            if (owner != nullptr) connection.owners.edit().at(end == &connection.a ? 0 : 1) = *owner;
        }
        if (connection.owners) owned.emplace(connection.stream, &connection);
    }
    for (std::vector<Finding>* list : {&report.findings, &report.verdict}) {
        for (Finding& finding : *list) finding.owners = owners_of(finding, owned);
    }
}

std::vector<std::string> describe_link_changes(const std::vector<const PortLog*>& ports) {
    std::vector<std::string> lines;
    for (const PortLog* port : ports) {
        for (auto change = port->link_changes.begin(); change != port->link_changes.end(); ++change) {
            if (change->second) continue;
            const auto next = std::next(change);
            const bool came_back = next != port->link_changes.end() && next->second;
            lines.push_back(fmt::format(
                "The link of {} was down from {}{}.", printable(port->name), format_time(change->first),
                came_back ? ", for " + format_duration(next->first - change->first) : " on"));
        }
    }
    return first_few(std::move(lines));
}

std::vector<std::string> describe_rises(const std::vector<const PortLog*>& ports) {
    std::vector<std::string> lines;
    for (const PortLog* port : ports) {
        for (const auto& counter : port->rises) {
            const PortLog::Rise rise = port->total_rise(counter.first);
            lines.push_back(fmt::format(
                "{} of {} rose by {}, {} {}{}.", printable(counter.first.substr(0, Owner::longest_text)),
                printable(port->name), rise.amount, rise.time.length() == 0 ? "just before" : "from",
                format_time(rise.time.from),
                rise.time.length() == 0 ? "" : " for " + format_duration(rise.time.length())));
        }
    }
    return first_few(std::move(lines));
}

std::vector<std::string> describe_addresses(const std::vector<const PortLog*>& ports, const Report& report) {
    std::set<wire::Address> hosts;
    for (const HostRow& row : report.host_rows) hosts.insert(row.address);
    std::set<std::string> lines;
    for (const PortLog* port : ports) {
        std::map<wire::Address, std::vector<std::string>> entries;
        for (const PortAddress& one : port->addresses) {
            if (!one.gid_index || !hosts.contains(one.address)) continue;
            entries[one.address].push_back(fmt::format("{} ({}{}{})", *one.gid_index, one.type,
                                                       one.netdev.empty() ? "" : ", ", one.netdev));
        }
        for (const auto& [address, gids] : entries) {
            lines.insert(printable(fmt::format("{} has {} as GID {}.", port->name, to_string(address),
                                               fmt::join(gids, " and "))));
        }
    }
    return first_few({lines.begin(), lines.end()});
}

}  // namespace rdmascope::analysis
