#include "dissector/analysis/sequence/evidence.hpp"

#include <algorithm>
#include <bit>

#include "dissector/analysis/sequence/psn.hpp"

namespace rdmascope::analysis {

void Tally::cite(FrameNumber frame) {
    if (frame != 0 && kept_count < most_frames) kept[kept_count++] = frame;
}

void Tally::lose(Interval wait) {
    const Nanoseconds length = elapsed(wait.from, wait.to);
    time_lost = add_time(time_lost, length);
    if (length > longest.to - longest.from) longest = wait;
}

void Tally::merge(const Tally& other) {
    count += other.count;
    time_lost = add_time(time_lost, other.time_lost);
    if (other.longest.to - other.longest.from > longest.to - longest.from) longest = other.longest;
    for (const FrameNumber frame : other.frames()) cite(frame);
}

void Evidence::add(Flags flags, FrameNumber frame) {
    for (std::uint32_t bits = flags.bits(); bits != 0; bits &= bits - 1) {
        Tally& tally = obtain(std::countr_zero(bits));
        ++tally.count;
        tally.cite(frame);
    }
}

Tally& Evidence::add(Clue clue, FrameNumber frame, FrameNumber context) {
    Tally& tally = of(clue);
    ++tally.count;
    tally.cite(context);
    tally.cite(frame);
    return tally;
}

void Evidence::retract(Clue clue, FrameNumber frame, FrameNumber context) {
    Tally& tally = of(clue);
    if (tally.count == 0) return;
    if (--tally.count == 0) tally = {.key = tally.key};
    const auto cited = [&](FrameNumber one) { return one == frame || one == context; };
    const auto kept = std::span(tally.kept).first(tally.kept_count);
    tally.kept_count -= kept.end() - std::remove_if(kept.begin(), kept.end(), cited);
}

void Evidence::count_flags(FlagCounts& counts) const {
    for (const Tally& tally : tallies_) {
        if (tally.key < flag_count) counts.add(static_cast<Flag>(tally.key), tally.count);
    }
}

Nanoseconds Evidence::time_lost() const {
    Nanoseconds sum = 0;
    for (const Tally& tally : tallies_) sum = add_time(sum, tally.time_lost);
    return sum;
}

const Tally& Evidence::find(std::uint8_t key) const {
    static constexpr Tally none;
    const auto found = std::ranges::find(tallies_, key, &Tally::key);
    return found == tallies_.end() ? none : *found;
}

Tally& Evidence::obtain(std::uint8_t key) {
    const auto found = std::ranges::find(tallies_, key, &Tally::key);
    return found != tallies_.end() ? *found : tallies_.emplace_back(Tally{.key = key});
}

}  // namespace rdmascope::analysis
