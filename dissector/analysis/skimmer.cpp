#include "dissector/analysis/skimmer.hpp"

#include <utility>

namespace rdmascope::analysis {

Flags Skimmer::analyse(const Frame& frame) {
    const wire::Packet& packet = frame.packet;
    Flow* flow =
        packet.content == wire::Content::transport ? tracker_.table_.find(FlowKey::of(packet)) : nullptr;
    Result result;
    if (flow == nullptr || !take_parsed(*flow, frame)) {
        tracker_.analyse(frame, flow, result);
        const std::uint64_t generation = tracker_.table_.generation() + tracker_.totals_.omissions;
        if (std::exchange(generation_, generation) != generation) {
            for (Lane* lane : open_lanes_) *lane = {};
            open_lanes_.clear();
            return result.flags;
        }
    }
    if (flow != nullptr && packet.source.is_ipv4() && packet.destination.is_ipv4()) update_lane(*flow);
    return result.flags;
}

bool Skimmer::take_parsed(Flow& flow, const Frame& frame) {
    const wire::Packet& packet = frame.packet;
    const bool sound =
        packet.icrc == wire::Icrc::unchecked || (packet.icrc == wire::Icrc::good && flow.host->has_good_icrc);
    if (!sound || !is_calm(flow) || flow.transport != packet.info.transport || frame.after_omission ||
        frame.time > latest_time || packet.too_short || packet.congestion_experienced()) {
        return false;
    }
    const Brief brief = Brief::of(packet, frame.number, frame.time);
    if (packet.info.operation == wire::Operation::acknowledge) return take_packet<Kind::ack>(flow, brief);
    if (packet.info.operation > wire::Operation::write) return false;
    return packet.info.starts_message() ? take_packet<Kind::start>(flow, brief)
                                        : take_packet<Kind::continuation>(flow, brief);
}

/// Only the flow's own packets, and what ends a generation, can change this.
bool Skimmer::is_calm(const Flow& flow) const {
    return (flow.transport == wire::Transport::rc || flow.transport == wire::Transport::xrc) &&
           flow.copies.is_calm() && flow.epoch == static_cast<std::uint32_t>(tracker_.totals_.omissions) &&
           flow.key.qpn > 1;
}

void Skimmer::update_lane(Flow& flow) {
    using boost::endian::endian_reverse;
    const std::uint64_t first_opcode = flow.transport == wire::Transport::xrc ? 0xa0 : 0;
    const std::uint64_t addresses =
        endian_reverse(flow.key.source.low << 32 | (flow.key.destination.low & 0xffff'ffff));
    const std::uint64_t bth = endian_reverse(first_opcode << 56 | flow.key.qpn);
    Lane& lane = lane_for(addresses, bth);
    if (is_calm(flow) && flow.is_settled()) {
        if (lane.flow == nullptr) open_lanes_.push_back(&lane);
        lane = {addresses, bth, &flow};
    } else if (lane.flow == &flow) {
        // It keeps its flow, as the sign that it is listed.
        lane.bth = Lane{}.bth;
    }
}

}  // namespace rdmascope::analysis
