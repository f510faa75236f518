#include "tests/model/tap.hpp"

#include <algorithm>

#include "tests/support/random.hpp"

namespace rdmascope::model {

std::vector<Labelled> capture(const Scenario& scenario, const History& history) {
    const Tap& tap = scenario.tap;
    testing::Random random(scenario.seed ^ 0x5eed'0000'0000);
    std::vector<Labelled> frames;
    const auto total = static_cast<double>(history.passed.size());
    bool missing = false;
    for (std::size_t i = 0; i < history.passed.size(); ++i) {
        const auto [time, serial] = history.passed[i];
        const bool inside = i >= tap.skipped_head * total && i < (1 - tap.skipped_tail) * total &&
                            tap.sees_host[history.sent[serial].host];
        for (int copy = 0; copy <= (inside && tap.mirrors_twice ? 1 : 0); ++copy) {
            missing = random.chance(missing ? std::max(tap.miss, tap.miss_burst) : tap.miss);
            frames.push_back({time + copy * scenario.adapter.spacing / 8, serial,
                              !inside                          ? Capture::outside
                              : missing || i % tap.stride != 0 ? Capture::missed
                                                               : Capture::kept});
        }
    }
    std::ranges::stable_sort(frames, {}, &Labelled::time);
    return frames;
}

void stamp(const Tap& tap, const History& history, std::vector<Labelled>& frames) {
    if (tap.lag[0] == tap.lag[1]) return;
    for (Labelled& frame : frames) frame.time += tap.lag[history.sent[frame.serial].host];
    std::ranges::stable_sort(frames, {}, &Labelled::time);
}

}  // namespace rdmascope::model
