// A requester's state around trouble. It exists only once something has been out of the ordinary.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "dissector/analysis/sequence/evidence.hpp"
#include "dissector/analysis/sequence/window.hpp"

namespace rdmascope::analysis {

/// What a requester has sent, each packet counted once.
struct Traffic {
    std::uint64_t bytes = 0;
    std::array<std::uint64_t, wire::request_operation_count> operations{};

    void add(const wire::Packet& packet) {
        bytes += packet.payload_length;
        operations[static_cast<std::size_t>(packet.info.operation)] += packet.info.starts_message();
    }
};

/// A NAK that has not yet been followed by the round of retransmission that it asks for.
struct OpenNak {
    Psn psn = 0;
    Nanoseconds time = 0;
    FrameNumber frame = 0;
    /// The other frame that was cited with `clue`.
    FrameNumber context = 0;
    Clue clue{};
    /// A round with another cause has begun since, and may have served this NAK as well.
    bool overtaken = false;
};

/// READ or atomic responses that were skipped.
struct ResponseGap {
    Psn from = 0;
    Psn to = 0;
    Nanoseconds time = 0;
    FrameNumber frame = 0;
    bool asked_again = false;
};

/// The sender's way through its PSNs, from one going back to the next.
struct Pass {
    /// Where it must have begun, and where it was first seen.
    Psn from = 0;
    Psn first_seen = 0;
    /// Where it ended; for the current pass, the frontier that it set out to reach again.
    Psn to = 0;
    /// Of its first packet, and of its latest.
    Nanoseconds time = 0;
    Nanoseconds last_time = 0;
    /// One past the highest PSN that it has resent.
    Psn reached = 0;
    /// One past its latest packet.
    Psn next = 0;
    std::uint64_t packets = 0;
    std::uint32_t messages = 0;
    /// The NAK that began it.
    std::optional<OpenNak> nak;
    bool by_timer = false;
    /// A sequence NAK alone explains it. For a lost READ response or an RNR NAK, every sender goes back N.
    bool for_lost_request = false;
    /// Nothing from before it can still be on its way.
    bool after_silence = false;
};

/// The latest rounds that began at one PSN with no progress between them.
struct Retries {
    Psn psn = 0;
    Psn acknowledged = 0;
    Psn frontier = 0;
    std::uint64_t rounds = 0;
    /// The wait before the latest.
    Nanoseconds wait = 0;
    /// Those of them that the timer began.
    Tally timeouts;
    /// Whether the answer had passed the capture point.
    bool answered_here = false;
};

struct Refusal {
    FrameNumber frame = 0;
    std::uint8_t code = 0;
    std::uint32_t psn = 0;
    /// The first packet of the message, if it was seen.
    std::optional<Sent> request;
};

/// A jump that may turn out to be a new connection on the same QP numbers, and the state before it.
struct Checkpoint {
    Psn psn = 0;
    FrameNumber frame = 0;
    Nanoseconds time = 0;
    Nanoseconds previous_time = 0;
    std::uint64_t request_packets = 0;
    Evidence evidence;
    Retries retries;
    Traffic before;
    /// Packets since then that were taken for repeats.
    Traffic repeated;
};

struct Recovery {
    static constexpr std::size_t most_open_naks = 64, most_response_gaps = 256;

    std::vector<OpenNak> naks;
    Pass pass;
    Pass previous_pass;
    Retries retries;
    /// Waits are counted from here on at the earliest, so that none is counted twice.
    Nanoseconds accounted_until = 0;

    /// The latest RNR NAK, until a sequence NAK shows a loss.
    std::optional<OpenNak> not_ready;
    std::uint8_t rnr_timer = 0;
    /// The longest wait of a request for its RNR NAK. Until an ACK measures the round trip, this does.
    Nanoseconds slowest_rnr_nak = 0;
    std::optional<Refusal> refusal;

    /// The latest request that was taken for a late original.
    struct Late {
        Psn next = 0;
        FrameNumber frame = 0;
        FrameNumber revealed_by = 0;
        Nanoseconds time = 0;
    };
    std::optional<Late> late;
    /// NAKs for PSNs below this follow from reordering: the receiver discarded them while it waited.
    std::optional<Psn> reordered_below;

    /// The sender has resent packets that nobody asked for by name, or has been excused from doing so.
    bool goes_back_n = false;
    bool repeats_selectively = false;
    /// Each pass has waited for the one before to draw its NAK, so no NAK can speak of an earlier one.
    bool orderly = true;
    /// Some pass has gone by without a PSN below this.
    std::optional<Psn> skipped_below;

    std::vector<ResponseGap> response_gaps;
    /// The highest PSN that a plain ACK has named since the last round. On a READ, it shows a response
    /// missing.
    std::optional<Psn> acknowledged_in_pass;
    /// A response beyond a gap has been seen since the last round.
    bool gap_is_visible = false;
    /// New responses answer the repeated requests, and not the first ones.
    bool replaying = false;

    std::uint64_t missed_packets = 0;
    /// Missing PSNs and messages that left the window unacknowledged.
    std::uint64_t forgotten_missing = 0;
    std::uint32_t most_messages_stuck = 0;
    std::optional<Nanoseconds> shortest_timeout;
    std::optional<Checkpoint> checkpoint;
};

}  // namespace rdmascope::analysis
