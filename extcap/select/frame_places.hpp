// Where the frames that the flight recorder's engines have seen stand in its output.
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

namespace rdmascope::extcap {

/// Each queue's engine numbers its own frames from 1. In the run's numbers the queues take turns.
class FramePlaces {
public:
    static constexpr std::uint32_t most_queues = 256;

    explicit FramePlaces(std::uint32_t queues) : seen_(queues) {}

    static std::uint64_t in_run(std::uint64_t frame, std::uint32_t queue, std::uint32_t queues) {
        return frame == 0 ? 0 : (frame - 1) * queues + queue + 1;
    }

    // One of these two for all frames, and for each queue in their order.

    void leave_out(std::uint32_t queue, std::uint64_t frames) {
        seen_[queue] += frames;
        is_after_gap_ = true;
    }
    void pass(std::uint32_t queue);

    /// Takes a number of the run, and counts from 1. 0 if the frame has not been passed, or is forgotten.
    std::uint64_t in_output(std::uint64_t frame) const;
    /// So many frames of the output are no longer of interest.
    void forget_first(std::uint64_t frames);

private:
    /// Frames that were passed with none left out between them.
    struct Stretch {
        std::uint64_t passed_before = 0;
        /// By queue.
        std::vector<std::uint64_t> seen_before;
        /// The queue of each frame, if there are several.
        std::vector<std::uint8_t> queues;
    };

    std::vector<std::uint64_t> seen_;
    std::uint64_t passed_ = 0;
    bool is_after_gap_ = true;
    std::deque<Stretch> stretches_;
};

}  // namespace rdmascope::extcap
