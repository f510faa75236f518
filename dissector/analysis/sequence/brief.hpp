#pragma once

#include <cstdint>

#include "dissector/analysis/frame.hpp"

namespace rdmascope::analysis {

using wire::rarely;

/// As much of a frame as the shortcuts need: little enough to stay in registers.
struct Brief {
    const std::uint8_t* bth;
    const wire::OpcodeInfo& info;
    /// These are as in wire::Packet.
    std::size_t captured;
    std::uint32_t network_length;
    std::uint32_t payload_length;
    std::uint32_t psn;
    std::uint16_t ip_id;
    FrameNumber frame;
    Nanoseconds now;

    static Brief of(const wire::Packet& packet, FrameNumber frame, Nanoseconds now) {
        return {packet.bth,
                packet.info,
                packet.captured,
                packet.network_length,
                packet.payload_length,
                packet.psn,
                packet.ip_id,
                frame,
                now};
    }

    /// All ones if the packet ends its message, else zero. Connections interleave, so a branch would go wrong
    /// often.
    std::int64_t ends() const { return -(static_cast<std::int64_t>(info.position) >> 1); }
};

}  // namespace rdmascope::analysis
