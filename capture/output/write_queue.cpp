#include "capture/output/write_queue.hpp"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "capture/format/encoder.hpp"

namespace rdmascope::capture {
namespace {

constexpr std::size_t file_chunk_size = 4 << 20;
constexpr std::size_t smallest_direct_chunk = 256 << 10;
constexpr std::size_t pipe_chunk_size = 256 << 10;

bool is_on_page(const std::uint8_t* address) {
    return reinterpret_cast<std::uintptr_t>(address) % format::page_alignment == 0;
}

}  // namespace

WriteQueue::WriteQueue(std::size_t backlog_bytes)
    : backlog_bytes_(backlog_bytes), thread_([this] { run(); }) {}

WriteQueue::~WriteQueue() {
    {
        const std::lock_guard lock(mutex_);
        closing_ = true;
    }
    changed_.notify_all();
    thread_.join();
}

void WriteQueue::begin(const Destination& destination) {
    destination_ = destination;
    chunk_size_ = destination.own_file ? file_chunk_size : pipe_chunk_size;
    handed_over_ = written_ = destination.size;
    compressor_ = make_compressor(destination.compression, destination.size != 0);
    direct_ = false;
    direct_works_ = destination.own_file && destination.paddable;
}

void WriteQueue::append(std::span<const std::uint8_t> blocks) {
    commit(std::ranges::copy(blocks, reserve(blocks.size())).out);
}

/// A small chunk stays as it is: at a rate that makes such chunks, the page cache is cheap enough.
void WriteQueue::pad_for_direct_io() {
    const std::size_t filled = cursor_ - current_.memory.data();
    if (!destination_.own_file || !destination_.paddable || filled < smallest_direct_chunk) return;
    pad_to_page();
}

void WriteQueue::pad_to_page() {
    if (size() % format::page_alignment == 0) return;
    const std::size_t padding = format::padding_to_page(size());
    format::encode_padding(cursor_, padding);
    cursor_ += padding;
}

void WriteQueue::lend(std::span<const std::uint8_t> blocks, std::size_t padding) {
    const bool is_direct = destination_.own_file && destination_.paddable && is_on_page(blocks.data());
    const std::size_t length = blocks.size() + (is_direct ? padding : 0);
    if (!lent_.empty() && lent_.data() + lent_.size() == blocks.data()) {
        lent_ = {lent_.data(), lent_.size() + length};
        return;
    }
    if (is_direct && size() % format::page_alignment != 0) {
        if (cursor_ == nullptr || !lent_.empty()) next_chunk(0);
        pad_to_page();
    }
    hand_over();
    lent_ = {blocks.data(), length};
}

void WriteQueue::next_chunk(std::size_t bytes) {
    pad_for_direct_io();
    hand_over();

    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return waiting_.size() * chunk_size_ <= backlog_bytes_ || error() != 0; });
    // The latest one is the likeliest to be in the cache.
    if (current_.memory.size() == 0 && !spare_.empty()) {
        current_ = std::move(spare_.back());
        spare_.pop_back();
    }
    lock.unlock();
    if (current_.memory.size() < bytes + format::max_padding_size) {
        current_.memory = Memory(std::max(chunk_size_, bytes + format::max_padding_size), {});
    }
    cursor_ = current_.memory.data();
    limit_ = cursor_ + current_.memory.size() - format::max_padding_size;
}

void WriteQueue::hand_over() {
    if (!lent_.empty()) enqueue({.bytes = std::exchange(lent_, {})});
    current_.bytes = {current_.memory.data(), cursor_};
    if (current_.bytes.empty()) return;
    cursor_ = limit_ = nullptr;
    enqueue(std::exchange(current_, {}));
}

void WriteQueue::enqueue(Chunk chunk) {
    handed_over_ += chunk.bytes.size();
    {
        const std::lock_guard lock(mutex_);
        waiting_.push_back(std::move(chunk));
    }
    changed_.notify_all();
}

void WriteQueue::flush() {
    std::unique_lock lock(mutex_);
    if (!waiting_.empty()) return;
    lock.unlock();
    pad_for_direct_io();
    hand_over();
}

void WriteQueue::drain() {
    hand_over();
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return waiting_.empty() || error() != 0; });
}

WriteQueue::Failure WriteQueue::take_failure() {
    const std::lock_guard lock(mutex_);
    Failure failure;
    for (const Chunk& chunk : waiting_) {
        failure.bytes.insert(failure.bytes.end(), chunk.bytes.begin(), chunk.bytes.end());
    }
    failure.offset = chunk_offset_;
    if (!compressor_) failure.written = written_ - chunk_offset_;
    waiting_.clear();
    use_direct_io(false);
    error_ = 0;
    return failure;
}

void WriteQueue::run() {
    pthread_setname_np(pthread_self(), "write");
    std::unique_lock lock(mutex_);
    for (;;) {
        changed_.wait(lock, [&] { return closing_ || (!waiting_.empty() && error() == 0); });
        if (closing_) return;
        const Chunk& chunk = waiting_.front();
        lock.unlock();
        const int error = write_chunk(chunk);
        lock.lock();
        error_ = error;
        if (error == 0) {
            if (chunk.memory.size() != 0) spare_.push_back(std::move(waiting_.front()));
            waiting_.pop_front();
        }
        changed_.notify_all();
    }
}

bool WriteQueue::use_direct_io(bool direct) {
    if (direct == direct_) return true;
    const int flags = fcntl(destination_.fd, F_GETFL);
    if (fcntl(destination_.fd, F_SETFL, direct ? flags | O_DIRECT : flags & ~O_DIRECT) != 0) return false;
    direct_ = direct;
    return true;
}

int WriteQueue::write_chunk(const Chunk& chunk) {
    chunk_offset_ = written_;
    if (!compressor_) return write_all(chunk.bytes);
    const std::span<const std::uint8_t> bytes = compressor_->compress(chunk.bytes);
    return bytes.empty() ? ENOMEM : write_all(bytes);
}

int WriteQueue::write_all(std::span<const std::uint8_t> bytes) {
    for (std::size_t done = 0; done < bytes.size();) {
        const std::span<const std::uint8_t> rest = bytes.subspan(done);
        const bool aligned =
            (written_ | rest.size()) % format::page_alignment == 0 && is_on_page(rest.data());
        if (!use_direct_io(direct_works_ && aligned)) direct_works_ = false;
        const ssize_t count = write(destination_.fd, rest.data(), rest.size());
        if (count >= 0) {
            done += count;
            written_ += count;
        } else if (errno == EAGAIN) {
            pollfd output{destination_.fd, POLLOUT, 0};
            poll(&output, 1, -1);
        } else if (direct_) {
            // The file system may want another alignment, or may still take a part through the page cache.
            direct_works_ = false;
        } else if (errno != EINTR) {
            return errno;
        }
    }
    return 0;
}

}  // namespace rdmascope::capture
