// -z rdma,stat, rdma,findings and rdma,srt; their dialogs; and the conversation filter.
#pragma once

#include "dissector/plugin/compat.hpp"

namespace rdmascope::plugin {

void register_statistics();

/// On every visit to an RDMA frame.
void queue_for_statistics(packet_info* pinfo);

}  // namespace rdmascope::plugin
