// The RDMA type of Statistics > Flow Graph: an arrow for each packet, with its PSN and its flags.
#pragma once

namespace rdmascope::plugin {

void register_flow_graph();

}  // namespace rdmascope::plugin
