// The buffer between a polling thread and the recording thread. Packets lie in it as finished pcapng blocks,
// so a file can be written straight from it. One producer, one consumer, no lock.
#pragma once

#include <atomic>
#include <limits>
#include <vector>

#include "capture/format/encoder.hpp"
#include "capture/system/memory.hpp"

namespace rdmascope::capture {

/// Many packets in a row, with all that is needed to write them or leave them out without looking at one.
struct Bundle {
    /// Enhanced Packet Blocks.
    std::span<const std::uint8_t> blocks;
    /// The length of the padding block that follows them. It ends on a page boundary.
    std::size_t padding = 0;
    std::uint64_t packets = 0;
    /// The sum of their Record::dropped_before.
    std::uint64_t dropped = 0;
    /// None of them is later.
    std::int64_t latest_time = 0;
};

class BlockBuffer {
public:
    BlockBuffer(std::size_t bytes, const Placement& placement, std::uint32_t interface_id);

    // For the producer.

    /// Copies the record. False if there is no room.
    bool push(const Record& record);
    /// The quick way for the common case: copies the first `lengths[i]` bytes of each record. It stops at the
    /// first that is shorter than that, tells of drops, has options, or ends a bundle. Returns how many it
    /// took.
    std::size_t push_plain(std::span<const Record> records, const std::uint32_t* lengths);
    /// True only if push() will take them all.
    bool has_room_for(std::span<const Record> records) const;

    /// Lets the consumer see all that has been pushed.
    void publish_all();
    bool has_unpublished() const { return reviewed_.total != head_.total; }
    /// Fills `records` with the oldest packets that were neither published nor reviewed. Returns how many.
    std::size_t review(std::span<Record> records);
    void publish_reviewed();
    /// From 0 to 1, with what is not published.
    double producer_fill() const { return share(head_.total); }

    // For the consumer. What it is given lasts until a release() that follows the pop.

    /// The oldest record, if there is one.
    bool front(Record& record) {
        if (tail_.total >= visible_) visible_ = published_.load(std::memory_order_acquire);
        return (front_size_ = peek(tail_, visible_, record)) != 0;
    }
    /// Passes the record that front() gave.
    void pop(const Record& record) { pass(tail_, front_size_, record); }

    /// How many bundles are complete. The first begins at front(); the newest packets are in none.
    std::size_t bundle_count() const;
    Bundle bundle(std::size_t index) const;
    void pop_bundles(std::size_t count) { tail_ = after(tail_.bundles + count - 1); }

    void release() { released_.store(tail_.total, std::memory_order_release); }

    /// From 0 to 1, for any thread.
    double fill() const { return share(published_.load(std::memory_order_relaxed)); }

private:
    /// A place in the buffer, and the counts of all that came before it.
    struct Cursor {
        /// Bytes, also those left unused at the end of the memory.
        std::uint64_t total = 0;
        std::size_t offset = 0;
        std::uint64_t bundles = 0;
        std::uint64_t packets = 0;
        std::uint64_t dropped = 0;
    };
    struct BundleEnd {
        /// Of its padding block.
        std::size_t padding_offset = 0;
        std::size_t padding = 0;
        std::int64_t latest_time = 0;
        Cursor next;
    };

    static constexpr std::size_t prefetch_distance = 2048;

    const BundleEnd& end_of(std::uint64_t bundle) const { return ends_[bundle % ends_.size()]; }
    const Cursor& after(std::uint64_t bundle) const { return end_of(bundle).next; }
    double share(std::uint64_t total) const;
    std::int64_t free_bytes() const;
    bool make_room(std::size_t bytes);
    void end_bundle(std::size_t next_bytes);
    /// Returns the size of the record's block, or 0 if there is none before `end`.
    std::size_t peek(Cursor& cursor, std::uint64_t end, Record& record) const;
    static void pass(Cursor& cursor, std::size_t size, const Record& record) {
        cursor.total += size;
        cursor.offset += size;
        ++cursor.packets;
        cursor.dropped += record.dropped_before;
    }

    Memory memory_;
    std::size_t bundle_bytes_;
    std::uint32_t interface_id_;
    std::vector<BundleEnd> ends_;

    // A cache line apart, so that neither thread's writes slow the other's.
    alignas(64) Cursor head_;
    /// The head may go up to this offset with no further check.
    std::size_t limit_ = 0;
    std::size_t bundle_offset_ = 0;
    std::int64_t latest_time_ = std::numeric_limits<std::int64_t>::min();
    Cursor reviewed_;
    alignas(64) std::atomic<std::uint64_t> published_ = 0;
    std::atomic<std::uint64_t> published_bundles_ = 0;
    alignas(64) Cursor tail_;
    std::uint64_t visible_ = 0;
    std::size_t front_size_ = 0;
    alignas(64) std::atomic<std::uint64_t> released_ = 0;
};

inline std::size_t BlockBuffer::peek(Cursor& cursor, std::uint64_t end, Record& record) const {
    for (; cursor.total < end; cursor = after(cursor.bundles)) {
        const std::uint8_t* at = memory_.data() + cursor.offset;
        // Into the second-level cache, which can have many more lines on their way than the first.
        __builtin_prefetch(at + 2 * prefetch_distance, 0, 2);
        __builtin_prefetch(at + 2 * prefetch_distance + 64, 0, 2);
        if (const std::size_t size = format::decode_own_packet(at, record)) [[likely]]
            return size;
    }
    return 0;
}

}  // namespace rdmascope::capture
