// The RDMA tab of Statistics > Conversations and Endpoints, and the entry under Conversation Filter.
#pragma once

namespace rdmascope::plugin {

void register_conversations();

}  // namespace rdmascope::plugin
