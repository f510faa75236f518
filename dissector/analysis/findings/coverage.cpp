// Findings about the capture itself: capture_loss, one_sided_capture, and what only a trigger's comment
// tells.
#include "dissector/analysis/findings/rules.hpp"

namespace rdmascope::analysis {
namespace {

using Lacks = facts::OneSided::Lacks;

/// Fewer packets than this may just be the beginning or the end of the capture.
constexpr std::uint64_t few_packets = 8;

bool is_one_sided(std::uint64_t packets, std::uint64_t opposite, std::uint64_t opposite_unpaired) {
    // Where the other way shows on the hosts' other connections, it takes more than any send queue holds.
    constexpr std::uint64_t deepest_queue = 16384;
    return opposite == 0 ? packets >= few_packets : opposite_unpaired == 0 && packets > deepest_queue;
}

/// In a sample most requests follow a gap, and most PSNs never show. No network that still works loses so
/// many.
void examine_sampling(const Direction& direction, Case& found) {
    const Troubles& troubles = direction.troubles();
    const std::uint64_t seen = direction.sender.request_packets, gaps = troubles[Flag::psn_gap].count;
    const std::uint64_t unseen =
        troubles[Trouble::unfilled_psns].count + troubles[Trouble::missed_packets].count;
    if (seen < few_packets || gaps * 2 < seen || unseen < seen) return;
    found.add(direction.conclude(FindingKind::capture_loss, Severity::info, Confidence::likely,
                                 first_and_last(direction.connection), Blame::Part::capture,
                                 Place::whole_path, facts::Sample{(unseen + seen + seen / 2) / seen}));
}

void examine_sides(const Direction& direction, Case& found) {
    const auto conclude = [&](const facts::OneSided& one_sided) {
        found.add(direction.conclude(FindingKind::one_sided_capture, Severity::info, Confidence::likely,
                                     first_and_last(direction.connection), Blame::Part::capture,
                                     Place::whole_path, one_sided));
    };
    const std::uint64_t requests = direction.sender.request_packets, responses = direction.receiver.responses;
    // The same hosts have answers in view, and those went on long after this sender began.
    constexpr Nanoseconds slowest_first_answer = 100 * millisecond;
    const bool is_passed_over =
        requests >= few_packets && direction.back.unpaired_responses == 0 &&
        direction.back.last_answer - direction.connection.first_time > slowest_first_answer;
    if (responses == 0 && (is_passed_over || is_one_sided(requests, direction.back.responses,
                                                          direction.back.unpaired_responses))) {
        // A sender that keeps going back to where it began is not advancing.
        const std::optional<event::Unanswered>& last = direction.troubles().details().unanswered;
        const bool stuck = last && last->answers == event::Unanswered::Answers::never;
        if (!stuck && !direction.sender.was_answered())
            conclude({Lacks::answers, requests, direction.troubles()[Trouble::unfilled_psns].count,
                      direction.back.responses != 0});
    } else if (requests == 0 &&
               is_one_sided(responses, direction.out.requests, direction.out.unpaired_requests)) {
        conclude({Lacks::requests, responses});
    }
}

/// A window may hold too little of a fault for more than a note, so a note does not count.
bool tells(const Conclusion& conclusion, FindingKind kind) {
    const bool is_same = conclusion.kind == kind ||
                         (kind == FindingKind::timeout && conclusion.kind == FindingKind::no_response);
    return (is_same && conclusion.severity != Severity::info) ||
           std::ranges::any_of(conclusion.effects,
                               [&](const Conclusion& effect) { return tells(effect, kind); });
}

std::vector<std::pair<FindingKind, Tally>> untold_faults(const Troubles& recorded,
                                                         std::span<const Conclusion> told) {
    std::vector<std::pair<FindingKind, Tally>> untold;
    for (std::size_t i = 0; i < finding_kind_names.size(); ++i) {
        const auto kind = static_cast<FindingKind>(i);
        if (recorded[kind].count != 0 &&
            std::ranges::none_of(told, [&](const Conclusion& one) { return tells(one, kind); }))
            untold.emplace_back(kind, recorded[kind]);
    }
    return untold;
}

}  // namespace

Tally first_and_last(const ConnectionSummary& connection) {
    Tally ends;
    ends.add(connection.first_time, connection.last_frame, connection.first_frame);
    ends.cover({connection.first_time, connection.last_time});
    return ends;
}

void examine_coverage(const Direction& direction, Case& found) {
    if (!direction.is_reliable()) return;
    examine_sampling(direction, found);
    examine_sides(direction, found);
}

void examine_triggers(const Direction& direction, Case& found) {
    for (const auto& [kind, triggers] : untold_faults(direction.troubles(), found.conclusions)) {
        found.add(direction.conclude(kind, Severity::warning, Confidence::likely, triggers,
                                     Blame::Part::unknown, Place::whole_path,
                                     facts::Recorded{triggers.count}));
    }
}

void examine_unplaced_triggers(const Troubles& recorded_faults, std::vector<Conclusion>& conclusions) {
    for (const auto& [kind, triggers] : untold_faults(recorded_faults, conclusions)) {
        conclusions.push_back({.kind = kind,
                               .severity = Severity::warning,
                               .confidence = Confidence::likely,
                               .blames = {Blame::Part::unknown},
                               .evidence = triggers,
                               .observations = {{.facts = facts::Recorded{triggers.count, false}}}});
    }
}

std::optional<Conclusion> examine_capture_loss(const facts::CaptureLoss& loss, const Tally& shown_by,
                                               std::uint64_t doubtful_packets) {
    // A packet or two can seem missed where they only stand out of order at the capture's start or end.
    constexpr std::uint64_t missed_beyond_doubt = 5;
    const bool reported = loss.reported_drops.value_or(0) != 0;
    if (loss.missed_packets == 0 && !reported) return std::nullopt;
    return Conclusion{
        .kind = FindingKind::capture_loss,
        .confidence =
            reported || (shown_by.count > 0 && loss.missed_packets >= doubtful_packets + missed_beyond_doubt)
                ? Confidence::proven
                : Confidence::likely,
        .blames = {Blame::Part::capture},
        .evidence = shown_by,
        .observations = {{.facts = loss}},
        .sharing = {Sharing::Scope::capture}};
}

}  // namespace rdmascope::analysis
