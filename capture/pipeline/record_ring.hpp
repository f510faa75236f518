// A queue of packets in one block of memory, for one producer and one consumer, with no lock.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstring>

#include "capture/copy.hpp"
#include "capture/record.hpp"
#include "capture/system/memory.hpp"

namespace rdmascope::capture {

/// The producer calls push() and publish(); the consumer, front(), pop() and release(). Only publish() and
/// release() touch what the threads share, so call them once a batch.
class RecordRing {
public:
    RecordRing(std::size_t bytes, const Placement& placement)
        : memory_(bytes & ~(alignment - 1), placement), size_(memory_.size()) {}

    /// No record of that many bytes of data and options takes more room.
    static constexpr std::size_t footprint(std::size_t bytes) {
        return sizeof(Header) + sizeof(Extension) + bytes + alignment;
    }

    /// Copies the record. False if there is no room.
    bool push(const Record& record) {
        const bool extended =
            record.dropped_before != 0 || record.interface_id != 0 || !record.options.empty();
        const std::size_t captured = record.data.size();
        const std::size_t extra = extended ? sizeof(Extension) + record.options.size() : 0;
        std::uint8_t* at = claim(aligned(sizeof(Header) + captured + extra));
        if (at == nullptr) return false;
        const Header header{static_cast<std::uint32_t>(captured) | (extended ? extended_bit : 0),
                            record.wire_length, record.time};
        std::memcpy(at, &header, sizeof header);
        copy_packet(at + sizeof header, record.data);
        if (extended) [[unlikely]]
            extend(at + sizeof header + captured, record);
        return true;
    }

    void publish() { published_.store(head_.total, std::memory_order_release); }

    /// The oldest record, if there is one. Its bytes last until a release() that follows its pop().
    bool front(Record& record) {
        if (tail_.total == tail_.other &&
            (tail_.other = published_.load(std::memory_order_acquire)) == tail_.total) {
            return false;
        }
        Header header;
        std::memcpy(&header.captured, memory_.data() + tail_.offset, sizeof header.captured);
        if (header.captured == wrap_mark) [[unlikely]]
            tail_.advance(size_ - tail_.offset, size_);
        const std::uint8_t* at = memory_.data() + tail_.offset;
        // Into the second-level cache, which can have many more lines on their way than the first.
#pragma GCC unroll 4
        for (const int line : {0, 64, 128}) __builtin_prefetch(at + 4 * prefetch_distance + line, 0, 2);
        std::memcpy(&header, at, sizeof header);
        const std::size_t captured = header.captured & ~extended_bit;
        record = {{at + sizeof header, captured}, {}, header.time, 0, header.wire_length, 0};
        front_size_ = sizeof header + captured;
        if ((header.captured & extended_bit) != 0) [[unlikely]] {
            Extension extension;
            std::memcpy(&extension, at + front_size_, sizeof extension);
            record.dropped_before = extension.dropped_before;
            record.interface_id = extension.interface_id;
            record.options = {at + front_size_ + sizeof extension, extension.options_size};
            front_size_ += sizeof extension + extension.options_size;
        }
        return true;
    }

    /// Passes the record that front() gave.
    void pop() { tail_.advance(aligned(front_size_), size_); }
    void release() { released_.store(tail_.total, std::memory_order_release); }

    /// From 0 to 1, for any thread.
    double fill() const {
        const std::uint64_t released = released_.load(std::memory_order_acquire);
        return static_cast<double>(published_.load(std::memory_order_relaxed) - released) /
               static_cast<double>(size_);
    }

private:
    struct Header {
        std::uint32_t captured;
        std::uint32_t wire_length;
        std::int64_t time;
    };
    /// What few records have. It follows the data, and the options follow it.
    struct Extension {
        std::uint64_t dropped_before;
        std::uint32_t interface_id;
        std::uint32_t options_size;
    };
    struct Cursor {
        /// Bytes passed since the start, and where that is in the memory.
        std::uint64_t total = 0;
        std::size_t offset = 0;
        /// The other side's total, when it was last looked at.
        std::uint64_t other = 0;

        void advance(std::size_t bytes, std::size_t size) {
            total += bytes;
            offset = offset + bytes == size ? 0 : offset + bytes;
        }
    };

    static constexpr std::size_t alignment = 8;
    static constexpr std::size_t prefetch_distance = 1024;
    static constexpr std::uint32_t extended_bit = 1U << 31;
    /// In place of a header: the next record is at the start of the memory.
    static constexpr std::uint32_t wrap_mark = ~std::uint32_t{0};

    static constexpr std::size_t aligned(std::size_t size) {
        return (size + alignment - 1) & ~(alignment - 1);
    }

    static void extend(std::uint8_t* at, const Record& record) {
        const Extension extension{record.dropped_before, record.interface_id,
                                  static_cast<std::uint32_t>(record.options.size())};
        std::memcpy(at, &extension, sizeof extension);
        if (!record.options.empty())
            std::memcpy(at + sizeof extension, record.options.data(), record.options.size());
    }

    std::uint8_t* claim(std::size_t bytes) {
        const std::size_t skipped = bytes > size_ - head_.offset ? size_ - head_.offset : 0;
        const std::uint64_t end = head_.total + skipped + bytes;
        if (end - head_.other > size_ &&
            end - (head_.other = released_.load(std::memory_order_acquire)) > size_) {
            return nullptr;
        }
        if (skipped != 0) [[unlikely]] {
            std::memcpy(memory_.data() + head_.offset, &wrap_mark, sizeof wrap_mark);
            head_.advance(skipped, size_);
        }
        std::uint8_t* at = memory_.data() + head_.offset;
        __builtin_prefetch(at + prefetch_distance, 1);
        head_.advance(bytes, size_);
        return at;
    }

    Memory memory_;
    std::size_t size_;
    // A cache line each, so that neither thread's writes slow the other's.
    alignas(64) Cursor head_;
    alignas(64) std::atomic<std::uint64_t> published_ = 0;
    alignas(64) Cursor tail_;
    std::size_t front_size_ = 0;
    alignas(64) std::atomic<std::uint64_t> released_ = 0;
};

}  // namespace rdmascope::capture
