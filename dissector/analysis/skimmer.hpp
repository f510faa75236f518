// The fast way into the engine, for callers that want flags and the report but no frame's links or measures.
//
// Nearly every packet is the next SEND or WRITE in turn, or its ACK, and gets no flag. Such a packet is taken
// past the general rules, and in a plain frame past the parser too.
#pragma once

#include <bit>
#include <vector>

#include "dissector/analysis/connections/tracker.hpp"
#include "dissector/analysis/sequence/in_order.hpp"
#include "dissector/wire/icrc.hpp"
#include "dissector/wire/plain.hpp"

namespace rdmascope::analysis {

class Skimmer {
public:
    /// Both must outlast it. The engine has no Options::on_acknowledged, and gets no frame by another way
    /// while suits() holds.
    Skimmer(Engine& engine, const wire::Parser& parser) : tracker_(*engine.tracker_), parser_(parser) {}

    /// False for good once the flows are so many that Engine::analyse(), which prefetches, is faster.
    bool suits() { return suits_ &= !tracker_.table().is_crowded(); }

    /// Takes an Ethernet frame that follows no omission, if it is unremarkable. Else it changes nothing, and
    /// the frame is for the parser and analyse(). `time` is at most `latest_time`.
    inline bool take(wire::Bytes bytes, FrameNumber number, Nanoseconds time);
    Flags analyse(const Frame& frame);

private:
    /// Leads from the bytes of a plain frame to a calm flow. Its words are as they lie in the frame.
    struct alignas(32) Lane {
        std::uint64_t addresses = 0;
        /// The first eight bytes of the BTH, but for those outside `bth_identity`.
        std::uint64_t bth = ~0ULL;
        Flow* flow = nullptr;
    };
    /// The transport, the version and the QP number.
    static constexpr std::uint64_t bth_identity = 0xffff'ff00'0000'0fe0;
    static constexpr int lane_bits = 12;

    enum class Kind : std::uint8_t { start, continuation, ack };

    Lane& lane_for(std::uint64_t addresses, std::uint64_t bth) {
        return lanes_[(addresses + std::rotr(bth, 24)) * 0x9e3779b97f4a7c15 >> (64 - lane_bits)];
    }
    bool is_calm(const Flow& flow) const;
    void update_lane(Flow& flow);
    bool take_parsed(Flow& flow, const Frame& frame);
    template <Kind Is>
    [[gnu::always_inline]] inline bool take_plain(Flow& flow, const std::uint8_t* ip, const std::uint8_t* end,
                                                  FrameNumber number, Nanoseconds time);
    /// For a calm flow's packet with room for its headers, no ECN mark and no wrong ICRC.
    template <Kind Is>
    [[gnu::always_inline]] inline bool take_packet(Flow& flow, const Brief& packet);

    Tracker& tracker_;
    const wire::Parser& parser_;
    bool suits_ = true;
    /// Rises when a flow is retired or packets are left out, which closes all lanes.
    std::uint64_t generation_ = 0;
    std::vector<Lane> lanes_{1 << lane_bits};
    std::vector<Lane*> open_lanes_;
};

[[gnu::always_inline]] inline bool Skimmer::take(wire::Bytes bytes, FrameNumber number, Nanoseconds time) {
    using boost::endian::load_little_u64;
    const std::uint8_t* const ip = wire::find_plain_ipv4(parser_, bytes);
    if (rarely(ip == nullptr) || rarely((~ip[1] & 3) == 0)) return false;
    const std::uint8_t* const bth = ip + wire::plain_bth_at;
    const std::uint64_t addresses = load_little_u64(ip + 12), identity = load_little_u64(bth) & bth_identity;
    const Lane& lane = lane_for(addresses, identity);
    if (rarely(lane.addresses != addresses) || rarely(lane.bth != identity)) return false;

    const wire::OpcodeInfo& info = wire::opcodes[bth[0]];
    const std::uint8_t* const end = bytes.data() + bytes.size();
    if (info.operation <= wire::Operation::write) {
        return info.starts_message() ? take_plain<Kind::start>(*lane.flow, ip, end, number, time)
                                     : take_plain<Kind::continuation>(*lane.flow, ip, end, number, time);
    }
    return !rarely(info.operation != wire::Operation::acknowledge) &&
           take_plain<Kind::ack>(*lane.flow, ip, end, number, time);
}

template <Skimmer::Kind Is>
inline bool Skimmer::take_plain(Flow& flow, const std::uint8_t* ip, const std::uint8_t* end,
                                FrameNumber number, Nanoseconds time) {
    const std::uint8_t* const bth = ip + wire::plain_bth_at;
    const wire::OpcodeInfo& info = wire::opcodes[bth[0]];
    const std::int64_t length = wire::be16(ip + wire::plain_udp_at + 4) - 8;
    const std::int64_t payload =
        length - info.header_length - (bth[1] >> 4 & 3) - std::int64_t{wire::icrc_length};
    if (rarely(payload < 0)) return false;
    const std::uint32_t network_length = wire::plain_bth_at + length;
    std::int64_t captured = end - bth;
    if (captured >= length) {
        captured = length;
        if (parser_.checks_icrc() &&
            (rarely(!flow.host->has_good_icrc) ||
             rarely(!wire::icrc_matches(wire::IcrcStart::ipv4, {ip, network_length}, wire::plain_bth_at)))) {
            return false;
        }
    }
    return take_packet<Is>(
        flow, {bth, info, static_cast<std::size_t>(captured), network_length,
               static_cast<std::uint32_t>(payload), wire::low24(bth + 8), wire::be16(ip + 4), number, time});
}

template <Skimmer::Kind Is>
inline bool Skimmer::take_packet(Flow& flow, const Brief& packet) {
    const Nanoseconds now = packet.now;
    if (rarely(!flow.is_settled()) || rarely(!flow.copies.has_usual_id(packet))) return false;
    Totals& totals = tracker_.totals_;
    if constexpr (Is == Kind::ack) {
        if (rarely(packet.captured < packet.info.aeth_at + 4U) ||
            rarely(wire::Aeth{.syndrome = packet.bth[packet.info.aeth_at]}.type() != wire::AckType::ack) ||
            rarely(flow.copies.may_repeat(packet)) || rarely(!flow.peer->requester.take_plain_ack(packet))) {
            return false;
        }
        flow.copies.take_new(packet);
        ++flow.responses;
    } else {
        const Nanoseconds stall_threshold = tracker_.options_.stall_threshold;
        // Unsigned, so that a clock that steps back fails too.
        const auto pause = static_cast<std::uint64_t>(now) - flow.requester.last_request_time();
        if (rarely(flow.run.messages < Tracker::ipoib_messages) ||
            rarely(pause > static_cast<std::uint64_t>(stall_threshold)) ||
            rarely(!flow.requester.take_in_order<Is == Kind::start>(packet))) {
            return false;
        }
        flow.copies.take_new(packet);
        flow.run.messages -= packet.ends();
        flow.run.last_frame = packet.frame;
        flow.host->activity.note(now, stall_threshold);
        ++totals.requests;
    }
    ++flow.packets;
    flow.last_frame = packet.frame;
    flow.last_time = now;
    ++totals.rdma_packets;
    totals.last_time = std::max(totals.last_time, now);
    return true;
}

}  // namespace rdmascope::analysis
