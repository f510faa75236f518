#include "capture/pipeline/poller.hpp"

#include <pthread.h>

#include <future>
#include <utility>

#include "capture/pipeline/tally.hpp"
#include "capture/system/time.hpp"

namespace rdmascope::capture {

Poller::Poller(std::unique_ptr<Source> source, std::unique_ptr<Cutter> cutter, PollerOptions options)
    : source_(std::move(source)),
      cutter_(std::move(cutter)),
      options_(std::move(options)),
      ring_(options_.buffer_bytes, {options_.numa_node, true}) {
    std::promise<void> promise;
    const std::future<void> prepared = promise.get_future();
    thread_ = std::thread([this, ready = std::move(promise)]() mutable {
        pthread_setname_np(pthread_self(), "poll");
        if (options_.prepare_thread) options_.prepare_thread();
        ready.set_value();
        run();
    });
    prepared.wait();
}

Poller::~Poller() {
    stop();
    thread_.join();
}

void Poller::sample_drops() {
    const SourceDrops drops = source_->drops();
    ring_drops_.store(drops.ring.value_or(0), std::memory_order_relaxed);
    const std::lock_guard lock(drops_mutex_);
    drops_ = drops;
}

void Poller::stop() {
    if (stopping_.load(std::memory_order_relaxed)) return;
    source_->stop();
    sample_drops();
    stopping_.store(true, std::memory_order_release);
}

FeedCounts Poller::counts() const {
    const std::lock_guard lock(drops_mutex_);
    FeedCounts counts{received_, filtered_, buffer_drops_, drops_};
    // The polling thread may have met more of them since the source was last asked.
    counts.source.oversize = std::max(counts.source.oversize, oversize_.load());
    return counts;
}

void Poller::run() {
    // It bounds how long a quiet source holds up the merge with busy ones.
    constexpr std::chrono::milliseconds longest_wait(10);
    const std::int64_t delay = std::chrono::nanoseconds(source_->delivery_delay()).count();
    std::int64_t empty_at = 0;
    for (;;) {
        const bool last_round = stopping_.load(std::memory_order_acquire);
        const std::span<const Record> batch = source_->next();
        if (!batch.empty()) {
            take(batch);
            complete_until_.store(batch.back().time - delay, std::memory_order_release);
            continue;
        }
        if (last_round) break;
        // The time is from before the poll that found nothing.
        complete_until_.store(empty_at - delay, std::memory_order_release);
        source_->wait(longest_wait);
        empty_at = system_time();
    }
    complete_until_.store(end_of_time, std::memory_order_release);
}

void Poller::take(std::span<const Record> batch) {
    // It goes on polling, or the source would count what comes after the end as drops.
    if (closed()) return;
    if (lengths_.size() < batch.size()) lengths_.resize(batch.size());
    cutter_->measure(batch, lengths_);

    const std::uint64_t ring_drops = ring_drops_.load(std::memory_order_relaxed);
    std::uint64_t untold = untold_drops_ + ring_drops - std::exchange(ring_drops_seen_, ring_drops);
    std::uint64_t filtered = 0;
    std::uint64_t dropped = 0;
    std::uint64_t oversize = 0;
    std::uint64_t queued = 0;
    const std::uint64_t wanted = options_.packet_limit - queued_;
    bool full = false;
    for (std::size_t i = 0; i < batch.size() && queued != wanted && !full; ++i) {
        if (untold == 0) {
            const std::size_t most = std::min<std::uint64_t>(batch.size() - i, wanted - queued);
            const std::size_t taken = ring_.push_plain(batch.subspan(i, most), &lengths_[i]);
            queued += taken;
            i += taken;
            if (taken == most) break;
        }
        const Record& record = batch[i];
        oversize += record.dropped_before;
        untold += record.dropped_before;
        if (lengths_[i] == Cutter::reject) {
            ++filtered;
        } else if (ring_.push({record.data.first(lengths_[i]), record.options, record.time, untold,
                               record.wire_length})) {
            ++queued;
            untold = 0;
        } else if (options_.until_full) {
            full = true;
        } else {
            ++dropped;
            ++untold;
        }
    }
    untold_drops_ = untold;
    queued_ += queued;
    add(received_, queued + filtered + dropped);
    add(filtered_, filtered);
    add(buffer_drops_, dropped);
    add(oversize_, oversize);
    ring_.publish();
    if (full || queued == wanted) closed_.store(true, std::memory_order_relaxed);
}

}  // namespace rdmascope::capture
