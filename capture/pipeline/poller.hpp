// The thread that empties one source into a buffer. It waits for nothing but the source.
#pragma once

#include <atomic>
#include <functional>
#include <limits>
#include <memory>
#include <mutex>
#include <thread>

#include "capture/pipeline/feed.hpp"
#include "capture/pipeline/record_ring.hpp"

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
};

class Poller {
public:
    /// Returns once the thread polls. The source has not been started.
    Poller(std::unique_ptr<Source> source, std::unique_ptr<Cutter> cutter, PollerOptions options);
    ~Poller();

    // For the control thread.

    Source& source() { return *source_; }
    /// Reads the source's drop counts. The next packet tells of their growth.
    void sample_drops();
    /// Stops the source; the thread then takes what is left, and ends.
    void stop();

    // For the recording thread.

    RecordRing& ring() { return ring_; }
    /// Every packet from before this time is in the ring. Read it before looking there.
    std::int64_t complete_until() const { return complete_until_.load(std::memory_order_acquire); }
    bool ended() const { return complete_until() == end_of_time; }

    // For any thread.

    FeedCounts counts() const;
    /// It has reached its limit.
    bool closed() const { return closed_.load(std::memory_order_relaxed); }

private:
    static constexpr std::int64_t end_of_time = std::numeric_limits<std::int64_t>::max();

    void run();
    void take(std::span<const Record> batch);

    std::unique_ptr<Source> source_;
    std::unique_ptr<Cutter> cutter_;
    PollerOptions options_;
    RecordRing ring_;

    // The polling thread's own.
    std::vector<std::uint32_t> lengths_;
    std::uint64_t queued_ = 0;
    /// Drops that no packet in the ring tells of yet.
    std::uint64_t untold_drops_ = 0;
    std::uint64_t ring_drops_seen_ = 0;

    std::atomic<std::uint64_t> received_ = 0;
    std::atomic<std::uint64_t> filtered_ = 0;
    std::atomic<std::uint64_t> buffer_drops_ = 0;
    std::atomic<std::uint64_t> oversize_ = 0;
    std::atomic<std::int64_t> complete_until_ = 0;
    std::atomic<bool> closed_ = false;
    std::atomic<bool> stopping_ = false;
    std::atomic<std::uint64_t> ring_drops_ = 0;
    /// Never taken by the polling thread.
    mutable std::mutex drops_mutex_;
    SourceDrops drops_;
    std::thread thread_;
};

}  // namespace rdmascope::capture
