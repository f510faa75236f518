// Follow Stream: the payload of one connection, once and in the order of its PSNs.
#pragma once

namespace rdmascope::plugin {

void register_follow();

}  // namespace rdmascope::plugin
