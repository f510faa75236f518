// ACKs and the packets of one message come from the adapter, so their times say nothing of the application.
#include "dissector/analysis/job/stragglers.hpp"

namespace rdmascope::analysis {
namespace {

/// One direction of a pair, with the hosts whose links its round trip includes.
struct Probe {
    Nanoseconds round_trip;
    std::array<std::uint32_t, 2> hosts;
};

std::vector<Probe> list_probes(const HostGroup& group) {
    std::vector<Probe> probes;
    for (const HostPair& pair : group.pairs) {
        for (const std::size_t side : {0, 1}) {
            const std::uint32_t receiver = pair.ends[1 - side];
            if (const std::optional<Nanoseconds> time = pair.round_trips[side])
                probes.push_back(
                    {*time, {receiver, pair.is_timed_at_home[side] ? pair.ends[side] : receiver}});
        }
    }
    std::ranges::sort(probes, {}, &Probe::round_trip);
    return probes;
}

/// Each time that the host waits, its input and its answer take the extra way.
double share_of_delay(const JobHost& member, Nanoseconds extra) {
    double waits = 0;
    for (const GapSums& gaps : member.turns->octaves) {
        if (gaps.count != 0 && gaps.length / static_cast<Nanoseconds>(gaps.count) >= extra / 2)
            waits += static_cast<double>(gaps.count);
    }
    return std::min(1.0, waits * member.share(extra));
}

void find_long_delays(const Job& job, std::vector<SlowLink>& found) {
    constexpr Nanoseconds far_longer = 4;
    const std::vector<Probe> probes = list_probes(job.group);
    if (probes.empty()) return;
    // In a small ring, half of the pairs have the slow host in them.
    // Many captures are stamped in microseconds.
    const Nanoseconds usual = std::max(probes[probes.size() / 4].round_trip, microsecond);
    const std::size_t hosts = job.group.hosts.size();
    std::vector<Nanoseconds> best(hosts, latest_time);
    std::vector<std::size_t> slow_probes(hosts);
    for (const Probe& probe : probes) {
        for (const std::uint32_t host : probe.hosts) best[host] = std::min(best[host], probe.round_trip);
    }
    const auto is_slow = [&](std::uint32_t host) {
        return best[host] != latest_time && best[host] / far_longer > usual;
    };
    for (const Probe& probe : probes) {
        for (const std::uint32_t host : probe.hosts) slow_probes[host] += is_slow(host);
    }
    // A host that speaks only with the slow one is slow in all its pairs too, but it has fewer.
    std::vector<bool> stands_out(hosts);
    for (const auto& [time, ends] : probes) {
        for (const std::size_t side : {0, 1}) {
            if (ends[0] == ends[1] || slow_probes[ends[side]] > slow_probes[ends[1 - side]])
                stands_out[ends[side]] = true;
        }
    }
    for (const JobHost& member : job.members) {
        if (!is_slow(member.host) || !stands_out[member.host]) continue;
        found.push_back({.member = &member,
                         .round_trip = best[member.host],
                         .usual_round_trip = usual,
                         .share = share_of_delay(member, best[member.host] - usual)});
    }
}

void find_low_speeds(const Job& job, std::vector<SlowLink>& found) {
    // Link speeds differ by a factor of 2 or more. Where the others do not agree, the stamps are rough, and
    // it takes more.
    constexpr double far_slower = 1.8, agreement = 1.25, beyond_doubt = 6;
    const auto time_per_byte = [](const JobHost& one) {
        return static_cast<double>(one.turns->train_time) /
               std::max(1.0, static_cast<double>(one.turns->train_bytes));
    };
    std::vector<double> times;
    times.reserve(job.members.size());
    for (const JobHost& member : job.members) times.push_back(time_per_byte(member));
    std::ranges::sort(times);
    const double usual = times[(times.size() - 1) * 2 / 3];
    if (usual == 0) return;
    const double slowest_usual = usual * (usual <= agreement * times.front() ? far_slower : beyond_doubt);
    for (const JobHost& member : job.members) {
        const double own = time_per_byte(member);
        if (own < slowest_usual || std::ranges::count(found, &member, &SlowLink::member) != 0) continue;
        const double extra = (own - usual) * static_cast<double>(member.turns->sent_bytes);
        found.push_back({.member = &member,
                         .bits_per_second = 8e9 / own,
                         .usual_bits_per_second = 8e9 / usual,
                         .share = std::min(1.0, extra / member.span)});
    }
}

}  // namespace

std::vector<SlowLink> find_slow_links(const Job& job) {
    std::vector<SlowLink> found;
    const auto drop_harmless = [&] {
        std::erase_if(found, [](const SlowLink& one) { return one.share < harmful_share; });
    };
    find_long_delays(job, found);
    drop_harmless();
    find_low_speeds(job, found);
    drop_harmless();
    // So many are a matter of the fabric's layout, and not of single links.
    if (found.size() * 3 > job.members.size()) found.clear();
    return found;
}

}  // namespace rdmascope::analysis
