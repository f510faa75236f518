#include "capture/verbs/receiver.hpp"

#include <fcntl.h>
#include <poll.h>

#include <boost/endian/conversion.hpp>

#include <thread>
#include <utility>

#include "capture/system/time.hpp"

namespace rdmascope::capture::verbs {

Receiver::Receiver(ReceiveQueue& queue, bool as_erf)
    : queue_(queue), as_erf_(as_erf), posted_at_(queue.features().ring_depth) {
    const int fd = queue_.channel()->fd;
    fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK);
}

void Receiver::set_clock(const ClockLine& line) {
    const std::lock_guard lock(clock_mutex_);
    next_clock_ = line;
    clock_changed_.store(true, std::memory_order_relaxed);
}

std::span<const Record> Receiver::next() {
    // Never waits for the control thread: the old line serves for one more batch.
    if (clock_changed_.load(std::memory_order_relaxed) && clock_mutex_.try_lock()) {
        const std::lock_guard lock(clock_mutex_, std::adopt_lock);
        clock_ = next_clock_;
        clock_changed_.store(false, std::memory_order_relaxed);
    }
    // A poll that yields only failed completions has not shown that the queue is empty.
    do {
        if (failure() != nullptr) return {};
        if (polled_.buffers == max_batch) posted_at_[polled_.first_buffer] = system_time();
        if (polled_.buffers != 0) repost(polled_.buffers);
        polled_ = poll(records_);
    } while (polled_.packets == 0 && polled_.buffers != 0);
    if (polled_.packets == 0) return {};

    const std::span<Record> batch = std::span(records_).first(polled_.packets);
    if (estimate_) {
        estimate_->stamp(batch, system_time(), polled_.buffers < max_batch);
        clock_ = estimate_->tick_line();
    }
    if (queue_.features().hardware_timestamps) {
        look_for_dry_spell(batch.back().time);
    } else {
        const std::int64_t now = system_time();
        for (Record& record : batch) record.time = now;
    }
    if (as_erf_) add_erf_headers(batch);
    idle_rounds_ = 0;
    recent_packets_ += batch.size();
    return batch;
}

/// Buffers are filled in the order of posting. If a packet came before the next buffer was posted, the ring
/// was empty in between.
void Receiver::look_for_dry_spell(std::int64_t latest_time) {
    constexpr std::int64_t clock_error = 100'000;
    if (std::exchange(latest_time_, latest_time) + clock_error < posted_at_[polled_.first_buffer])
        ran_dry_.store(true, std::memory_order_relaxed);
}

bool Receiver::count_error(CompletionError error) {
    if (error.status == IBV_WC_WR_FLUSH_ERR) {
        fail("the adapter flushed the receive queue");
        return false;
    }
    // A length error costs that packet alone. After a graver one, the flush follows.
    if (error.status != IBV_WC_LOC_LEN_ERR) latest_error_.store(error);
    ++(error.status == IBV_WC_LOC_LEN_ERR ? oversize_ : errors_);
    ++untold_losses_;
    return true;
}

std::optional<CompletionError> Receiver::latest_error() const {
    return errors_ != 0 ? std::optional(latest_error_.load()) : std::nullopt;
}

/// Wireshark decodes InfiniBand from ERF records, and not from link type 247.
void Receiver::add_erf_headers(std::span<Record> batch) {
    constexpr std::uint8_t type_infiniband = 21;
    constexpr std::uint8_t varying_length = 4;
    constexpr std::uint64_t second = 1'000'000'000;
    for (Record& record : batch) {
        std::uint8_t* header = const_cast<std::uint8_t*>(record.data.data()) - erf_header_size;
        const auto time = static_cast<std::uint64_t>(record.time);
        boost::endian::store_little_u64(
            header, (time / second << 32) + ((time % second << 32) + second / 2) / second);
        header[8] = type_infiniband;
        header[9] = varying_length;
        boost::endian::store_big_u16(header + 10, record.wire_length + erf_header_size);
        boost::endian::store_big_u16(header + 12, 0);
        boost::endian::store_big_u16(header + 14, record.wire_length);
        record.data = {header, record.data.size() + erf_header_size};
        record.wire_length += erf_header_size;
    }
}

/// A nap lets a large batch gather and leaves the core to others, but the thread may get it back late. So it
/// spins if the ring would not outlast that, or if the packets' times come from the moment of polling.
void Receiver::pause() {
    using namespace std::chrono_literals;
    using Seconds = std::chrono::duration<double>;
    // A CPU of its own is not worth saving, so there the thread allows for a few scheduling slices.
    const Seconds safe_time = has_own_cpu_ ? 16ms : 1ms;
    constexpr double naps_in_a_ring = 16;
    // The time between two small frames at 100 Gb/s. A burst of those must not fill the ring during a nap.
    constexpr auto shortest_gap = 7ns;
    const std::uint32_t depth = queue_.features().ring_depth;

    const auto now = std::chrono::steady_clock::now();
    if (const Seconds elapsed = now - recent_since_; elapsed >= 1ms) {
        ring_lasts_ = elapsed * depth / std::max<std::uint64_t>(recent_packets_, 1);
        recent_since_ = now;
        recent_packets_ = 0;
    }
    if (ring_lasts_ > safe_time && queue_.features().hardware_timestamps) {
        const Seconds longest_nap = std::max<Seconds>(depth * shortest_gap, 100us);
        return std::this_thread::sleep_for(std::min(ring_lasts_ / naps_in_a_ring, longest_nap));
    }
    while (std::chrono::steady_clock::now() < now + 3us) continue;
}

void Receiver::wait(std::chrono::milliseconds limit) {
    if (failure() != nullptr) {
        std::this_thread::sleep_for(limit);
        return;
    }
    // In a burst the next packet is nearer than an interrupt would be.
    constexpr unsigned rounds_before_interrupt = 8;
    if (idle_rounds_ < rounds_before_interrupt) {
        ++idle_rounds_;
        return pause();
    }
    // Only a completion that comes after the request raises an event, so the caller polls once more first.
    if (!armed_) {
        armed_ = arm();
        if (!armed_) fail("the completion queue could not be armed");
        return;
    }
    pollfd channel{queue_.channel()->fd, POLLIN, 0};
    if (::poll(&channel, 1, static_cast<int>(limit.count())) <= 0) return;
    ibv_cq* cq = nullptr;
    void* context = nullptr;
    if (ibv_get_cq_event(queue_.channel(), &cq, &context) == 0) {
        ibv_ack_cq_events(cq, 1);
        ++events_;
    } else if (errno != EAGAIN && errno != EINTR) {
        fail("the completion channel was closed");
    }
    armed_ = false;
}

}  // namespace rdmascope::capture::verbs
