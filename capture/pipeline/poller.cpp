#include "capture/pipeline/poller.hpp"

#include <pthread.h>

#include <future>
#include <mutex>
#include <utility>

#include "capture/pipeline/tally.hpp"
#include "capture/system/time.hpp"

namespace rdmascope::capture {

namespace {

using namespace std::chrono_literals;

/// It bounds how long a quiet queue holds up the merge with busy ones, and how late a silence is noticed.
constexpr std::chrono::milliseconds longest_wait = 10ms;
/// A shorter batch has emptied the queue, or nearly.
constexpr std::size_t long_batch = 32;
/// A third of what an mlx5 ring lasts at 100 Gb/s.
constexpr std::chrono::microseconds longest_busy_spell = 1ms;
/// The time for one packet from which the watcher counts as slow, as with heavy loss or very many
/// connections. It is several times the usual. Below it, putting packets off would cost more than it saves.
constexpr std::chrono::nanoseconds slow_packet = 120ns;
/// A few rounds are slow whenever the thread has lost its CPU.
constexpr int clearly_slow_rounds = 32;
/// Of the buffer, for packets that wait for the watcher and those before them.
constexpr double fullest_burst = 0.75;
constexpr std::size_t review_batch = 256;
/// Making way loses packets, so the control thread first gets the time that a stop usually takes.
constexpr std::chrono::milliseconds stop_grace = 50ms;

}  // namespace

Poller::Poller(PacketQueue& queue, std::chrono::nanoseconds delivery_delay, std::uint32_t interface_id,
               std::unique_ptr<Cutter> cutter, PollerOptions options)
    : queue_(queue),
      delay_(delivery_delay.count()),
      cutter_(std::move(cutter)),
      options_(std::move(options)),
      buffer_(options_.buffer_bytes, {options_.numa_node, true}, interface_id),
      reviewed_(review_batch) {
    std::promise<void> promise;
    const std::future<void> prepared = promise.get_future();
    thread_ = std::thread([this, ready = std::move(promise)]() mutable {
        pthread_setname_np(pthread_self(), "poll");
        if (options_.prepare_thread) options_.prepare_thread();
        ready.set_value();
        try {
            run();
        } catch (const std::exception&) {
            failure_ = std::current_exception();
            closed_ = true;
        }
        complete_until_.store(end_of_time, std::memory_order_release);
    });
    prepared.wait();
}

Poller::~Poller() {
    finish();
    thread_.join();
}

void Poller::expect_stop(Clock::time_point time) {
    stop_time_ = std::min(stop_time_.load(), time + stop_grace);
}

FeedCounts Poller::counts() const {
    return {received_, filtered_, buffer_drops_, {.failed = queue_.failed()}};
}

void Poller::run() {
    std::int64_t empty_at = 0;
    for (;;) {
        const bool last_round = finishing_.load(std::memory_order_acquire);
        const std::span<const Record> batch = queue_.next();
        judge_load(batch.size());
        if (!batch.empty()) take(batch);
        if (buffer_.has_unpublished()) {
            if (load_ != Load::burst) catch_up(2 * batch.size());
        } else if (batch.empty()) {
            if (last_round) return;
            // The time is from before the poll that found nothing.
            rest(empty_at - delay_);
            empty_at = system_time();
        }
    }
}

void Poller::judge_load(std::size_t batch_size) {
    if (batch_size < long_batch) {
        busy_.reset();
        load_ = Load::keeping_up;
        return;
    }
    const Clock::time_point now = Clock::now();
    if (!busy_) busy_ = {.since = now};
    busy_->round_start = now;
    if (now - busy_->since < longest_busy_spell) return;
    if (load_ == Load::keeping_up && busy_->slow_rounds > clearly_slow_rounds) load_ = Load::burst;
    if (load_ == Load::burst && buffer_.producer_fill() > fullest_burst) load_ = Load::lasting;
    if (now >= stop_time_.load(std::memory_order_relaxed) && !finishing_.load(std::memory_order_relaxed))
        std::this_thread::sleep_for(longest_busy_spell);
}

void Poller::rest(std::int64_t complete) {
    if (options_.watcher != nullptr && !closed() &&
        std::abs(complete - advanced_to_) >= std::chrono::nanoseconds(longest_wait).count()) {
        if (const std::unique_lock lock(*options_.watcher, std::try_to_lock); lock) {
            options_.watcher->advance(complete);
            advanced_to_ = complete;
        }
    }
    complete_until_.store(complete, std::memory_order_release);
    queue_.wait(longest_wait);
}

void Poller::take(std::span<const Record> batch) {
    // It goes on polling, or the source would count what comes after the end as drops.
    if (closed()) return;
    if (lengths_.size() < batch.size()) lengths_.resize(batch.size());
    // A watcher must see just those packets that enter the buffer, and in their order.
    Watcher* const watcher = options_.watcher;
    const bool watches_now = watcher != nullptr && load_ != Load::burst && !buffer_.has_unpublished() &&
                             buffer_.has_room_for(batch) && watcher->try_lock();
    if (watches_now) {
        const std::lock_guard lock(*watcher, std::adopt_lock);
        watcher->measure_and_watch(batch, lengths_);
        if (busy_) {
            const bool was_slow = Clock::now() - busy_->round_start > batch.size() * slow_packet;
            busy_->slow_rounds = std::max(busy_->slow_rounds + (was_slow ? 1 : -1), 0);
        }
    } else {
        cutter_->measure(batch, lengths_);
    }
    store(batch);
    if (watcher != nullptr && !watches_now) return;
    buffer_.publish_all();
    complete_until_.store(batch.back().time - delay_, std::memory_order_release);
}

/// Gives the watcher at least so many of the packets that wait for it, if there are that many.
void Poller::catch_up(std::size_t packets) {
    for (std::size_t given = 0; given <= packets && buffer_.has_unpublished(); given += reviewed_.size()) {
        const std::unique_lock lock(*options_.watcher, std::try_to_lock);
        if (!lock) return std::this_thread::yield();
        const std::size_t count = buffer_.review(reviewed_);
        options_.watcher->watch(std::span(reviewed_).first(count));
        buffer_.publish_reviewed();
        if (count != 0) complete_until_.store(reviewed_[count - 1].time - delay_, std::memory_order_release);
    }
}

void Poller::store(std::span<const Record> batch) {
    const std::uint64_t ring_drops = ring_drops_.load(std::memory_order_relaxed);
    std::uint64_t untold = untold_drops_ + ring_drops - std::exchange(ring_drops_seen_, ring_drops);
    std::uint64_t filtered = 0;
    std::uint64_t dropped = 0;

    std::uint64_t queued = 0;
    const std::uint64_t wanted = options_.packet_limit - queued_;
    bool full = false;
    for (std::size_t i = 0; i < batch.size() && queued != wanted && !full; ++i) {
        if (untold == 0) {
            const std::size_t most = std::min<std::uint64_t>(batch.size() - i, wanted - queued);
            const std::size_t taken = buffer_.push_plain(batch.subspan(i, most), &lengths_[i]);
            queued += taken;
            i += taken;
            if (taken == most) break;
        }
        const Record& record = batch[i];

        untold += record.dropped_before;
        if (lengths_[i] == Cutter::reject) {
            ++filtered;
        } else if (buffer_.push({record.data.first(lengths_[i]), record.options, record.time, untold,
                                 record.wire_length})) {
            ++queued;
            untold = 0;
        } else if (options_.until_full) {
            full = true;
            full_since_ = record.time;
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

    if (full || queued == wanted) closed_.store(true, std::memory_order_relaxed);
}

}  // namespace rdmascope::capture
