#include "dissector/analysis/findings/case.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "dissector/analysis/units.hpp"

namespace rdmascope::analysis {
namespace {

constexpr Tally nothing;

std::string name_of(const End& end) {
    std::string text = to_string(end.address);
    if (end.qpn) text += fmt::format(" QP {:#x}", *end.qpn);
    if (end.inner_address) text += fmt::format(" (IPoIB {})", to_string(*end.inner_address));
    return text;
}

std::string side_of(const End& end) {
    return fmt::format("the path between the capture point and {}, that host's adapter included",
                       to_string(end.address));
}

}  // namespace

const Tally& Direction::clue(Clue clue) const {
    return requests != nullptr ? requests->evidence()[clue] : nothing;
}

Tally Direction::clues(std::initializer_list<Clue> clues) const {
    Tally sum;
    for (const Clue one : clues) sum.merge(clue(one));
    return sum;
}

const Tally& Direction::from_sender(Flag flag) const {
    return requests != nullptr ? requests->evidence()[flag] : nothing;
}

const Tally& Direction::from_receiver(Flag flag) const {
    return responses != nullptr ? responses->evidence()[flag] : nothing;
}

std::string Direction::sending_qp() const { return name_of(sender); }
std::string Direction::receiving_qp() const { return name_of(receiver); }
std::string Direction::senders_side() const { return side_of(sender); }
std::string Direction::receivers_side() const { return side_of(receiver); }

std::string Direction::whole_path() const {
    const auto [low, high] = std::minmax(sender.address, receiver.address);
    return fmt::format("the whole path between {} and {}", to_string(low), to_string(high));
}

Draft::Draft(FindingKind kind, Severity severity, Confidence confidence, const Tally& tally)
    : finding{.kind = kind, .severity = severity, .confidence = confidence}, events(tally.count) {
    cite(tally.frames());
    if (tally.time_lost == 0) return;
    finding.time_lost = tally.time_lost;
    if (tally.longest.to > tally.longest.from) finding.longest_wait = tally.longest;
}

void Draft::cite(std::span<const FrameNumber> frames) {
    std::vector<FrameNumber>& all = finding.frames;
    for (const FrameNumber frame : frames) {
        if (frame != 0 && all.size() < Tally::most_frames && std::ranges::find(all, frame) == all.end())
            all.push_back(frame);
    }
    std::ranges::sort(all);
}

void Draft::absorb(const Draft& other) {
    const Finding& theirs = other.finding;
    const auto length = [](const std::optional<Interval>& wait) { return wait ? wait->to - wait->from : 0; };
    events += other.events;
    cite(theirs.frames);
    finding.severity = std::max(finding.severity, theirs.severity);
    finding.confidence = std::max(finding.confidence, theirs.confidence);
    if (theirs.time_lost) finding.time_lost = add_time(finding.time_lost.value_or(0), *theirs.time_lost);
    if (length(theirs.longest_wait) > length(finding.longest_wait))
        finding.longest_wait = theirs.longest_wait;
}

void Draft::adopt(Draft effect) {
    if (const auto lost = effect.finding.time_lost)
        finding.time_lost = add_time(finding.time_lost.value_or(0), *lost);
    // Effects are one level deep: the effect's own become ours, and its time no longer includes theirs.
    std::vector<Draft> further = std::exchange(effect.effects, {});
    for (const Draft& one : further) {
        if (effect.finding.time_lost) *effect.finding.time_lost -= one.finding.time_lost.value_or(0);
    }
    effects.push_back(std::move(effect));
    std::ranges::move(further, std::back_inserter(effects));
}

void Case::add(Draft draft) {
    const auto same = [&](const Draft& one) { return one.finding.kind == draft.finding.kind; };
    const auto found = std::ranges::find_if(drafts_, same);
    if (found == drafts_.end()) return drafts_.push_back(std::move(draft));

    if (draft.finding.time_lost > found->finding.time_lost) std::swap(*found, draft);
    Finding& first = found->finding;
    found->absorb(draft);
    if (draft.finding.summary != first.summary) first.summary += " " + draft.finding.summary;
    if (draft.finding.suspect != first.suspect) first.suspect += "; and " + draft.finding.suspect;
    if (draft.blamed != found->blamed) found->blamed.reset();
}

const Draft* Case::find(FindingKind kind) const {
    const auto found = std::ranges::find(drafts_, kind, [](const Draft& one) { return one.finding.kind; });
    return found == drafts_.end() ? nullptr : &*found;
}

void Case::subordinate(FindingKind effect, FindingKind cause) {
    if (find(effect) == nullptr || find(cause) == nullptr) return;
    const auto at = drafts_.begin() + (find(effect) - drafts_.data());
    drafts_[find(cause) - drafts_.data()].adopt(std::move(*at));
    drafts_.erase(at);
}

std::string times(std::uint64_t count) {
    return count == 1 ? "once" : count == 2 ? "twice" : format_count(count, "time");
}

std::string percent(std::uint64_t part, std::uint64_t whole) {
    const double share =
        100.0 * static_cast<double>(part) / static_cast<double>(std::max({part, whole, std::uint64_t{1}}));
    return part != 0 && share < 0.01 ? "under 0.01%"
                                     : fmt::format("{:.{}f}%", share,
                                                   share >= 10  ? 0
                                                   : share >= 1 ? 1
                                                                : 2);
}

}  // namespace rdmascope::analysis
