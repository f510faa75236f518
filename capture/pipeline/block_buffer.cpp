#include "capture/pipeline/block_buffer.hpp"

#include <algorithm>

namespace rdmascope::capture {
namespace {

/// Large enough that a bundle's padding and its write cost nothing, and small beside the buffer.
constexpr std::size_t smallest_bundle = 256 << 10, largest_bundle = 1 << 20;
constexpr std::size_t wanted_bundles = 32;
/// The end of the memory cuts one bundle short on each lap, and the packets may span two laps.
constexpr std::size_t spare_bundles = 8;

}  // namespace

BlockBuffer::BlockBuffer(std::size_t bytes, const Placement& placement, std::uint32_t interface_id)
    : memory_(bytes - bytes % format::page_alignment, placement),
      bundle_bytes_(std::clamp(memory_.size() / wanted_bundles, smallest_bundle, largest_bundle)),
      interface_id_(interface_id),
      ends_(memory_.size() / bundle_bytes_ + spare_bundles) {}

bool BlockBuffer::push(const Record& record) {
    const std::size_t most = format::encoded_size_limit(record);
    if (head_.offset + most > limit_ && !make_room(most)) return false;
    Record own = record;
    own.interface_id = interface_id_;
    std::uint8_t* const at = memory_.data() + head_.offset;
    pass(head_, format::encode_packet(at, own) - at, record);
    latest_time_ = std::max(latest_time_, record.time);
    return true;
}

std::size_t BlockBuffer::push_plain(std::span<const Record> records, const std::uint32_t* lengths) {
    std::uint8_t* const start = memory_.data() + head_.offset;
    const std::uint8_t* const limit = memory_.data() + std::max(limit_, head_.offset);
    const std::uint32_t interface_id = interface_id_;
    std::uint8_t* at = start;
    std::int64_t latest = latest_time_;
    const std::uint32_t* length = lengths;
    for (const Record& record : records) {
        const std::size_t kept = *length;
        const bool is_plain = (record.dropped_before | record.options.size()) == 0;
        if (kept > record.data.size() || !is_plain ||
            kept + format::most_added_bytes > static_cast<std::size_t>(limit - at)) [[unlikely]]
            break;
        // The disk has read this memory since we last wrote it, so it is in no cache.
        __builtin_prefetch(at + prefetch_distance, 1);
        __builtin_prefetch(at + prefetch_distance + 64, 1);
        latest = std::max(latest, record.time);
        at = format::encode_plain_packet(at, {record.data.data(), kept}, record.time, record.wire_length,
                                         interface_id);
        ++length;
    }
    latest_time_ = latest;
    head_.total += at - start;
    head_.offset += at - start;
    head_.packets += length - lengths;
    return length - lengths;
}

std::int64_t BlockBuffer::free_bytes() const {
    // Negative if the head has just skipped the end of the memory, and the tail has not left that yet.
    return static_cast<std::int64_t>(memory_.size() + released_.load(std::memory_order_acquire) -
                                     head_.total);
}

bool BlockBuffer::has_room_for(std::span<const Record> records) const {
    std::size_t bytes = records.size() * format::most_added_bytes;
    for (const Record& record : records) bytes += record.data.size() + record.options.size();
    const std::size_t padding = (bytes / bundle_bytes_ + 4) * format::max_padding_size;
    // Up to one record's length stays unused at the end of the memory.
    return static_cast<std::int64_t>(2 * bytes + padding) <= free_bytes();
}

/// The padding that will end the bundle always has its room.
bool BlockBuffer::make_room(std::size_t bytes) {
    const auto needed = static_cast<std::int64_t>(bytes + format::max_padding_size);
    if (needed > free_bytes()) return false;
    if (head_.offset - bundle_offset_ >= bundle_bytes_ || head_.offset + needed > memory_.size()) {
        end_bundle(needed);
        if (needed > free_bytes()) return false;
    }
    const std::size_t room = std::min<std::size_t>(free_bytes(), memory_.size() - head_.offset);
    limit_ = std::min(head_.offset + room - format::max_padding_size, bundle_offset_ + bundle_bytes_);
    return true;
}

void BlockBuffer::end_bundle(std::size_t next_bytes) {
    const std::size_t offset = head_.offset;
    const std::size_t padding = format::padding_to_page(offset);
    format::encode_padding(memory_.data() + offset, padding);
    const bool wraps = offset + padding + next_bytes > memory_.size();
    head_.total += wraps ? memory_.size() - offset : padding;
    head_.offset = bundle_offset_ = limit_ = wraps ? 0 : offset + padding;
    const std::uint64_t ended = head_.bundles++;
    ends_[ended % ends_.size()] = {offset, padding, latest_time_, head_};
    latest_time_ = std::numeric_limits<std::int64_t>::min();
}

void BlockBuffer::publish_all() {
    reviewed_ = head_;
    publish_reviewed();
}

std::size_t BlockBuffer::review(std::span<Record> records) {
    std::size_t count = 0;
    for (Record& record : records) {
        const std::size_t size = peek(reviewed_, head_.total, record);
        if (size == 0) break;
        pass(reviewed_, size, record);
        ++count;
    }
    return count;
}

void BlockBuffer::publish_reviewed() {
    published_.store(reviewed_.total, std::memory_order_release);
    published_bundles_.store(reviewed_.bundles, std::memory_order_release);
}

std::size_t BlockBuffer::bundle_count() const {
    return std::max(published_bundles_.load(std::memory_order_acquire), tail_.bundles) - tail_.bundles;
}

Bundle BlockBuffer::bundle(std::size_t index) const {
    const Cursor& start = index == 0 ? tail_ : after(tail_.bundles + index - 1);
    const BundleEnd& end = end_of(start.bundles);
    return {{memory_.data() + start.offset, end.padding_offset - start.offset},
            end.padding,
            end.next.packets - start.packets,
            end.next.dropped - start.dropped,
            end.latest_time};
}

double BlockBuffer::share(std::uint64_t total) const {
    const auto used = static_cast<std::int64_t>(total - released_.load(std::memory_order_relaxed));
    return std::clamp(static_cast<double>(used) / static_cast<double>(memory_.size()), 0.0, 1.0);
}

}  // namespace rdmascope::capture
