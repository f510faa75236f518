#include <algorithm>
#include <map>
#include <string_view>

#include "capture/format/reader.hpp"

namespace rdmascope::capture {
namespace {

/// Drops on one interface from a time on.
struct Tally {
    std::optional<std::int64_t> start;
    std::uint64_t drops = 0;
};

/// Packets' counts and statistics tell of the same drops. Statistics count from their start time, which in
/// rotated files may lie in an earlier file: they then replace what the files since that time have said.
void add(const FileInterface& described, std::vector<Tally>& tallies) {
    Tally tally{described.first_time, described.packet_drops.value_or(0)};
    if (described.statistics_drops && described.statistics_start) {
        tally.start = described.statistics_start;
        std::uint64_t replaced = 0;
        for (; !tallies.empty() && tallies.back().start >= tally.start; tallies.pop_back()) {
            replaced += tallies.back().drops;
        }
        tally.drops += replaced;
    }
    tally.drops = std::max(tally.drops, described.statistics_drops.value_or(0));
    tallies.push_back(tally);
}

}  // namespace

std::optional<std::uint64_t> reported_drops(std::span<const FileInterface> interfaces) {
    std::map<std::pair<std::uint32_t, std::string_view>, std::vector<Tally>> by_interface;
    for (const FileInterface& described : interfaces) {
        if (described.packet_drops || described.statistics_drops) {
            add(described, by_interface[{described.position, described.name}]);
        }
    }
    if (by_interface.empty()) return std::nullopt;
    std::uint64_t total = 0;
    for (const auto& [identity, tallies] : by_interface) {
        for (const Tally& tally : tallies) total += tally.drops;
    }
    return total;
}

}  // namespace rdmascope::capture
