// One packet on its way through the rules.
#pragma once

#include "dissector/analysis/events/event.hpp"

namespace rdmascope::analysis {

using wire::rarely;

/// When the sender emitted a packet, by its IPv4 ID, relative to those seen before it on its flow.
enum class IdOrder : std::uint8_t { unknown, older, newer };

/// Whether the capture has its packets twice as a rule.
enum class Mirrored : std::uint8_t { unknown, no, yes };

/// What the packets so far have shown of how the capture was taken. It holds for all connections.
struct CaptureTraits {
    Mirrored mirrored = Mirrored::unknown;
    /// It lacks packets that arrived, so it may lack a NAK too.
    bool misses_packets = false;
    /// One direction is stamped later than the other, by more than it takes to answer.
    bool is_skewed = false;
    /// That of its latest RNR NAK.
    std::optional<std::uint8_t> rnr_timer;

    bool is_faithful() const { return !misses_packets && !is_skewed; }
};

struct Step {
    const wire::Packet& packet;
    FrameNumber frame;
    Nanoseconds now;
    Result& result;
    Events& events;
    IdOrder id_order = IdOrder::unknown;
    CaptureTraits capture;
    /// The packet before this one on its flow has had its copy.
    bool follows_copy = false;
    /// Whether to tell event::Acknowledged.
    bool tells_acknowledgements = false;

    /// Set by the rules: this request's PSN is in the capture for the first time.
    bool is_first_sighting = false;
    /// Set by the rules: a new connection on the same QP numbers would explain this request as well.
    bool may_be_restart = false;

    void flag(Flag flag) const { result.flags.set(flag); }
    void tell(const Event::What& what, FrameNumber context = 0) const {
        events.push_back({what, now, frame, context});
    }
};

/// A packet that is put aside, to go through the rules later.
struct KeptPacket {
    explicit KeptPacket(const Step& step)
        : packet(step.packet), frame(step.frame), time(step.now), id_order(step.id_order) {
        packet.bth = nullptr;
        packet.captured = 0;
    }

    /// Its headers, without its bytes.
    wire::Packet packet;
    FrameNumber frame;
    Nanoseconds time;
    IdOrder id_order;
};

/// As much of a frame as an ordinary packet needs: little enough to stay in registers.
struct PlainPacket {
    const std::uint8_t* bth;
    const wire::OpcodeInfo& info;
    /// These are as in wire::Packet.
    std::size_t captured;
    std::uint32_t network_length;
    std::uint32_t payload_length;
    std::uint32_t psn;
    std::uint16_t ip_id;
    std::uint16_t source_port;
    std::uint8_t opcode;
    FrameNumber frame;
    Nanoseconds now;
    /// All ones if the packet ends its message, else zero. Connections interleave, so a branch would go wrong
    /// often.
    std::int64_t ends = -(static_cast<std::int64_t>(info.position) >> 1);

    static PlainPacket of(const wire::Packet& from, FrameNumber frame, Nanoseconds now) {
        return {from.bth, from.info,  from.captured,    from.network_length, from.payload_length,
                from.psn, from.ip_id, from.source_port, from.opcode,         frame,
                now};
    }
};

}  // namespace rdmascope::analysis
