// The stages that packets pass on the recording thread, from a feed to the output.
#pragma once

#include <cstdint>
#include <span>

#include "capture/record.hpp"

namespace rdmascope::capture {

/// Any call may block, and may throw std::exception with a line for the user.
class Sink {
public:
    Sink() = default;
    Sink(const Sink&) = delete;
    Sink& operator=(const Sink&) = delete;
    virtual ~Sink() = default;

    /// The records last only for the call.
    virtual void write(std::span<const Record> records) = 0;
    /// All packets up to `time` have been written. Called many times a second.
    virtual void idle(std::int64_t time) = 0;
    /// No more packets come: passes on whatever it holds back.
    virtual void finish() = 0;
    /// It has all it wants. Later packets are no part of the capture. For any thread.
    virtual bool satisfied() const = 0;
};

}  // namespace rdmascope::capture
