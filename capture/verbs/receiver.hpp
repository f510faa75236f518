// The polling thread's half of the sniffer: completions in, records out.
#pragma once

#include <array>
#include <atomic>
#include <mutex>

#include "capture/verbs/clock.hpp"
#include "capture/verbs/queue.hpp"

namespace rdmascope::capture::verbs {

class Receiver {
public:
    Receiver(ReceiveQueue& queue, bool as_erf);

    /// As in Source.
    std::span<const Record> next();
    void wait(std::chrono::milliseconds limit);

    // For any thread.
    void set_clock(const ClockLine& line);
    std::uint64_t oversize() const { return oversize_.load(std::memory_order_relaxed); }
    /// Whether the adapter has certainly been without a buffer. Only hardware timestamps can tell.
    bool ran_dry() const { return ran_dry_.load(std::memory_order_relaxed); }
    /// Why the queue is dead; null while it lives.
    const char* failure() const { return failure_.load(std::memory_order_relaxed); }

private:
    void poll_with_timestamps();
    void poll_plain();
    void add_packet(std::uint64_t id, std::uint32_t length, std::int64_t time);
    void add_error(std::uint64_t id, ibv_wc_status status);
    void add_erf_headers();
    void repost();
    void look_for_dry_spell();
    void pause();
    void fail(const char* cause) { failure_.store(cause, std::memory_order_relaxed); }

    ReceiveQueue& queue_;
    bool as_erf_;
    bool armed_ = false;
    /// Empty polls since the last packet.
    unsigned idle_rounds_ = 0;
    std::chrono::steady_clock::time_point recent_since_;
    std::uint64_t recent_packets_ = 0;
    /// At the recent rate of packets.
    bool ring_is_short_ = false;
    std::array<Record, ReceiveQueue::max_chain> records_;
    std::size_t record_count_ = 0;
    /// The buffers of the last poll, failed ones included.
    std::array<std::uint32_t, ReceiveQueue::max_chain> taken_{};
    std::size_t taken_count_ = 0;
    std::uint64_t lost_since_packet_ = 0;
    ClockLine clock_;
    /// For each buffer that began a full chain: when that was posted.
    std::vector<std::int64_t> posted_at_;
    std::int64_t latest_time_ = 0;

    std::mutex clock_mutex_;
    ClockLine next_clock_;
    std::atomic<bool> clock_changed_ = false;
    std::atomic<std::uint64_t> oversize_ = 0;
    std::atomic<bool> ran_dry_ = false;
    std::atomic<const char*> failure_ = nullptr;
};

}  // namespace rdmascope::capture::verbs
