#include "extcap/select/frame_places.hpp"

#include <algorithm>
#include <utility>

namespace rdmascope::extcap {

void FramePlaces::pass(std::uint32_t queue) {
    // It bounds the search in a stretch.
    constexpr std::size_t longest_mixed_stretch = 4096;
    if (std::exchange(is_after_gap_, false) || stretches_.back().queues.size() == longest_mixed_stretch)
        stretches_.push_back({passed_, seen_});
    if (seen_.size() > 1) stretches_.back().queues.push_back(queue);
    ++seen_[queue];
    ++passed_;
}

std::uint64_t FramePlaces::in_output(std::uint64_t frame) const {
    if (frame == 0) return 0;
    const std::size_t queue = (frame - 1) % seen_.size();
    const std::uint64_t in_queue = (frame - 1) / seen_.size() + 1;
    const auto next = std::ranges::lower_bound(stretches_, in_queue, {},
                                               [&](const Stretch& one) { return one.seen_before[queue]; });
    if (next == stretches_.begin()) return 0;
    const Stretch& stretch = *std::prev(next);
    std::uint64_t steps = in_queue - stretch.seen_before[queue];
    if (seen_.size() == 1) {
        const std::uint64_t end = next != stretches_.end() ? next->passed_before : passed_;
        return stretch.passed_before + steps <= end ? stretch.passed_before + steps : 0;
    }
    for (std::size_t i = 0; i < stretch.queues.size(); ++i) {
        if (stretch.queues[i] == queue && --steps == 0) return stretch.passed_before + i + 1;
    }
    return 0;
}

void FramePlaces::forget_first(std::uint64_t frames) {
    while (stretches_.size() > 1 && stretches_[1].passed_before <= frames) stretches_.pop_front();
}

}  // namespace rdmascope::extcap
