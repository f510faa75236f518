#include "dissector/analysis/connections/ranking.hpp"

#include <algorithm>

#include "dissector/analysis/memory/pages.hpp"

namespace rdmascope::analysis {

std::size_t Ranking::part_of(std::uint64_t rank) const {
    return std::ranges::upper_bound(bounds_, rank) - bounds_.begin();
}

Ranking::Place Ranking::place_of(std::uint64_t rank) const {
    const std::size_t part = part_of(rank);
    const std::span<const Entry> entries = entries_of(part);
    return {part, static_cast<std::size_t>(std::ranges::lower_bound(entries, rank, {}, &Entry::rank) -
                                           entries.begin())};
}

void Ranking::prefetch_for(std::uint16_t key) const {
    const std::span<const Entry> entries = entries_of(part_of(rank_of(key, ~FlowId{0})));
    prefetch(entries.data(), entries.size_bytes());
}

void Ranking::insert(std::uint16_t key, FlowId id, Flow& flow) {
    const Entry entry{rank_of(key, id), &flow};
    const Place place = place_of(entry.rank);
    std::vector<Entry> upper;
    change(place.part, [&](auto& entries) {
        entries.insert(entries.begin() + place.entry, entry);
        if (entries.size() < longest_part) return;
        upper.reserve(longest_part);
        upper.assign(entries.begin() + longest_part / 2, entries.end());
        entries.resize(longest_part / 2);
    });
    if (upper.empty()) return;
    const auto before = static_cast<std::ptrdiff_t>(place.part);
    bounds_.insert(bounds_.begin() + before, upper.front().rank);
    later_.insert(later_.begin() + before, std::move(upper));
}

void Ranking::erase(std::uint16_t key, FlowId id) {
    const Place place = place_of(rank_of(key, id));
    change(place.part, [&](auto& entries) { entries.erase(entries.begin() + place.entry); });
    if (place.part == 0) return;
    // Parts that have become short are joined, so that memory follows the number of flows.
    const std::span<const Entry> rest = entries_of(place.part);
    if (!rest.empty() && entries_of(place.part - 1).size() + rest.size() >= longest_part / 2) return;
    change(place.part - 1, [&](auto& entries) { entries.insert(entries.end(), rest.begin(), rest.end()); });
    const auto before = static_cast<std::ptrdiff_t>(place.part - 1);
    bounds_.erase(bounds_.begin() + before);
    later_.erase(later_.begin() + before);
}

}  // namespace rdmascope::analysis
