// Shows a frame's analysis: fields, expert items and the Info column.
#pragma once

#include "dissector/plugin/visit.hpp"

namespace rdmascope::plugin {

/// On every visit, with or without a tree.
void annotate(const Visit& visit);
/// A frame without a BTH, such as an ICMP error, gets the protocol only if a finding cites it.
void annotate_other(tvbuff_t* tvb, packet_info* pinfo, proto_tree* tree);

}  // namespace rdmascope::plugin
