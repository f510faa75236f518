#include "dissector/analysis/job/host_graph.hpp"

#include <boost/pending/disjoint_sets.hpp>
#include <boost/unordered/unordered_flat_map.hpp>

namespace rdmascope::analysis {
namespace {

/// How soon each host answers, at best. `latest_time` if unknown.
std::vector<Nanoseconds> answer_times(const HostGroup& group) {
    std::vector<Nanoseconds> times(group.hosts.size(), latest_time);
    for (const HostPair& pair : group.pairs) {
        for (const std::size_t side : {0, 1}) {
            Nanoseconds& time = times[pair.ends[1 - side]];
            time = std::min(time, pair.round_trips[side].value_or(latest_time));
        }
    }
    return times;
}

/// All hosts as one group, connected or not.
HostGroup gather_pairs(const std::vector<ConnectionSummary>& connections) {
    HostGroup all;
    boost::unordered_flat_map<wire::Address, std::uint32_t, wire::AddressHash> hosts;
    boost::unordered_flat_map<std::uint64_t, std::uint32_t> pairs;
    const auto index_of = [&](const wire::Address& address) {
        const auto [at, is_new] = hosts.try_emplace(address, all.hosts.size());
        if (is_new) all.hosts.push_back(address);
        return at->second;
    };
    for (const ConnectionSummary& one : connections) {
        if (!one.is_tracked() || !wire::is_reliable(one.transport) || one.a.address == one.b.address ||
            one.a.request_packets + one.b.request_packets == 0 || one.a.is_storage_client() ||
            one.b.is_storage_client())
            continue;
        const std::uint32_t a = index_of(one.a.address), b = index_of(one.b.address);
        const auto [at, is_new] =
            pairs.try_emplace(std::uint64_t{std::min(a, b)} << 32 | std::max(a, b), all.pairs.size());
        HostPair& pair = is_new ? all.pairs.emplace_back(HostPair{{a, b}}) : all.pairs[at->second];
        pair.bytes += one.a.bytes + one.b.bytes;
        for (const auto& [end, host] : {std::pair(&one.a, a), std::pair(&one.b, b)}) {
            const std::size_t side = pair.ends[0] == host ? 0 : 1;
            if (end->shortest_round_trip.value_or(latest_time) >=
                pair.round_trips[side].value_or(latest_time))
                continue;
            pair.round_trips[side] = end->shortest_round_trip;
            pair.is_timed_at_home[side] = end->is_timed_at_home;
        }
    }
    return all;
}

}  // namespace

std::optional<std::uint32_t> HostGroup::hub() const {
    if (hosts.size() == 2) {
        const std::vector<Nanoseconds> times = answer_times(*this);
        return std::max(times[0], times[1]) == latest_time
                   ? std::nullopt
                   : std::optional<std::uint32_t>(times[1] < times[0]);
    }
    for (const std::uint32_t host : pairs.front().ends) {
        if (std::ranges::all_of(
                pairs, [&](const HostPair& pair) { return pair.ends[0] == host || pair.ends[1] == host; }))
            return host;
    }
    return std::nullopt;
}

std::optional<std::uint32_t> HostGroup::capture_host() const {
    const std::optional<std::uint32_t> centre = hub();
    if (!centre) return std::nullopt;
    std::vector<Nanoseconds> times = answer_times(*this);
    const Nanoseconds own = std::exchange(times[*centre], latest_time), others = std::ranges::min(times);
    // Only a capture point that is about as far from the hub as from the others is a mirror for certain.
    const bool is_mirror = own != latest_time && others != latest_time && own > others / 3 * 2;
    return is_mirror ? std::nullopt : centre;
}

std::vector<HostGroup> find_host_groups(const std::vector<ConnectionSummary>& connections) {
    const HostGroup all = gather_pairs(connections);
    boost::disjoint_sets_with_storage<> sets(all.hosts.size());
    for (const HostPair& pair : all.pairs) sets.union_set(pair.ends[0], pair.ends[1]);

    constexpr auto none = ~std::uint32_t{0};
    std::vector<HostGroup> groups;
    std::vector<std::uint32_t> group_of_root(all.hosts.size(), none), place(all.hosts.size());
    for (std::uint32_t host = 0; host < all.hosts.size(); ++host) {
        std::uint32_t& group = group_of_root[sets.find_set(host)];
        if (group == none) {
            group = groups.size();
            groups.emplace_back();
        }
        place[host] = groups[group].hosts.size();
        groups[group].hosts.push_back(all.hosts[host]);
    }
    for (HostPair pair : all.pairs) {
        HostGroup& group = groups[group_of_root[sets.find_set(pair.ends[0])]];
        pair.ends = {place[pair.ends[0]], place[pair.ends[1]]};
        group.pairs.push_back(pair);
    }
    return groups;
}

}  // namespace rdmascope::analysis
