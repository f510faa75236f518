#include "dissector/analysis/skimmer.hpp"

#include <utility>

namespace rdmascope::analysis {

Result Skimmer::result_of(const Frame& frame) {
    const wire::Packet& packet = frame.packet;
    Result result;
    const bool is_transport = packet.content == wire::Content::transport;
    if (Flow* refused = std::exchange(refused_.flow, nullptr);
        refused != nullptr && refused_.number == frame.number && is_transport) {
        tracker_.analyse(frame, refused, result, Tracker::FastWay::tried);
        close_stale_lanes();
        return result;
    }
    Flow* flow = is_transport ? tracker_.table().find(FlowKey::of(packet)) : nullptr;
    tracker_.analyse(frame, flow, result);
    if (!close_stale_lanes() && flow != nullptr && packet.source.is_ipv4() && packet.destination.is_ipv4() &&
        flow->key.tenant < wire::LinkHeaders::vlan_ids)
        update_lane(*flow);
    return result;
}

void Skimmer::advance(Nanoseconds now) {
    tracker_.advance(now);
    close_stale_lanes();
}

bool Skimmer::close_stale_lanes() {
    if (std::exchange(generation_, tracker_.generation()) == tracker_.generation()) return false;
    for (Lane* lane : open_lanes_) *lane = {};
    open_lanes_.clear();
    refused_ = {};
    return true;
}

void Skimmer::update_lane(Flow& flow) {
    using boost::endian::endian_reverse;
    const std::uint64_t first_opcode = flow.transport == wire::Transport::xrc ? 0xa0 : 0;
    const std::uint64_t addresses =
        endian_reverse(flow.key.source.low << 32 | (flow.key.destination.low & 0xffff'ffff));
    const std::uint64_t bth = endian_reverse(first_opcode << 56 | flow.key.qpn) | flow.key.tenant
                                                                                      << tenant_shift;
    Road& road = road_for(addresses, bth);
    Lane& lane = road.first.flow == nullptr || road.first.flow == &flow ? road.first : road.second;
    if (tracker_.is_ready_for_plain(flow)) {
        if (lane.flow == nullptr) open_lanes_.push_back(&lane);
        lane = {addresses, bth, &flow};
    } else if (lane.flow == &flow) {
        // It keeps its flow, as the sign that it is listed.
        lane.bth = Lane{}.bth;
    }
}

}  // namespace rdmascope::analysis
