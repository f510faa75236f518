#include "capture/netdev/netdev.hpp"

#include <net/if_arp.h>

#include "capture/netdev/sources.hpp"

namespace rdmascope::capture::netdev {

std::unique_ptr<Source> open_netdev(const std::string& name, const SourceOptions& options) {
    if (name == "any") return open_pcap_source(name, std::nullopt, options);
    const std::optional<LinkState> link = query_link(name);
    if (!link)
        throw SourceError(name, "open the interface", ENODEV, "'rdmadump -D' and 'ip link' list the names.");
    if (link->hardware_type == ARPHRD_ETHER || link->hardware_type == ARPHRD_LOOPBACK) {
        if (auto source = open_ring_source(*link, options)) return source;
    }
    return open_pcap_source(name, link, options);
}

}  // namespace rdmascope::capture::netdev
