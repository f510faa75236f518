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
    record_count_ = 0;
    // A poll that yields only failed completions has not shown that the queue is empty.
    do {
        if (failure() != nullptr) return {};
        repost();
        if (queue_.extended_cq() != nullptr) {
            poll_with_timestamps();
            look_for_dry_spell();
        } else {
            poll_plain();
        }
    } while (record_count_ == 0 && taken_count_ != 0);
    if (record_count_ != 0) idle_rounds_ = 0;
    recent_packets_ += record_count_;
    if (as_erf_) add_erf_headers();
    return std::span(records_).first(record_count_);
}

void Receiver::repost() {
    const bool full_chain = taken_count_ == taken_.size();
    if (full_chain) posted_at_[taken_[0]] = system_time();
    if (queue_.post(std::span(taken_).first(taken_count_)) != 0) fail("a buffer could not be posted");
    taken_count_ = 0;
}

/// Buffers are filled in the order of posting. If a packet came before the next buffer was posted, the ring
/// was empty in between.
void Receiver::look_for_dry_spell() {
    constexpr std::int64_t clock_error = 100'000;
    if (record_count_ == 0) return;
    const std::int64_t previous = std::exchange(latest_time_, records_[record_count_ - 1].time);
    if (previous + clock_error < posted_at_[taken_[0]]) ran_dry_.store(true, std::memory_order_relaxed);
}

inline void Receiver::add_packet(std::uint64_t id, std::uint32_t length, std::int64_t time) {
    taken_[taken_count_++] = static_cast<std::uint32_t>(id);
    const std::uint8_t* data = queue_.buffer(id);
    // The adapter has just written the headers, so they are in none of this core's caches.
    __builtin_prefetch(data);
    __builtin_prefetch(data + 64);
    Record& record = records_[record_count_++];
    record.data = {data, std::min(length, queue_.buffer_size())};
    record.wire_length = length;
    record.time = time;
    record.dropped_before = std::exchange(lost_since_packet_, 0);
}

void Receiver::add_error(std::uint64_t id, ibv_wc_status status) {
    if (status == IBV_WC_WR_FLUSH_ERR) {
        fail("the adapter flushed the receive queue");
        return;
    }
    // A length error costs that packet alone. After a graver one, the flush follows.
    taken_[taken_count_++] = static_cast<std::uint32_t>(id);
    ++lost_since_packet_;
    oversize_.fetch_add(1, std::memory_order_relaxed);
}

void Receiver::poll_with_timestamps() {
    // Never waits for the control thread: the old line serves for one more batch.
    if (clock_changed_.load(std::memory_order_relaxed) && clock_mutex_.try_lock()) {
        const std::lock_guard lock(clock_mutex_, std::adopt_lock);
        clock_ = next_clock_;
        clock_changed_.store(false, std::memory_order_relaxed);
    }
    ibv_cq_ex* cq = queue_.extended_cq();
    ibv_poll_cq_attr attributes{};
    int error = ibv_start_poll(cq, &attributes);
    // Only a poll that has started may be ended (ibv_create_cq_ex(3)).
    if (error == 0) {
        std::size_t room = ReceiveQueue::max_chain;
        do {
            if (cq->status == IBV_WC_SUCCESS) [[likely]] {
                add_packet(cq->wr_id, ibv_wc_read_byte_len(cq),
                           clock_.time_of(ibv_wc_read_completion_ts(cq)));
            } else {
                add_error(cq->wr_id, cq->status);
            }
        } while (--room != 0 && (error = ibv_next_poll(cq)) == 0);
        ibv_end_poll(cq);
    }
    if (error != 0 && error != ENOENT) fail("the completion queue could not be polled");
}

void Receiver::poll_plain() {
    std::array<ibv_wc, ReceiveQueue::max_chain> completions;
    const int count = ibv_poll_cq(queue_.cq(), completions.size(), completions.data());
    if (count < 0) fail("the completion queue could not be polled");
    if (count <= 0) return;
    const std::int64_t now = system_time();
    for (const ibv_wc& completion : std::span(completions).first(count)) {
        if (completion.status == IBV_WC_SUCCESS) [[likely]] {
            add_packet(completion.wr_id, completion.byte_len, now);
        } else {
            add_error(completion.wr_id, completion.status);
        }
    }
}

/// Wireshark decodes InfiniBand from ERF records, and not from link type 247.
void Receiver::add_erf_headers() {
    constexpr std::uint8_t type_infiniband = 21;
    constexpr std::uint8_t varying_length = 4;
    constexpr std::uint64_t second = 1'000'000'000;
    for (Record& record : std::span(records_).first(record_count_)) {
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

/// Spins while the ring would last only a few scheduling slices. At lower rates it naps and leaves the core
/// to others, unless the packets' times come from the moment of polling.
void Receiver::pause() {
    using namespace std::chrono_literals;
    constexpr double safe_seconds = 0.016;
    const auto now = std::chrono::steady_clock::now();
    if (const std::chrono::duration<double> elapsed = now - recent_since_; elapsed >= 1ms) {
        const double rate = static_cast<double>(recent_packets_) / elapsed.count();
        ring_is_short_ = rate * safe_seconds > queue_.features().ring_depth;
        recent_since_ = now;
        recent_packets_ = 0;
    }
    if (!ring_is_short_ && queue_.extended_cq() != nullptr) return std::this_thread::sleep_for(100us);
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
        armed_ = ibv_req_notify_cq(queue_.cq(), 0) == 0;
        if (!armed_) fail("the completion queue could not be armed");
        return;
    }
    pollfd channel{queue_.channel()->fd, POLLIN, 0};
    if (poll(&channel, 1, static_cast<int>(limit.count())) <= 0) return;
    ibv_cq* cq = nullptr;
    void* context = nullptr;
    if (ibv_get_cq_event(queue_.channel(), &cq, &context) == 0) {
        ibv_ack_cq_events(cq, 1);
    } else if (errno != EAGAIN && errno != EINTR) {
        fail("the completion channel was closed");
    }
    armed_ = false;
}

}  // namespace rdmascope::capture::verbs
