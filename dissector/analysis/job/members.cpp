#include "dissector/analysis/job/members.hpp"

namespace rdmascope::analysis {
namespace {

/// A trickle, and a short gap, are less than one part in so many.
constexpr std::uint64_t minor_part = 16;

double mean_length(const GapSums& gaps) {
    return gaps.count != 0 ? static_cast<double>(gaps.length) / static_cast<double>(gaps.count) : 0;
}

/// Its octaves without the longest, which are too rare to be a habit.
std::span<const GapSums> habits(const HostTurns& turns) {
    std::span<const GapSums> octaves = turns.octaves;
    // Gaps of about one length may fall into two octaves.
    while (!octaves.empty() &&
           (octaves.back().count == 0 ||
            octaves.back().count + (octaves.size() > 1 ? octaves[octaves.size() - 2].count : 0) <
                HostTurns::fewest_rounds))
        octaves = octaves.first(octaves.size() - 1);
    if (octaves.size() > 1 && octaves.back().count < HostTurns::fewest_rounds &&
        mean_length(octaves.back()) > 1.5 * mean_length(octaves[octaves.size() - 2]))
        octaves = octaves.first(octaves.size() - 1);
    return octaves;
}

JobHost measure(const HostTurns& turns, std::uint32_t host) {
    JobHost member{.turns = &turns, .host = host, .span = static_cast<double>(turns.active.length())};
    const std::span<const GapSums> usual = habits(turns);
    for (const GapSums& rare : std::span(turns.octaves).subspan(usual.size()))
        member.span -= static_cast<double>(rare.length);
    double all = 0;
    for (const GapSums& gaps : usual) {
        all += static_cast<double>(gaps.length);
        member.usual_gap += static_cast<double>(gaps.length) * mean_length(gaps);
    }
    if (all != 0) member.usual_gap /= all;
    return member;
}

/// Returns the number of pairs that exchange more than a trickle.
std::size_t count_peers(const HostGroup& group, std::vector<JobHost>& members) {
    std::vector<std::uint64_t> busiest(group.hosts.size());
    for (const HostPair& pair : group.pairs) {
        for (const std::uint32_t host : pair.ends) busiest[host] = std::max(busiest[host], pair.bytes);
    }
    std::vector<JobHost*> by_host(group.hosts.size());
    for (JobHost& member : members) by_host[member.host] = &member;
    std::size_t pairs = 0;
    for (const HostPair& pair : group.pairs) {
        if (pair.bytes < std::max(busiest[pair.ends[0]], busiest[pair.ends[1]]) / minor_part) continue;
        ++pairs;
        for (const std::uint32_t host : pair.ends) {
            JobHost* const member = by_host[host];
            if (member == nullptr) continue;
            ++member->peers;
            const std::size_t from_peer = pair.ends[0] == host ? 1 : 0;
            const Nanoseconds round_trip = pair.round_trips[from_peer].value_or(0);
            if (pair.is_timed_at_home[from_peer]) {
                member->way_to_peers = std::max(member->way_to_peers, round_trip / 2);
            } else {
                member->round_trip = std::max(member->round_trip, round_trip);
            }
        }
    }
    return pairs;
}

bool is_symmetric(const std::vector<JobHost>& members) {
    // A host's summary may list only some of its connections.
    constexpr std::uint32_t many_peers = 32;
    return std::ranges::all_of(members, [&](const JobHost& one) {
        return one.peers > 1 &&
               std::min(one.peers, many_peers) == std::min(members.front().peers, many_peers);
    });
}

}  // namespace

double median(std::vector<double> values) {
    if (values.empty()) return 0;
    const auto middle = values.begin() + static_cast<std::ptrdiff_t>(values.size() / 2);
    std::ranges::nth_element(values, middle);
    return *middle;
}

const HostTurns* find_balanced_turns(const wire::Address& host, const std::vector<HostTurns>& turns) {
    constexpr std::uint64_t lopsided = 4;
    const auto found = std::ranges::lower_bound(turns, host, {}, &HostTurns::address);
    if (found == turns.end() || found->address != host) return nullptr;
    const bool is_balanced = found->sent_bytes / lopsided <= found->received_bytes &&
                             found->received_bytes / lopsided <= found->sent_bytes;
    return is_balanced ? &*found : nullptr;
}

std::optional<Job> find_job(const HostGroup& group, const Summary& summary) {
    if (group.hosts.size() < Job::fewest_members) return std::nullopt;
    Job job{.group = group, .has_one_clock = !summary.is_job};
    for (std::uint32_t host = 0; host < group.hosts.size(); ++host) {
        const HostTurns* const found = find_balanced_turns(group.hosts[host], summary.turns);
        if (found == nullptr) continue;
        if (const JobHost member = measure(*found, host); member.span > 0 && member.usual_gap > 0)
            job.members.push_back(member);
    }
    const std::size_t pairs = count_peers(group, job.members);
    std::erase_if(job.members, [](const JobHost& one) { return one.peers == 0; });
    if (job.members.size() < Job::fewest_members) return std::nullopt;

    std::vector<double> gaps;
    gaps.reserve(job.members.size());
    for (const JobHost& member : job.members) gaps.push_back(member.usual_gap);
    job.usual_gap = median(gaps);
    for (JobHost& member : job.members) {
        for (const GapSums& octave : habits(*member.turns)) {
            if (mean_length(octave) * minor_part >= job.usual_gap) member.gaps += octave;
            if (mean_length(octave) * 2 >= member.usual_gap) member.rounds += octave;
        }
    }
    job.shape = is_symmetric(job.members)    ? Job::Shape::symmetric
                : pairs < group.hosts.size() ? Job::Shape::tree
                                             : Job::Shape::other;
    return job;
}

}  // namespace rdmascope::analysis
