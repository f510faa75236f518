// What the views are told of each frame that has been analysed.
#pragma once

#include <optional>

#include "dissector/plugin/frame_store.hpp"
#include "dissector/plugin/visit.hpp"

namespace rdmascope::plugin {

/// Wireshark's table of conversations wants the tap to have the protocol's name.
inline constexpr const char* tap_name = "rdma";

/// It lasts as long as the frame's visit.
struct Tapped {
    wire::Packet packet;
    FrameAnalysis analysis;
    std::optional<std::uint32_t> stream;
    std::optional<std::uint32_t> source_qp;
    /// The IP addresses of RoCEv2. LIDs and GIDs are text, as in rdma.src and rdma.dst.
    address source;
    address destination;

    bool has_bth() const { return packet.content == wire::Content::transport; }
    /// Management packets belong to a connection, but do not go to its QPs.
    bool is_between_qps() const { return has_bth() && stream && !packet.is_management(); }
};

void register_rdma_tap();
void queue_for_views(const Visit& visit);

/// Makes one of Wireshark's tap callbacks from a function that takes what it needs.
template <typename Context, void (*take)(Context&, packet_info*, const Tapped&, tap_flags_t)>
tap_packet_status on_tapped(void* context, packet_info* pinfo, epan_dissect_t*, const void* data,
                            tap_flags_t flags) {
    take(*static_cast<Context*>(context), pinfo, *static_cast<const Tapped*>(data), flags);
    return TAP_PACKET_REDRAW;
}

}  // namespace rdmascope::plugin
