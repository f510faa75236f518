// Writes a file in large chunks on a thread of its own, so that encoding goes on while the disk works.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "capture/output/compression.hpp"
#include "capture/system/memory.hpp"

namespace rdmascope::capture {

struct Destination {
    int fd = -1;
    /// It is a regular file that we opened.
    bool own_file = false;
    /// It is pcapng, so a chunk can be padded to the alignment of direct I/O.
    bool paddable = false;
    /// What it holds already.
    std::uint64_t size = 0;
    /// With any, it is not `paddable`.
    Compression compression = Compression::none;
};

/// Every chunk ends where a block does, so the file is whole after each write. For one producing thread.
class WriteQueue {
public:
    /// Once `backlog_bytes` wait to be written, reserve() blocks.
    explicit WriteQueue(std::size_t backlog_bytes);
    ~WriteQueue();

    /// Only while nothing waits to be written.
    void begin(const Destination& destination);

    /// Room for a block of up to `bytes`; commit() takes the end of what was put there.
    std::uint8_t* reserve(std::size_t bytes) {
        if (bytes > static_cast<std::size_t>(limit_ - cursor_)) [[unlikely]] {
            next_chunk(bytes);
        }
        // The disk has read this memory since we last wrote it, so it is in no cache.
#pragma GCC unroll 4
        for (const int line : {0, 64, 128}) __builtin_prefetch(cursor_ + 2048 + line, 1);
        return cursor_;
    }
    void commit(std::uint8_t* end) { cursor_ = end; }
    void append(std::span<const std::uint8_t> blocks);
    /// Like append(), but with no copy: the blocks must last until drain() has returned with no error(), or
    /// until take_failure(). A padding block of `padding` bytes follows them, up to a page boundary.
    void lend(std::span<const std::uint8_t> blocks, std::size_t padding);
    /// The file's size once all is written, before any compression.
    std::uint64_t size() const { return handed_over_ + lent_.size() + (cursor_ - current_.memory.data()); }

    /// Hands over a chunk that is not full, unless earlier ones still wait: it can go on filling meanwhile.
    void flush();
    /// Returns when all has been written, or has failed.
    void drain();
    /// After the last drain(): ends a compressed stream. Returns an errno value, or 0.
    int end() { return compressor_ ? write_all(compressor_->ending()) : 0; }

    /// The errno value of the first write that failed. Nothing is written after it.
    int error() const { return error_.load(std::memory_order_relaxed); }

    struct Failure {
        /// The first chunk that was not written whole, and all later ones.
        std::vector<std::uint8_t> bytes;
        /// Where they belong in the file, and how many of them got there. Of a compressed chunk, none count.
        std::uint64_t offset = 0;
        std::size_t written = 0;
    };
    /// After a drain() that left an error(). Clears it.
    Failure take_failure();

private:
    struct Chunk {
        /// Empty if the bytes are lent.
        Memory memory;
        std::span<const std::uint8_t> bytes;
    };

    void pad_for_direct_io();
    void pad_to_page();
    void enqueue(Chunk chunk);
    void next_chunk(std::size_t bytes);
    void hand_over();
    void run();
    int write_chunk(const Chunk& chunk);
    int write_all(std::span<const std::uint8_t> bytes);
    bool use_direct_io(bool direct);

    std::size_t backlog_bytes_;
    std::size_t chunk_size_ = 0;
    Destination destination_;

    // The producer's own.
    Chunk current_;
    std::uint8_t* cursor_ = nullptr;
    std::uint8_t* limit_ = nullptr;
    /// Not handed over yet, as more may follow right behind it. Meanwhile `current_` is empty.
    std::span<const std::uint8_t> lent_;
    std::uint64_t handed_over_ = 0;

    // The writing thread's, while a chunk waits.
    std::uint64_t written_ = 0;
    /// Where the chunk that is being written begins.
    std::uint64_t chunk_offset_ = 0;
    std::unique_ptr<Compressor> compressor_;
    bool direct_ = false;
    bool direct_works_ = false;

    std::mutex mutex_;
    std::condition_variable changed_;
    /// The first is being written.
    std::deque<Chunk> waiting_;
    std::vector<Chunk> spare_;
    bool closing_ = false;
    std::atomic<int> error_ = 0;
    std::thread thread_;
};

}  // namespace rdmascope::capture
