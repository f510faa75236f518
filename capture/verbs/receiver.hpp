// The polling thread's half of the sniffer: one queue's completions in, records out.
#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <utility>

#include "capture/verbs/clock.hpp"
#include "capture/verbs/failure.hpp"
#include "capture/verbs/queue.hpp"

namespace rdmascope::capture::verbs {

/// All that does not depend on how the rings are reached: through the verbs, or directly.
class Receiver : public PacketQueue {
public:
    std::span<const Record> next() final;
    void wait(std::chrono::milliseconds limit) final;

    /// Before the first poll.
    void assume_own_cpu() { has_own_cpu_ = true; }
    /// Before the first poll, and in place of set_clock().
    void estimate_clock(const LeastDelayClock& clock) { clock_ = estimate_.emplace(clock).tick_line(); }

    // For any thread.
    FailedPackets failed() const final { return {oversize_, errors_}; }
    void set_clock(const ClockLine& line);
    /// Of those that FailedPackets::errors counts.
    std::optional<CompletionError> latest_error() const;
    /// Whether the adapter has certainly been without a buffer. Only hardware timestamps can tell.
    bool ran_dry() const { return ran_dry_.load(std::memory_order_relaxed); }
    /// Why the queue is dead; null while it lives.
    const char* failure() const { return failure_; }

protected:
    static constexpr std::uint32_t max_batch = 64;
    using Batch = std::array<Record, max_batch>;

    struct Polled {
        std::uint32_t packets = 0;
        /// Those that were used, by failed packets too, and the number of the first.
        std::uint32_t buffers = 0;
        std::uint32_t first_buffer = 0;
    };

    Receiver(ReceiveQueue& queue, bool as_erf);

    /// Sets the records' data, lengths and drops, and their times if the adapter gives them.
    virtual Polled poll(Batch& records) = 0;
    /// Gives the buffers of the last poll back to the adapter.
    virtual void repost(std::uint32_t buffers) = 0;
    /// Asks for one event on the queue's channel, at the next completion.
    virtual bool arm() = 0;

    /// Returns whether a packet was lost. If not, the queue is dead.
    bool count_error(CompletionError error);
    /// For a packet's Record::dropped_before: those that count_error() has counted since the last call.
    std::uint64_t take_untold_losses() { return std::exchange(untold_losses_, 0); }
    void fail(const char* cause) { failure_ = cause; }

    ReceiveQueue& queue() const { return queue_; }
    const ClockLine& clock() const { return clock_; }
    /// How many have been taken from the channel.
    std::uint32_t events() const { return events_; }

private:
    static void add_erf_headers(std::span<Record> batch);
    void look_for_dry_spell(std::int64_t latest_time);
    void pause();

    ReceiveQueue& queue_;
    bool as_erf_;
    bool armed_ = false;
    std::uint32_t events_ = 0;
    std::uint64_t untold_losses_ = 0;
    /// Empty polls since the last packet.
    unsigned idle_rounds_ = 0;
    std::chrono::steady_clock::time_point recent_since_;
    std::uint64_t recent_packets_ = 0;
    /// At the recent rate of packets.
    std::chrono::duration<double> ring_lasts_{};
    bool has_own_cpu_ = false;
    Batch records_;
    Polled polled_;
    ClockLine clock_;
    std::optional<LeastDelayClock> estimate_;
    /// For each buffer that began a full batch: when that was posted.
    std::vector<std::int64_t> posted_at_;
    std::int64_t latest_time_ = 0;

    std::mutex clock_mutex_;
    ClockLine next_clock_;
    std::atomic<bool> clock_changed_ = false;
    std::atomic<std::uint64_t> oversize_ = 0;
    std::atomic<std::uint64_t> errors_ = 0;
    std::atomic<CompletionError> latest_error_;
    std::atomic<bool> ran_dry_ = false;
    std::atomic<const char*> failure_ = nullptr;
};

// Both post every buffer of a queue that has none posted. The queue outlasts them.

/// For any driver. Throws StepError.
std::unique_ptr<Receiver> make_verbs_receiver(ReceiveQueue& queue, const Port& port);
/// For mlx5. Null if that is not possible, and the queue is then as it was.
std::unique_ptr<Receiver> make_direct_receiver(ReceiveQueue& queue);

}  // namespace rdmascope::capture::verbs
