#include "dissector/analysis/skimmer.hpp"

namespace rdmascope::analysis {

Flags Skimmer::analyse(const Frame& frame) {
    const wire::Packet& packet = frame.packet;
    Flow* flow =
        packet.content == wire::Content::transport ? tracker_.table_.find(FlowKey::of(packet)) : nullptr;
    const bool unremarkable = flow != nullptr && is_calm(*flow) && flow->transport == packet.info.transport &&
                              !frame.after_omission && !packet.too_short &&
                              !packet.congestion_experienced() &&
                              (packet.icrc == wire::Icrc::unchecked ||
                               (packet.icrc == wire::Icrc::good && flow->host->has_good_icrc));
    Result result;
    if (!unremarkable || !take(*flow, Brief::of(packet, frame.number, frame.time))) {
        tracker_.analyse(frame, flow, result);
        const std::uint64_t generation = 1 + tracker_.table_.generation() + tracker_.totals_.omissions;
        if (std::exchange(generation_, generation) != generation) return result.flags;
    }
    if (flow != nullptr && packet.source.is_ipv4() && packet.destination.is_ipv4()) update_lane(*flow);
    return result.flags;
}

/// Only the flow's own packets, and what ends a generation, can change this.
bool Skimmer::is_calm(const Flow& flow) const {
    return (flow.transport == wire::Transport::rc || flow.transport == wire::Transport::xrc) &&
           flow.copies.is_calm() && flow.epoch == static_cast<std::uint32_t>(tracker_.totals_.omissions) &&
           flow.key.qpn > 1;
}

void Skimmer::update_lane(Flow& flow) {
    const std::uint64_t addresses = flow.key.source.low << 32 | (flow.key.destination.low & 0xffff'ffff);
    const std::uint64_t first_opcode = flow.transport == wire::Transport::xrc ? 0xa0 : 0;
    const std::uint64_t bth = first_opcode << 56 | flow.key.qpn;
    Lane& lane = lane_for(addresses, bth);
    if (is_calm(flow) && flow.is_settled()) {
        lane = {addresses, bth, generation_, &flow};
    } else if (lane.flow == &flow) {
        lane = {};
    }
}

}  // namespace rdmascope::analysis
