#include "dissector/plugin/views/tap.hpp"

#include <new>

#include "dissector/plugin/branch.hpp"
#include "dissector/plugin/session.hpp"

namespace rdmascope::plugin {
namespace {

int tap = -1;

address as_text(packet_info* pinfo, const wire::Address& lid_or_gid) {
    const char* const text = pooled(pinfo, to_string(lid_or_gid));
    address made;
    set_address(&made, AT_STRINGZ, static_cast<int>(std::strlen(text)) + 1, text);
    return made;
}

}  // namespace

void register_rdma_tap() { tap = register_tap(tap_name); }

void queue_for_views(const Visit& visit) {
    if (!have_tap_listener(tap)) return;
    packet_info* const pinfo = visit.pinfo;
    const std::optional<FrameAnalysis> found = session->analysis_of(pinfo->num);
    if (!found) return;
    const bool has_text_addresses = visit.has_bth() && visit.packet.network != wire::Network::roce_v2;
    static_assert(std::is_trivially_destructible_v<Tapped>);
    const auto* const tapped = new (wmem_new(pinfo->pool, Tapped))
        Tapped{visit.packet,
               *found,
               session->stream_of(found->flow),
               session->source_qp_of(found->flow),
               has_text_addresses ? as_text(pinfo, visit.packet.source) : pinfo->net_src,
               has_text_addresses ? as_text(pinfo, visit.packet.destination) : pinfo->net_dst};
    tap_queue_packet(tap, pinfo, tapped);
}

}  // namespace rdmascope::plugin
