// As much of one packet and its result as a plot needs.
#pragma once

#include "dissector/analysis/frame.hpp"

namespace rdmascope::cli {

/// The members are those of analysis::Frame, wire::Packet and analysis::Result.
struct Trace {
    analysis::FrameNumber frame = 0;
    analysis::Nanoseconds time = 0;
    std::int64_t relative_psn = analysis::Result::unknown;
    analysis::Nanoseconds ack_rtt = analysis::Result::unknown;
    analysis::Flags flags;
    analysis::FlowId flow = 0;
    analysis::FlowId requester = 0;
    std::uint32_t new_bytes = 0;
    std::uint32_t psn = 0;
    bool is_request = false;

    static Trace of(const wire::Packet& packet, analysis::FrameNumber frame, analysis::Nanoseconds time,
                    const analysis::Result& result) {
        return {frame,
                time,
                result.relative_psn,
                result.ack_rtt,
                result.flags,
                result.flow,
                result.requester,
                result.new_bytes,
                packet.psn,
                packet.info.is_request()};
    }
};

}  // namespace rdmascope::cli
