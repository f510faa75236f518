#include "dissector/analysis/findings/verdict.hpp"

#include <fmt/format.h>

#include <map>
#include <set>
#include <tuple>

#include "dissector/analysis/units.hpp"

namespace rdmascope::analysis {
namespace {

using wire::Address;

/// What its connections have in common.
enum class Scope : std::uint8_t { alone, capture, host, path, hub, fabric };

struct Group {
    Scope scope = Scope::alone;
    /// The blamed host, the path's ends, or the host that all the paths meet at.
    Address first;
    Address second;
    /// Worst first.
    std::vector<const Draft*> members;

    FindingKind kind() const { return members.front()->finding.kind; }
    bool is_note() const { return members.front()->finding.severity == Severity::info; }
    std::uint64_t events() const {
        std::uint64_t sum = 0;
        for (const Draft* member : members) sum += member->events;
        return sum;
    }
    void join(const Group& other, Scope wider) {
        scope = wider;
        members.insert(members.end(), other.members.begin(), other.members.end());
    }
    std::size_t host_count() const {
        std::set<Address> hosts;
        for (const Draft* member : members) {
            if (member->path) hosts.insert({member->path->first, member->path->second});
        }
        return hosts.size();
    }
    /// The hosts that every member has at one end.
    std::vector<Address> common_ends() const {
        const auto path = members.front()->path;
        if (!path || scope < Scope::host) return {};
        std::vector<Address> ends{path->first, path->second};
        for (const Draft* member : members) {
            std::erase_if(ends, [&](const Address& end) {
                return !member->path || (member->path->first != end && member->path->second != end);
            });
        }
        return ends;
    }
};

auto weight(const Draft& draft) {
    Severity severity = draft.finding.severity;
    for (const Draft& effect : draft.effects) severity = std::max(severity, effect.finding.severity);
    return std::tuple(severity, draft.finding.time_lost.value_or(0), draft.events);
}

/// Notes are kept apart from alarms, whose count they would swell.
std::vector<Group> group_by_suspect(const std::vector<Draft>& drafts) {
    std::vector<Group> groups;
    std::map<std::tuple<FindingKind, bool, Scope, Address, Address>, std::size_t> index;
    for (const Draft& draft : drafts) {
        Group group{.members = {&draft}};
        if (draft.about_capture) {
            group.scope = Scope::capture;
        } else if (draft.blamed) {
            group = {Scope::host, *draft.blamed, {}, {&draft}};
        } else if (draft.path) {
            group = {Scope::path, draft.path->first, draft.path->second, {&draft}};
        }
        const auto [at, fresh] = index.try_emplace(
            {group.kind(), group.is_note(), group.scope, group.first, group.second}, groups.size());
        if (fresh || group.scope == Scope::alone) {
            groups.push_back(std::move(group));
        } else {
            groups[at->second].members.push_back(&draft);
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
        const bool has_hub = hub != ends.end() && shared[key(*hub)] >= 3;
        const std::size_t at =
            has_hub ? index.try_emplace(key(*hub), merged.size()).first->second : merged.size();
        if (at == merged.size()) {
            merged.push_back(std::move(group));
        } else {
            merged[at].first = *hub;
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
        const bool one_of_many =
            group.scope >= Scope::host && spread.groups > 3 && group.events() * 2 <= spread.events;
        if (one_of_many && spread.merged_at) {
            merged[*spread.merged_at].join(group, Scope::fabric);
            continue;
        }
        if (one_of_many) spread.merged_at = merged.size();
        merged.push_back(std::move(group));
    }
    return merged;
}

/// The first member's words, with everyone's counts.
Draft sum(const std::vector<const Draft*>& members, const std::string& whose) {
    Draft all = *members.front();
    all.effects.clear();
    if (members.size() == 1) return all;
    std::vector<std::uint32_t>& streams = all.finding.streams;
    for (const Draft* member : std::span(members).subspan(1)) {
        all.absorb(*member);
        streams.insert(streams.end(), member->finding.streams.begin(), member->finding.streams.end());
    }
    std::ranges::sort(streams);
    streams.erase(std::unique(streams.begin(), streams.end()), streams.end());

    std::string lead = fmt::format(
        "Seen on {}{}", format_count(members.size(), streams.empty() ? "host" : "connection"), whose);
    if (all.events > members.size() && !all.about_capture)
        lead += fmt::format(", {} in all", times(all.events));
    if (all.finding.time_lost) lead += "; the cost is their sum";
    all.finding.summary =
        fmt::format("{}. {}: {}", lead, all.about_capture ? "For example" : "The worst", all.finding.summary);
    return all;
}

Draft tell(const Group& group) {
    const std::vector<Address> ends = group.common_ends();
    std::string whose;
    if (ends.size() == 2) whose = fmt::format(" between {} and {}", to_string(ends[0]), to_string(ends[1]));
    if (ends.size() == 1) whose = " of " + to_string(ends[0]);
    if (ends.empty() && group.scope == Scope::fabric)
        whose = " of " + format_count(group.host_count(), "host");
    Draft all = sum(group.members, whose);
    if (group.scope == Scope::fabric) {
        all.finding.suspect =
            "no single host, but what they share: the fabric, its settings or their software; for the "
            "worst, " +
            all.finding.suspect;
    }
    if (group.scope == Scope::hub) {
        all.finding.suspect =
            ends.size() == 2
                ? "both hosts, and the whole path" + whose
                : fmt::format("what these connections share: {}, its link and its switch; for the worst, {}",
                              to_string(group.first), all.finding.suspect);
    }

    std::map<FindingKind, std::vector<const Draft*>> effects;
    for (const Draft* member : group.members) {
        for (const Draft& effect : member->effects) effects[effect.finding.kind].push_back(&effect);
    }
    for (auto& [kind, members] : effects) {
        std::iter_swap(members.begin(),
                       std::ranges::max_element(members, {}, [](const Draft* one) { return weight(*one); }));
        // What to check is the cause's to say.
        Finding& effect = all.effects.emplace_back(sum(members, "")).finding;
        effect.suspect.clear();
        effect.advice.clear();
    }
    return all;
}

}  // namespace

void rank(std::vector<Draft>& drafts) {
    std::ranges::stable_sort(
        drafts, [](const Draft& one, const Draft& other) { return weight(one) > weight(other); });
    for (Draft& draft : drafts) rank(draft.effects);
}

std::vector<Draft> merge_shared(const std::vector<Draft>& drafts) {
    std::vector<Draft> told;
    for (const Group& group : group_widespread(group_by_shared_end(group_by_suspect(drafts))))
        told.push_back(tell(group));
    rank(told);
    return told;
}

std::vector<Finding> flatten(std::vector<Draft> drafts) {
    std::vector<Finding> findings;
    findings.reserve(drafts.size());
    for (Draft& draft : drafts) {
        const std::size_t cause = findings.size();
        findings.push_back(std::move(draft.finding));
        for (Draft& effect : draft.effects)
            findings.emplace_back(std::move(effect.finding)).caused_by = cause;
    }
    return findings;
}

}  // namespace rdmascope::analysis
