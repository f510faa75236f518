// What goes into the engine for one frame, and what comes out.
#pragma once

#include <cstdint>
#include <optional>

#include "dissector/analysis/flags.hpp"
#include "dissector/analysis/kinds.hpp"
#include "dissector/analysis/time.hpp"
#include "dissector/wire/packet.hpp"

namespace rdmascope::analysis {

/// Counted from 1 over all frames of the capture, as Wireshark does; 0 is no frame.
using FrameNumber = std::uint64_t;
/// One direction of one connection: the packets from one address to one QP. Counted from 1; 0 is none.
using FlowId = std::uint32_t;

/// What the flight recorder, which saw every packet, said of a frame.
struct RecordedTrigger {
    Flags flags;
    std::optional<FindingKind> fault;
    /// The fault is another connection's, such as a silence that ran out when this frame came.
    bool is_fault_elsewhere = false;
};

struct Frame {
    wire::Packet packet;
    FrameNumber number = 0;
    Nanoseconds time = 0;
    /// For a pause frame: the speed of its link in bits per second, or 0 if the file does not say.
    std::uint64_t link_speed = 0;
    /// The recorder left packets out on purpose just before this one (recorder_marks.hpp).
    bool after_omission = false;
    /// Set if a trigger of the recorder fired on this frame.
    std::optional<RecordedTrigger> trigger;
};

/// What was known when the frame was seen. A measure is `unknown` where it does not apply.
struct Result {
    static constexpr std::int32_t unknown = -1;

    Flags flags;
    /// Engine::stream_of() turns it into the connection's number.
    FlowId flow = 0;
    /// The flow whose PSN space the packet uses: its own for a request, the peer's for a response.
    FlowId requester = 0;
    /// With psn_gap: the PSN that should have come.
    std::int32_t expected_psn = unknown;
    /// Counted from the requester's first PSN in the capture, and not wrapping.
    std::int64_t relative_psn = unknown;
    /// On a response: the latest request that it newly acknowledges or answers.
    FrameNumber acks_frame = 0;
    /// On a request or response that repeats a PSN: where that PSN was first seen.
    FrameNumber original_frame = 0;
    /// On a NAK: the request that it names, in the sender's latest pass.
    FrameNumber nak_for_frame = 0;
    /// Time since `acks_frame`. Unknown if that request was sent more than once.
    Nanoseconds ack_rtt = unknown;
    /// On a request, itself included. Unknown until the flow's responses have been seen.
    std::int32_t packets_in_flight = unknown;
    std::int32_t messages_in_flight = unknown;
    /// Payload bytes that this frame carries for the first time.
    std::uint32_t new_bytes = 0;

    bool operator==(const Result&) const = default;
};

}  // namespace rdmascope::analysis
