// The stages that packets pass on the recording thread, from a feed to the output.
#pragma once

#include <cstdint>
#include <span>

#include "capture/pipeline/block_buffer.hpp"
#include "capture/system/time.hpp"

namespace rdmascope::capture {

/// The packets of one queue that a live feed has not passed on yet.
struct Backlog {
    /// The sink reads only its bundles.
    const BlockBuffer& buffer;
    /// What Record::interface_id would be.
    std::uint32_t interface_id = 0;
    /// No other queue has to be merged with it.
    bool is_alone = true;
    /// All queues have their packets from before this time.
    std::int64_t complete_until = 0;
};

struct Uptake {
    /// So many of the oldest bundles are dealt with.
    std::size_t bundles = 0;
    /// If that is 0: packets after this time may wait to become part of a bundle. The rest are for write().
    std::int64_t wanted_until = end_of_time;
};

/// Any call may block, and may throw std::exception with a line for the user.
class Sink {
public:
    Sink() = default;
    Sink(const Sink&) = delete;
    Sink& operator=(const Sink&) = delete;
    virtual ~Sink() = default;

    /// The records last only for the call.
    virtual void write(std::span<const Record> records) = 0;
    /// The quick way, for a sink that needs no look at each packet. A live feed tries it before each write().
    virtual Uptake offer(const Backlog& /*backlog*/) { return {}; }
    /// All packets up to `time` have been written. Called many times a second.
    virtual void idle(std::int64_t time) = 0;
    /// No more packets come: passes on whatever it holds back.
    virtual void finish() = 0;
    /// It has all it wants. Later packets are no part of the capture. For any thread.
    virtual bool satisfied() const = 0;
};

}  // namespace rdmascope::capture
