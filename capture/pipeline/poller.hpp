// The thread that empties one queue of a source into a buffer. It waits for nothing but that queue.
#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <limits>
#include <memory>
#include <thread>

#include "capture/pipeline/block_buffer.hpp"
#include "capture/pipeline/feed.hpp"
#include "capture/pipeline/watcher.hpp"

namespace rdmascope::capture {

struct PollerOptions {
    std::size_t buffer_bytes = 0;
    std::optional<int> numa_node;
    /// It takes no more packets after so many.
    std::uint64_t packet_limit = std::numeric_limits<std::uint64_t>::max();
    /// It takes no more once the buffer is full, instead of counting drops.
    bool until_full = false;
    /// Runs first on the new thread.
    std::function<void()> prepare_thread;
    /// May be null. It outlasts the poller.
    Watcher* watcher = nullptr;
};

class Poller {
public:
    using Clock = std::chrono::steady_clock;

    /// Returns once the thread polls. The source has not been started, and outlasts the poller.
    Poller(PacketQueue& queue, std::chrono::nanoseconds delivery_delay, std::uint32_t interface_id,
           std::unique_ptr<Cutter> cutter, PollerOptions options);
    ~Poller();

    // For the control thread.

    Watcher* watcher() const { return options_.watcher; }
    /// The next packet tells of them.
    void add_ring_drops(std::uint64_t drops) { ring_drops_.fetch_add(drops, std::memory_order_relaxed); }
    /// If the control thread is then late to stop the source, a thread that is overloaded makes way for it.
    void expect_stop(Clock::time_point time);
    /// Once the source has stopped. The thread then takes what is left, and ends.
    void finish() { finishing_.store(true, std::memory_order_release); }

    // For the recording thread.

    BlockBuffer& buffer() { return buffer_; }
    /// Every packet from before this time is in the buffer. Read it before looking there.
    std::int64_t complete_until() const { return complete_until_.load(std::memory_order_acquire); }
    /// Once complete_until() is the end of time: throws what has ended the thread, if anything has.
    void check() const {
        if (failure_) std::rethrow_exception(failure_);
    }

    /// Once complete_until() is the end of time: that of the packet that found the buffer full, with
    /// `until_full`. Else the end of time.
    std::int64_t full_since() const { return full_since_; }

    // For any thread.

    /// All but the ring's drops, which are the source's.
    FeedCounts counts() const;
    /// It has reached its limit.
    bool closed() const { return closed_.load(std::memory_order_relaxed); }

private:
    /// How the thread copes with the rate of packets.
    enum class Load : std::uint8_t {
        keeping_up,
        /// The watcher is slow, and the queue is filling. The packets are only copied, and the watcher gets
        /// them later.
        burst,
        /// The burst has filled the buffer. The watcher now gets two packets for each that is polled.
        lasting,
    };

    /// A time in which every batch was long.
    struct BusySpell {
        Clock::time_point since;
        Clock::time_point round_start;
        /// Up by one for each round in which the watcher was slow, and down by one for each other round.
        int slow_rounds = 0;
    };

    void run();
    void judge_load(std::size_t batch_size);
    void take(std::span<const Record> batch);
    void store(std::span<const Record> batch);
    void catch_up(std::size_t packets);
    void rest(std::int64_t complete);

    PacketQueue& queue_;
    std::int64_t delay_;
    std::unique_ptr<Cutter> cutter_;
    PollerOptions options_;
    BlockBuffer buffer_;

    // The polling thread's own.
    std::vector<std::uint32_t> lengths_;
    std::vector<Record> reviewed_;
    std::uint64_t queued_ = 0;
    /// Drops that no packet in the buffer tells of yet.
    std::uint64_t untold_drops_ = 0;
    std::uint64_t ring_drops_seen_ = 0;
    Load load_ = Load::keeping_up;
    std::optional<BusySpell> busy_;
    std::int64_t advanced_to_ = 0;
    std::int64_t full_since_ = end_of_time;
    std::exception_ptr failure_;

    std::atomic<std::uint64_t> received_ = 0;
    std::atomic<std::uint64_t> filtered_ = 0;
    std::atomic<std::uint64_t> buffer_drops_ = 0;
    std::atomic<std::int64_t> complete_until_ = 0;
    std::atomic<bool> closed_ = false;
    std::atomic<bool> finishing_ = false;
    std::atomic<Clock::time_point> stop_time_{Clock::time_point::max()};
    std::atomic<std::uint64_t> ring_drops_ = 0;
    std::thread thread_;
};

}  // namespace rdmascope::capture
