// Findings about a network that asks senders to slow down or stop: congestion, pause and shared_path.
#include <utility>

#include "dissector/analysis/findings/rules.hpp"

namespace rdmascope::analysis {
namespace {

/// For the queues of one port.
Conclusion examine_port(std::span<const PauseSummary> queues, Nanoseconds capture_length) {
    facts::Pause pause{{queues.begin(), queues.end()}};
    Tally all;
    for (const PauseSummary& queue : queues) {
        all.merge(queue.paused);
        pause.silent = std::max(pause.silent, queue.silent);
    }
    all.time_lost = pause.silent;
    return {.kind = FindingKind::pause,
            .severity = is_harmful_pause(pause.silent, capture_length) ? Severity::warning : Severity::info,
            .confidence = Confidence::proven,
            .blames = {Blame::Part::path, queues.front().host ? std::vector{*queues.front().host}
                                                              : std::vector<wire::Address>()},
            .evidence = all,
            .observations = {{.facts = std::move(pause)}}};
}

/// Whether the pause lasted for most of the finding's longest wait.
bool covers(Interval paused, const Conclusion& conclusion) {
    const FindingKind kind = conclusion.kind;
    const Interval wait = conclusion.evidence.longest_wait;
    return (kind == FindingKind::sender_stall || kind == FindingKind::timeout ||
            kind == FindingKind::no_response) &&
           elapsed(std::max(wait.from, paused.from), std::min(wait.to, paused.to)) > wait.length() / 2;
}

}  // namespace

/// Some marks are how congestion control works. It is a fault when it fails to prevent loss, or never lets
/// up.
bool is_harmful_congestion(std::uint64_t signals, std::uint64_t packets, bool beside_loss) {
    constexpr std::uint64_t fewest_signals = 10, one_packet_in = 4;
    return signals >= fewest_signals && (beside_loss || (packets > 0 && signals * one_packet_in >= packets));
}

/// Short pauses are how a lossless network works.
bool is_harmful_pause(Nanoseconds silent, Nanoseconds capture_length) {
    constexpr Nanoseconds one_part_in = 10;
    return silent > 0 && silent >= capture_length / one_part_in;
}

void examine_congestion(const Direction& direction, Case& found) {
    Tally all = direction.troubles()[Flag::ecn_ce];
    const Tally& cnps = direction.receiver.troubles[Flag::cnp];
    const facts::Congestion congestion{all.count, cnps.count, direction.sender.packets,
                                       cnps.when.value_or(Interval{}).length()};
    all.merge(cnps);
    if (all.count == 0) return;
    const bool harm = is_harmful_congestion(std::max(congestion.marks, congestion.cnps), congestion.packets,
                                            found.find(FindingKind::network_loss) != nullptr);
    found.add(direction.conclude(FindingKind::congestion, harm ? Severity::warning : Severity::info,
                                 Confidence::proven, all, Blame::Part::path, Place::receivers_side,
                                 congestion));
}

std::optional<Conclusion> examine_shared_port(const std::vector<const ConnectionSummary*>& connections,
                                              std::uint16_t port) {
    // Connections that take turns lose nothing by sharing a path.
    std::vector<std::pair<Nanoseconds, int>> changes;
    for (const ConnectionSummary* one : connections)
        changes.insert(changes.end(), {{one->first_time, 1}, {one->last_time + 1, -1}});
    std::ranges::sort(changes);
    std::int64_t running = 0, most_running = 0;
    for (const auto& [time, change] : changes) most_running = std::max(most_running, running += change);
    if (most_running < fewest_for_shared_port) return std::nullopt;

    const ConnectionSummary& first = *connections.front();
    Conclusion conclusion{.kind = FindingKind::shared_path,
                          .confidence = Confidence::likely,
                          .blames = {Blame::Part::configuration, {first.a.address}},
                          .observations = {{.sender = {first.a.address},
                                            .receiver = {first.b.address},
                                            .facts = facts::SharedPort{connections.size(), port}}},
                          .path = std::minmax(first.a.address, first.b.address)};
    for (const ConnectionSummary* one : connections) {
        conclusion.streams.push_back(one->stream);
        conclusion.evidence.add(one->first_time, one->first_frame);
        conclusion.evidence.cover({one->first_time, one->last_time});
    }
    return conclusion;
}

void examine_pauses(const Summary& summary, std::vector<Conclusion>& conclusions) {
    std::vector<Conclusion> ports;
    for (auto from = summary.pauses.begin(); from != summary.pauses.end();) {
        const auto to = std::find_if(from, summary.pauses.end(),
                                     [&](const PauseSummary& one) { return one.port != from->port; });
        ports.push_back(examine_port({from, to}, summary.totals.time.length()));
        from = to;
    }
    if (ports.empty()) return;

    // Only the port that paused longest is held against the waits, so that this stays linear.
    Conclusion& worst = *std::ranges::max_element(
        ports, {}, [](const Conclusion& one) { return one.evidence.longest_wait.length(); });
    const auto is_apart = [&](const Conclusion& one) { return !covers(worst.evidence.longest_wait, one); };
    const std::span covered(std::stable_partition(conclusions.begin(), conclusions.end(), is_apart),
                            conclusions.end());
    if (!covered.empty()) {
        worst.severity = Severity::warning;
        std::get<facts::Pause>(worst.observations.front().facts).covered = covered.size();
        const Nanoseconds own = std::exchange(worst.evidence.time_lost, 0);
        for (Conclusion& effect : covered) worst.adopt(std::move(effect));
        worst.evidence.time_lost = std::max(own, worst.evidence.time_lost);
        conclusions.erase(conclusions.end() - std::ssize(covered), conclusions.end());
    }
    std::ranges::move(ports, std::back_inserter(conclusions));
}

}  // namespace rdmascope::analysis
