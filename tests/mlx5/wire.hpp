// The traffic from the port's first flow rule to its last: paces the frames, and moves them into the queues.
#pragma once

#include <map>

#include "tests/mlx5/steering.hpp"
#include "tests/simnic/common/clock.hpp"
#include "tests/simnic/common/tally.hpp"

namespace rdmascope::mlx5model {

struct Figures {
    /// Counts a frame once for each queue that it is steered to.
    simnic::Tally tally;
    /// Frames that no rule took.
    std::uint64_t unmatched = 0;
    std::uint64_t completion_events = 0;
    /// From the first frame to the last.
    std::int64_t nanoseconds = 0;
    /// Frames delivered, by the queue's number.
    std::map<std::uint32_t, std::uint64_t> queues;
};

class Wire {
public:
    static constexpr std::int64_t not_due = simnic::Traffic::ended;

    Wire(const Settings& settings, unsigned device, const simnic::Clock& clock, Steering& steering);

    /// Call it after each change to the rules.
    void adopt_queues();

    /// Moves a burst of the frames that are due, but stops once `last_frame` have arrived in all.
    void advance(std::int64_t time, std::uint64_t last_frame);
    /// When `advance` is next worth calling. `not_due` if the traffic has ended, or waits for a WQE.
    [[nodiscard]] std::int64_t next_burst() const;
    [[nodiscard]] std::int64_t next_frame() const;
    [[nodiscard]] std::uint64_t frames() const { return frames_; }
    [[nodiscard]] bool waits_for_wqe() const { return waits_for_wqe_; }

    /// Holds the traffic up.
    void delay(std::int64_t duration) { start_ += duration; }
    void count_completion_event() { ++figures_.completion_events; }
    void end() { figures_.tally.finished = true; }

    [[nodiscard]] const Figures& figures() const { return figures_; }

private:
    /// Frames that are in their buffers. Their CQEs lack the timestamp and the last byte.
    struct Arrivals {
        CqeRun cqes;
        std::int64_t first_due;
        std::int64_t last_due;
    };

    /// Whether the next frame is to find no buffer, whatever is posted.
    [[nodiscard]] bool is_stalled() const;
    /// How many frames come before the next error or stall that is injected.
    [[nodiscard]] std::uint64_t undisturbed_frames() const;
    void move_batch(std::int64_t due_by, std::uint64_t last_frame);
    void move_run(std::int64_t due_by, std::uint64_t most);
    /// Returns how many of the requests it has dealt with.
    std::size_t receive_run(const simnic::RequestRun& run);
    void receive(ReceiveQueue& queue, bool stalled);
    void count_error(ReceiveQueue& queue, std::uint8_t syndrome);
    void shut_down(ReceiveQueue& queue);
    /// Returns the time of the last timestamp.
    std::int64_t stamp_batch(std::int64_t time);
    void publish_batch();

    const Settings& settings_;
    const simnic::Clock& clock_;
    Steering& steering_;
    std::unique_ptr<simnic::Traffic> traffic_;
    /// The traffic's time 0. It slips when the adapter's thread falls behind.
    std::int64_t start_;
    std::uint64_t frames_ = 0;
    std::uint64_t next_error_;
    std::uint64_t longest_burst_ = 1;
    std::int64_t gathered_at_ = 0;
    bool waits_for_wqe_ = false;

    /// How far to look ahead. It shrinks while runs turn out short.
    std::uint64_t run_length_ = 1;

    std::vector<Arrivals> batch_;
    std::int64_t first_time_ = 0;
    std::int64_t last_stamp_ = 0;
    Figures figures_;
};

}  // namespace rdmascope::mlx5model
