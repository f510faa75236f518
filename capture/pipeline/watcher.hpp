// An analysis that runs on a polling thread, while the packets are in its cache.
#pragma once

#include <cstdint>
#include <span>

#include "capture/record.hpp"

namespace rdmascope::capture {

/// It sees each packet that enters the buffer, once and in order, before the recording thread does.
/// The polling thread makes every call but begin() between try_lock() and unlock().
class Watcher {
public:
    virtual ~Watcher() = default;

    /// Before the source is started.
    virtual void begin(std::int64_t start_time) = 0;

    /// False while another thread needs it. The packets then wait in the buffer.
    virtual bool try_lock() = 0;
    virtual void unlock() = 0;

    /// In place of Cutter::measure(). It also watches what it keeps, so the headers are parsed once.
    virtual void measure_and_watch(std::span<const Record> records, std::span<std::uint32_t> lengths) = 0;
    /// For packets that have waited.
    virtual void watch(std::span<const Record> records) = 0;
    /// It has seen all packets up to `time`.
    virtual void advance(std::int64_t time) = 0;
};

}  // namespace rdmascope::capture
