// The fast way into the engine, for callers that want flags and the report but no frame's links or measures.
//
// Nearly every packet is the next SEND or WRITE in turn, or its ACK, and gets no flag. Such a packet is taken
// past the general rules, and in a plain frame past the parser too.
#pragma once

#include <memory>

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
    /// the frame is for the parser and analyse().
    inline bool take(wire::Bytes bytes, FrameNumber number, Nanoseconds time);
    Flags analyse(const Frame& frame);

private:
    /// Leads from the bytes of a plain frame to a calm flow.
    struct Lane {
        std::uint64_t addresses = 0;
        /// The first eight bytes of the BTH, but for those outside `bth_identity`.
        std::uint64_t bth = 0;
        std::uint64_t generation = 0;
        Flow* flow = nullptr;
    };
    /// The transport, the version and the QP number.
    static constexpr std::uint64_t bth_identity = 0xe00f'0000'00ff'ffff;
    static constexpr int lane_bits = 12;

    Lane& lane_for(std::uint64_t addresses, std::uint64_t bth) {
        return lanes_[(addresses + (bth << 20) + (bth >> 61)) * 0x9e3779b97f4a7c15 >> (64 - lane_bits)];
    }
    bool is_calm(const Flow& flow) const;
    void update_lane(Flow& flow);
    /// For a calm flow's packet with room for its headers, no ECN mark and no wrong ICRC.
    inline bool take(Flow& flow, const Brief& packet);

    Tracker& tracker_;
    const wire::Parser& parser_;
    bool suits_ = true;
    /// A lane from before a flow was retired, or packets were left out, is void.
    std::uint64_t generation_ = 1;
    std::vector<Lane> lanes_{1 << lane_bits};
};

[[gnu::always_inline]] inline bool Skimmer::take(wire::Bytes bytes, FrameNumber number, Nanoseconds time) {
    const std::uint8_t* const ip = wire::find_plain_ipv4(parser_, bytes);
    if (rarely(ip == nullptr)) return false;
    const std::uint8_t* const bth = ip + wire::plain_bth_at;
    const std::uint64_t addresses = wire::be64(ip + 12), identity = wire::be64(bth) & bth_identity;
    const Lane& lane = lane_for(addresses, identity);
    if (rarely(lane.addresses != addresses) || rarely(lane.bth != identity) ||
        rarely(lane.generation != generation_) || rarely((~ip[1] & 3) == 0)) {
        return false;
    }

    const wire::OpcodeInfo& info = wire::opcodes[bth[0]];
    const std::int32_t length = wire::be16(ip + wire::plain_udp_at + 4) - 8;
    const std::int32_t payload =
        length - info.header_length - (bth[1] >> 4 & 3) - static_cast<int>(wire::icrc_length);
    if (rarely(payload < 0)) return false;
    const std::uint32_t network_length = wire::plain_bth_at + length;
    std::size_t captured = bytes.data() + bytes.size() - bth;
    Flow& flow = *lane.flow;
    if (captured >= static_cast<std::size_t>(length)) {
        captured = length;
        // The parser checks whatever is turned away once more, which is dear for a READ response.
        if (parser_.checks_icrc() &&
            (rarely(info.operation == wire::Operation::read_response) || rarely(!flow.host->has_good_icrc) ||
             rarely(!wire::icrc_matches(wire::IcrcStart::ipv4, {ip, network_length}, wire::plain_bth_at)))) {
            return false;
        }
    }
    return take(flow, {bth, info, captured, network_length, static_cast<std::uint32_t>(payload),
                       wire::low24(bth + 8), wire::be16(ip + 4), number, time});
}

[[gnu::always_inline]] inline bool Skimmer::take(Flow& flow, const Brief& packet) {
    const Nanoseconds now = packet.now;
    if (rarely(now < 0 || now > latest_time) || rarely(!flow.is_settled()) ||
        rarely(flow.copies.has_older_id(packet)))
        return false;
    Totals& totals = tracker_.totals_;
    if (packet.info.operation <= wire::Operation::write) [[likely]] {
        const Nanoseconds stall_threshold = tracker_.options_.stall_threshold;
        if (rarely(flow.run.messages < Tracker::ipoib_messages) ||
            rarely(now - flow.requester.last_request_time() > stall_threshold) ||
            rarely(!flow.requester.take_in_order(packet))) {
            return false;
        }
        flow.host->activity.note(now, stall_threshold);
        flow.run.messages -= packet.ends();
        flow.run.last_frame = packet.frame;
        ++totals.requests;
    } else {
        if (rarely(packet.info.operation != wire::Operation::acknowledge) ||
            rarely(packet.captured < packet.info.aeth_at + 4U) ||
            rarely(wire::Aeth{.syndrome = packet.bth[packet.info.aeth_at]}.type() != wire::AckType::ack) ||
            rarely(flow.copies.may_repeat(packet)) || rarely(!flow.peer->requester.take_plain_ack(packet))) {
            return false;
        }
        ++flow.responses;
    }
    ++flow.packets;
    flow.last_frame = packet.frame;
    flow.last_time = now;
    flow.copies.take_new(packet);
    ++totals.rdma_packets;
    totals.last_time = std::max(totals.last_time, now);
    return true;
}

}  // namespace rdmascope::analysis
