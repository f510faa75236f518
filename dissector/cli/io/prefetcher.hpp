// Fetches the bytes that are soon needed bit by bit, while the engine keeps the processor busy.
#pragma once

#include <algorithm>

#include "capture/format/reader.hpp"

namespace rdmascope::cli {

/// Call it for each record of the batch in turn.
class Prefetcher {
public:
    enum class Source : std::uint8_t {
        /// This core has just copied the bytes.
        own_cache,
        /// The next batch follows this one, and is in no cache.
        mapped_file,
        /// Another core has them, and has checked the ICRCs.
        other_core,
    };

    Prefetcher(const capture::Batch& batch, Source source)
        : source_(source), distance_(batch.bytes.size()), end_(std::to_address(batch.records.end())) {}

    [[gnu::always_inline]] void operator()(const capture::Record& record) const {
        if (source_ == Source::mapped_file) {
            // A fixed number for short records, since a loop of changing length would be mispredicted.
            fetch(record, distance_);
            fetch(record, distance_ + line);
            fetch(record, distance_ + 2 * line);
            for (std::size_t at = 3 * line; at < record.data.size() + line / 2; at += line)
                fetch(record, distance_ + at);
        } else if (source_ == Source::other_core) {
            const capture::Record& later = (&record)[std::min(records_ahead, end_ - &record - 1)];
            fetch(later, ether_type_at);
            fetch(later, last_of_reth);
        }
    }

private:
    static constexpr std::size_t line = 64, ether_type_at = 12, last_of_reth = 69;
    static constexpr std::ptrdiff_t records_ahead = 8;

    [[gnu::always_inline]] static void fetch(const capture::Record& record, std::size_t offset) {
        const std::uintptr_t place = reinterpret_cast<std::uintptr_t>(record.data.data()) + offset;
        // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie beyond the buffer.
        __builtin_prefetch(reinterpret_cast<const void*>(place), 0, 2);
    }

    Source source_;
    std::size_t distance_;
    const capture::Record* end_;
};

}  // namespace rdmascope::cli
