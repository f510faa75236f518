#include "dissector/analysis/host/host_log.hpp"

namespace rdmascope::analysis {
namespace {

/// A port has 256 GIDs at most, but they may change.
constexpr std::size_t most_addresses = 1024;
/// Each search for an owner looks at all runs that had its address.
constexpr std::size_t most_runs = 256;

/// A file that was cut off lacks the notes on its last packets.
bool was_watched(const PortLog& port, Interval time) {
    constexpr Nanoseconds slack = 2 * HostLog::heartbeat;
    return time.from <= port.time.to + slack && time.to >= port.time.from - slack;
}

}  // namespace

PortLog::Rise PortLog::total_rise(const std::string& counter) const {
    const auto found = rises.find(counter);
    if (found == rises.end()) return {};
    Rise total{.time = {found->second.begin()->first, found->second.rbegin()->first}};
    for (const auto& reading : found->second) total.amount += reading.second;
    return total;
}

void HostLog::add(const HostNote& note) {
    const PortKey key{note.run, note.port};
    Port& port = ports_.try_emplace(key, Port{{note.port, {note.time, note.time}}}).first->second;
    port.time = {std::min(port.time.from, note.time), std::max(port.time.to, note.time)};
    for (const PortAddress& one : note.addresses) {
        if (port.addresses.size() == most_addresses || std::ranges::count(port.addresses, one) != 0) continue;
        port.addresses.push_back(one);
        if (std::set<PortKey>& runs = ports_by_address_[one.address]; runs.size() < most_runs)
            runs.insert(key);
    }
    for (const Holding& holding : note.holdings) {
        const auto owner = std::make_shared<const Owner>(holding.owner);
        for (const std::uint32_t qpn : holding.qpns) {
            Tenure& tenure =
                port.tenures.try_emplace({qpn, holding.time.from}, Tenure{owner, latest_time}).first->second;
            tenure.to = std::min(tenure.to, holding.time.to);
        }
        size_ += holding.qpns.size();
    }
    if (note.is_link_up) port.link_changes[note.time] = *note.is_link_up;
    for (const auto& [counter, amount] : note.rises) port.rises[counter][note.time] = amount;
    size_ += 1 + note.rises.size();
}

void HostLog::merge(HostLog other) {
    ports_.merge(other.ports_);
    for (auto& [address, keys] : other.ports_by_address_) ports_by_address_[address].merge(keys);
    size_ += other.size_;
}

const Owner* HostLog::owner_of(const wire::Address& address, std::uint32_t qpn, Nanoseconds time) const {
    const auto keys = ports_by_address_.find(address);
    if (keys == ports_by_address_.end()) return nullptr;
    const Owner* found = nullptr;
    for (const PortKey& key : keys->second) {
        const Port& port = ports_.at(key);
        // A rotated file's summary has connections from before its first note.
        if (!was_watched(port, {time, latest_time})) continue;
        // The host is asked only now and then, so a tenure overlaps the one before it.
        auto at = port.tenures.upper_bound({qpn, time});
        for (int back = 0; back < 2 && at != port.tenures.begin(); ++back) {
            const auto& [start, tenure] = *--at;
            // One that a later tenure has followed is over, even if no note says when it ended.
            if (start.first != qpn || tenure.to < time || (back != 0 && tenure.to == latest_time)) break;
            if (found != nullptr && *found != *tenure.owner) return nullptr;
            found = tenure.owner.get();
        }
    }
    return found;
}

std::vector<const PortLog*> HostLog::ports_during(Interval time) const {
    std::vector<const PortLog*> ports;
    for (const auto& [key, port] : ports_) {
        if (was_watched(port, time)) ports.push_back(&port);
    }
    std::ranges::sort(ports, {}, [](const PortLog* port) { return std::tie(port->time.from, port->name); });
    return ports;
}

}  // namespace rdmascope::analysis
