// Where a recording's packets come from: live sources, or a file.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "capture/format/encoder.hpp"
#include "capture/pipeline/sink.hpp"
#include "capture/source.hpp"

namespace rdmascope::capture {

/// Tells how much of each packet of one interface to keep. Runs on the polling thread.
class Cutter {
public:
    static constexpr std::uint32_t reject = ~std::uint32_t{0};

    virtual ~Cutter() = default;
    /// Sets each record's length, at most what it has, or `reject`.
    virtual void measure(std::span<const Record> records, std::span<std::uint32_t> lengths) = 0;
    virtual bool may_reject() const { return true; }
    /// For each record of a file, in order. Returns new options for one that is kept, if it must take over
    /// what a rejected one said; else nothing.
    virtual format::Buffer carry_options(const Record& /*record*/, bool /*kept*/) { return {}; }
    /// Adds its snap length and filter.
    virtual void amend(format::InterfaceDescription& description) const = 0;
};

/// One interface's packets, since the capture began.
struct FeedCounts {
    /// Delivered by the source, whatever became of them.
    std::uint64_t received = 0;
    /// Rejected by the cutter.
    std::uint64_t filtered = 0;
    /// Received, but our own buffer was full.
    std::uint64_t buffer_drops = 0;
    SourceDrops source;

    std::uint64_t known_drops() const {
        return source.ring.value_or(source.at_least) + source.failed.total() + buffer_drops;
    }
    FeedCounts& operator+=(const FeedCounts& other) {
        received += other.received;
        filtered += other.filtered;
        buffer_drops += other.buffer_drops;
        source.failed += other.source.failed;
        source.ring_is_upper_bound |= other.source.ring_is_upper_bound;
        source.at_least =
            source.ring.value_or(source.at_least) + other.source.ring.value_or(other.source.at_least);
        source.ring = source.ring && other.source.ring ? std::optional(*source.ring + *other.source.ring)
                                                       : std::nullopt;
        return *this;
    }
};

class Feed {
public:
    Feed() = default;
    Feed(const Feed&) = delete;
    Feed& operator=(const Feed&) = delete;
    virtual ~Feed() = default;

    /// Before run(). A file then passes its packets on whole, and the sink must cut() those that it keeps.
    /// A live capture has only what its cutters kept.
    virtual void defer_cutting() {}

    // For the recording thread.

    virtual Record cut(const Record& record) const { return record; }
    /// Passes packets on until the input ends, or until stop() has been called and none is left.
    virtual void run(Sink& sink) = 0;
    /// Of those met so far.
    virtual std::uint32_t interface_count() const = 0;
    /// The reference lasts until the sink returns.
    virtual const format::InterfaceDescription& description(std::uint32_t interface_id) const = 0;
    /// Comments on the interface's state now, for the start and for the end of a file.
    virtual std::vector<std::string> opening_comments(std::uint32_t interface_id) const = 0;
    virtual std::vector<std::string> closing_comments(std::uint32_t interface_id) const = 0;
    virtual FeedCounts counts(std::uint32_t interface_id) const = 0;
    /// The flight recorder's summary, if the input is one recording and has been read to its end.
    virtual std::vector<format::Buffer> summary_parts() const { return {}; }
    /// The capturing host's notes that the input has had since the last call.
    virtual std::vector<format::Buffer> take_host_notes() { return {}; }

    // For the control thread.

    /// When the capture began, by the clock of its packets.
    virtual std::int64_t start_time() const = 0;
    virtual bool is_live() const = 0;
    /// Call many times a second. Returns what the user should be told.
    virtual std::vector<SourceEvent> supervise() = 0;
    /// Over all interfaces. Final once run() has returned.
    virtual FeedCounts totals() const = 0;
    /// The packets that each queue of the interface has received. Empty unless it has several.
    virtual std::vector<std::uint64_t> received_by_queue(std::uint32_t /*interface_id*/) const { return {}; }
    /// How full the fullest buffer is, from 0 to 1.
    virtual double backlog() const = 0;
    virtual void stop() = 0;
};

}  // namespace rdmascope::capture
