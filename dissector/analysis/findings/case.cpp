#include "dissector/analysis/findings/case.hpp"

#include <utility>

namespace rdmascope::analysis {

void Conclusion::absorb(const Conclusion& other) {
    evidence.merge(other.evidence);
    severity = std::max(severity, other.severity);
    confidence = std::max(confidence, other.confidence);
}

void Conclusion::adopt(Conclusion effect) {
    evidence.time_lost = add_time(evidence.time_lost, effect.evidence.time_lost);
    if (effect.evidence.when) evidence.cover(*effect.evidence.when);
    // The effect's own effects become ours, and its time no longer includes theirs.
    std::vector<Conclusion> further = std::exchange(effect.effects, {});
    for (const Conclusion& one : further)
        effect.evidence.time_lost = elapsed(one.evidence.time_lost, effect.evidence.time_lost);
    effects.push_back(std::move(effect));
    std::ranges::move(further, std::back_inserter(effects));
}

Conclusion Direction::conclude(FindingKind kind, Severity severity, Confidence confidence,
                               const Tally& evidence, Blame::Part part, Place place, facts::Any facts) const {
    Conclusion conclusion{
        .kind = kind,
        .severity = severity,
        .confidence = confidence,
        .blames = {part},
        .streams = {connection.stream},
        .evidence = evidence,
        .observations = {{sender, receiver, connection.network, place, std::move(facts), sender.envelope}},
        .path = std::minmax(sender.address, receiver.address)};
    if (part == Blame::Part::capture) {
        conclusion.sharing.scope = Sharing::Scope::capture;
    } else if (place != Place::whole_path) {
        conclusion.blames.hosts = {(place == Place::senders_side ? sender : receiver).address};
    }
    if (connection.views) {
        PointsOfView& views = conclusion.views.edit() = *connection.views;
        if (kind != FindingKind::network_loss && kind != FindingKind::timeout) views.losses.clear();
        // Packets that were lost between two hosts' captures were lost on no host's side.
        const auto is_between = [](const LossBetweenPoints& one) { return !one.missing_at.empty(); };
        if (std::ranges::any_of(views.losses, is_between)) conclusion.blames.hosts.clear();
    }
    if (!evidence.when) conclusion.evidence.cover({connection.first_time, connection.last_time});
    return conclusion;
}

void Case::add(Conclusion conclusion) {
    const auto found = std::ranges::find(conclusions, conclusion.kind, &Conclusion::kind);
    if (found == conclusions.end()) return conclusions.push_back(std::move(conclusion));

    const auto weight = [](const Conclusion& one) { return std::pair(one.severity, one.evidence.time_lost); };
    if (weight(conclusion) > weight(*found)) std::swap(*found, conclusion);
    found->absorb(conclusion);
    found->observations.push_back(std::move(conclusion.observations.front()));
    std::vector<wire::Address>& hosts = found->blames.hosts;
    if (hosts == conclusion.blames.hosts || found->blames.part != conclusion.blames.part) return;
    // Faults on both sides of the capture point leave no link that stands out.
    hosts.insert(hosts.end(), conclusion.blames.hosts.begin(), conclusion.blames.hosts.end());
    std::ranges::sort(hosts);
    if (found->blames.part == Blame::Part::path) hosts.clear();
}

const Conclusion* Case::find(FindingKind kind) const {
    const auto found = std::ranges::find(conclusions, kind, &Conclusion::kind);
    return found == conclusions.end() ? nullptr : &*found;
}

Conclusion* Case::find(FindingKind kind) { return const_cast<Conclusion*>(std::as_const(*this).find(kind)); }

void Case::remove(FindingKind kind) {
    std::erase_if(conclusions, [&](const Conclusion& one) { return one.kind == kind; });
}

void Case::explain(FindingKind effect, FindingKind cause) {
    Conclusion* explained = find(effect);
    const Conclusion* explaining = find(cause);
    if (explained == nullptr || explaining == nullptr) return;
    explained->blames = explaining->blames;
    explained->shares_suspect = true;
    subordinate(effect, cause);
}

void Case::subordinate(FindingKind effect, FindingKind cause) {
    const auto of_effect = std::ranges::find(conclusions, effect, &Conclusion::kind);
    const auto of_cause = std::ranges::find(conclusions, cause, &Conclusion::kind);
    if (of_effect == conclusions.end() || of_cause == conclusions.end()) return;
    of_cause->adopt(std::move(*of_effect));
    conclusions.erase(of_effect);
}

}  // namespace rdmascope::analysis
