#pragma once

#include "dissector/analysis/frame.hpp"
#include "dissector/plugin/compat.hpp"

namespace rdmascope::plugin {

/// One visit to a frame that Wireshark takes for InfiniBand, RoCE or MAC control.
struct Visit {
    /// The bytes that Wireshark's own dissector gets.
    tvbuff_t* tvb = nullptr;
    packet_info* pinfo = nullptr;
    /// Null when nobody wants a tree.
    proto_tree* tree = nullptr;
    const wire::Packet& packet;
    /// Where the BTH lies in `tvb`.
    int bth_offset = 0;
    /// Set on the first visit, when the frame has yet to be analysed.
    analysis::Frame* new_frame = nullptr;

    bool has_bth() const { return packet.content == wire::Content::transport; }
    bool has_aeth() const { return has_bth() && packet.info.aeth_at != 0 && packet.has_extension; }
    bool has_whole_headers() const {
        return has_bth() && !packet.too_short && packet.captured >= packet.info.header_length;
    }
};

}  // namespace rdmascope::plugin
