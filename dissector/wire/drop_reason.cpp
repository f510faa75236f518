#include "dissector/wire/drop_reason.hpp"

namespace rdmascope::wire {

std::string name(DropReason reason) {
    if (is_about_size(reason)) return "too big for the next link";
    if (is_about_filter(reason)) return "forbidden by a filter";
    switch (const auto number = static_cast<std::uint32_t>(reason)) {
        case 0:
        case 6: return "no route to that network";
        case 1:
        case 7: return "host unreachable";
        case 2: return "protocol unreachable";
        case 3: return "port unreachable";
        case 256: return "no reason given";
        case 257: return "TTL (hop limit) used up";
        case 259:
        case 287: return "no buffer space";
        case 260: return "random early drop (RED)";
        case 261: return "traffic shaping";
        case 264: return "VLAN tag does not match";
        case 265: return "VLAN not allowed on the input port";
        case 266: return "blocked by spanning tree";
        case 269: return "black-hole route";
        case 275: return "bad IP header";
        case 279: return "next hop not resolved";
        case 301: return "VLAN not allowed on the output port";
        case 306: return "black-hole next hop";
        case static_cast<std::uint32_t>(DropReason::beyond_scope):
            return "a link-local address cannot be routed";
        default: return "reason " + std::to_string(number);
    }
}

}  // namespace rdmascope::wire
