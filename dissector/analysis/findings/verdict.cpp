#include "dissector/analysis/findings/verdict.hpp"

#include <map>
#include <set>
#include <tuple>

namespace rdmascope::analysis {
namespace {

using wire::Address;
using Scope = Sharing::Scope;

/// Two suspects may meet at a host by chance.
constexpr std::size_t fewest_for_hub = 3;

struct Group {
    Scope scope = Scope::alone;
    /// The blamed host, the path's ends, or the host that all the paths meet at.
    Address first;
    Address second;
    /// Worst first.
    std::vector<const Conclusion*> members;

    FindingKind kind() const { return members.front()->kind; }
    bool is_note() const { return members.front()->severity == Severity::info; }
    std::uint64_t events() const {
        std::uint64_t sum = 0;
        for (const Conclusion* member : members) sum += member->evidence.count;
        return sum;
    }
    void join(const Group& other, Scope wider) {
        scope = wider;
        members.insert(members.end(), other.members.begin(), other.members.end());
    }
    std::size_t host_count() const {
        std::set<Address> hosts;
        for (const Conclusion* member : members) {
            if (member->path) hosts.insert({member->path->first, member->path->second});
        }
        return hosts.size();
    }
    /// The hosts that every member has at one end.
    std::vector<Address> common_ends() const {
        const auto path = members.front()->path;
        if (!path || scope < Scope::host) return {};
        std::vector<Address> ends{path->first, path->second};
        for (const Conclusion* member : members) {
            std::erase_if(ends, [&](const Address& end) {
                return !member->path || (member->path->first != end && member->path->second != end);
            });
        }
        return ends;
    }
};

auto weight(const Conclusion& conclusion) {
    Severity severity = conclusion.severity;
    for (const Conclusion& effect : conclusion.effects) severity = std::max(severity, effect.severity);
    // A finding about the traffic says more than one about the capture.
    const bool is_about_traffic = conclusion.blames.part != Blame::Part::capture;
    // Among equals the earliest leads. Stream numbers would not do: a recording has its own.
    const Tally& evidence = conclusion.evidence;

    return std::tuple(severity, is_about_traffic, evidence.time_lost, evidence.count,
                      -evidence.when.value_or(Interval{}).from);
}

/// Notes are kept apart from alarms, whose count they would swell.
std::vector<Group> group_by_suspect(const std::vector<Conclusion>& conclusions) {
    std::vector<Group> groups;
    std::map<std::tuple<FindingKind, bool, Scope, Address, Address, std::size_t>, std::size_t> index;
    for (const Conclusion& conclusion : conclusions) {
        Group group{.members = {&conclusion}};
        if (conclusion.kind == FindingKind::straggler || conclusion.kind == FindingKind::slow_path) {
            group.scope = Scope::alone;
        } else if (conclusion.sharing.scope == Scope::capture) {
            group.scope = Scope::capture;
        } else if (conclusion.blames.hosts.size() == 1) {
            group = {Scope::host, conclusion.blames.hosts.front(), {}, {&conclusion}};
        } else if (conclusion.path) {
            group = {Scope::path, conclusion.path->first, conclusion.path->second, {&conclusion}};
        }
        const auto [at, fresh] = index.try_emplace(
            {group.kind(), group.is_note(), group.scope, group.first, group.second,
             group.scope == Scope::capture ? conclusion.observations.front().facts.index() : 0},
            groups.size());
        if (fresh || group.scope == Scope::alone) {
            groups.push_back(std::move(group));
        } else {
            groups[at->second].members.push_back(&conclusion);
        }
    }
    return groups;
}

/// Losses on both sides of the capture point, or on the paths from many hosts to one, are one story.
std::vector<Group> group_by_shared_end(std::vector<Group> groups) {
    using Key = std::tuple<FindingKind, bool, Address>;
    std::map<Key, std::size_t> shared, index;
    for (const Group& group : groups) {
        for (const Address& end : group.common_ends()) ++shared[{group.kind(), group.is_note(), end}];
    }
    std::vector<Group> merged;
    for (Group& group : groups) {
        const std::vector<Address> ends = group.common_ends();
        const auto key = [&](const Address& end) { return Key{group.kind(), group.is_note(), end}; };
        const auto hub =
            std::ranges::max_element(ends, {}, [&](const Address& end) { return shared[key(end)]; });
        const bool has_hub = hub != ends.end() && shared[key(*hub)] >= fewest_for_hub;
        const std::size_t at =
            has_hub ? index.try_emplace(key(*hub), merged.size()).first->second : merged.size();
        if (at == merged.size()) {
            merged.push_back(std::move(group));
        } else {
            merged[at].join(group, Scope::hub);
        }
    }
    return merged;
}

/// A cause that shows all over is no fault of each host that shows it. A group that stands out stays apart.
std::vector<Group> group_widespread(std::vector<Group> groups) {
    struct Spread {
        std::size_t groups = 0;
        std::uint64_t events = 0;
        std::optional<std::size_t> merged_at;
    };
    std::map<std::pair<FindingKind, bool>, Spread> kinds;
    for (const Group& group : groups) {
        Spread& spread = kinds[{group.kind(), group.is_note()}];
        spread.groups += group.scope >= Scope::host;
        spread.events += group.events();
    }
    std::vector<Group> merged;
    for (Group& group : groups) {
        Spread& spread = kinds[{group.kind(), group.is_note()}];
        const bool one_of_many = group.scope >= Scope::host && spread.groups > fewest_for_hub &&
                                 group.events() * 2 <= spread.events;
        if (one_of_many && spread.merged_at) {
            merged[*spread.merged_at].join(group, Scope::fabric);
            continue;
        }
        if (one_of_many) spread.merged_at = merged.size();
        merged.push_back(std::move(group));
    }
    return merged;
}

template <class Value>
void sort_and_unite(std::vector<Value>& values) {
    std::ranges::sort(values);
    values.erase(std::unique(values.begin(), values.end()), values.end());
}

/// The first member's observations, with everyone's counts.
Conclusion sum(const std::vector<const Conclusion*>& members) {
    Conclusion all = *members.front();
    all.effects.clear();
    all.sharing.members = members.size();
    for (const Conclusion* member : std::span(members).subspan(1)) {
        all.absorb(*member);
        all.streams.insert(all.streams.end(), member->streams.begin(), member->streams.end());
        all.blames.hosts.insert(all.blames.hosts.end(), member->blames.hosts.begin(),
                                member->blames.hosts.end());
    }
    sort_and_unite(all.streams);
    sort_and_unite(all.blames.hosts);
    if (all.blames.part == Blame::Part::path && all.blames.hosts.size() > 1) all.blames.hosts.clear();
    return all;
}

Conclusion tell(const Group& group) {
    Conclusion all = sum(group.members);
    all.sharing = {group.scope, group.members.size(), group.common_ends(), group.host_count()};
    if (all.blames.part == Blame::Part::path && group.scope >= Scope::hub)
        all.blames.hosts = group.scope == Scope::hub && all.sharing.common_ends.size() == 1
                               ? all.sharing.common_ends
                               : std::vector<Address>();

    std::map<FindingKind, std::vector<const Conclusion*>> effects;
    for (const Conclusion* member : group.members) {
        for (const Conclusion& effect : member->effects) effects[effect.kind].push_back(&effect);
    }
    for (auto& [kind, members] : effects) {
        std::iter_swap(members.begin(), std::ranges::max_element(
                                            members, {}, [](const Conclusion* one) { return weight(*one); }));
        all.effects.push_back(sum(members));
    }
    return all;
}

}  // namespace

void rank(std::vector<Conclusion>& conclusions) {
    std::ranges::stable_sort(conclusions, [](const Conclusion& one, const Conclusion& other) {
        return weight(one) > weight(other);
    });
    for (Conclusion& conclusion : conclusions) rank(conclusion.effects);
}

std::vector<Conclusion> merge_shared(const std::vector<Conclusion>& conclusions) {
    std::vector<Conclusion> told;
    for (const Group& group : group_widespread(group_by_shared_end(group_by_suspect(conclusions))))
        told.push_back(tell(group));
    rank(told);
    return told;
}

}  // namespace rdmascope::analysis
