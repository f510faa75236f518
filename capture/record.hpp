// One captured packet, as every source delivers it and every writer takes it.
#pragma once

#include <cstdint>
#include <span>

namespace rdmascope::capture {

/// A view: the bytes belong to the source, and last until its next batch.
struct Record {
    std::span<const std::uint8_t> data;
    /// The packet's pcapng options, unparsed; usually empty.
    std::span<const std::uint8_t> options;
    /// Nanoseconds since the Unix epoch.
    std::int64_t time = 0;
    /// Packets that the capture lost just before this one.
    std::uint64_t dropped_before = 0;
    std::uint32_t wire_length = 0;
    /// Index into the source's interfaces.
    std::uint32_t interface_id = 0;
};

}  // namespace rdmascope::capture
