#include <algorithm>
#include <map>
#include <string_view>

#include "capture/format/reader.hpp"

namespace rdmascope::capture {
namespace {

/// Drops on one interface from a time on.
struct Tally {
    /// Empty for a file with neither packets nor statistics.
    std::optional<std::int64_t> start;
    DropCount drops;
};

/// Packets' counts and statistics tell of the same drops. Statistics count from their start time, which in
/// rotated files may lie in an earlier file: they then replace what the files since that time have said.
void add(const FileInterface& described, std::vector<Tally>& tallies) {
    // Most tools write a packet's count only if it is not 0. One that writes zeros counts all the time.
    const bool complete = described.statistics_are_complete || described.packet_drops == 0U;
    Tally tally{described.statistics_start ? described.statistics_start : described.first_time,
                {described.packet_drops.value_or(0), complete}};
    if (described.statistics_drops && described.statistics_start) {
        for (; !tallies.empty() && tallies.back().start.value_or(*described.statistics_start) >= tally.start;
             tallies.pop_back()) {
            tally.drops.known += tallies.back().drops.known;
        }
    }
    tally.drops.known = std::max(tally.drops.known, described.statistics_drops.value_or(0));
    tallies.push_back(tally);
}

}  // namespace

DropCount count_drops(std::span<const FileInterface> interfaces) {
    std::map<std::pair<std::uint32_t, std::string_view>, std::vector<Tally>> by_interface;
    for (const FileInterface& described : interfaces)
        add(described, by_interface[{described.position, described.name}]);
    DropCount total{.complete = !interfaces.empty()};
    for (const auto& [identity, tallies] : by_interface) {
        for (const Tally& tally : tallies) {
            total.known += tally.drops.known;
            total.complete &= tally.drops.complete;
        }
    }
    return total;
}

std::optional<std::uint64_t> reported_drops(std::span<const FileInterface> interfaces) {
    const DropCount drops = count_drops(interfaces);
    return drops.complete || drops.known != 0 ? std::optional(drops.known) : std::nullopt;
}

}  // namespace rdmascope::capture
