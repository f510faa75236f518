// What leads a port's packets to the receive queues: a sniffer flow, or ordinary rules on a mirror port.
#pragma once

#include <deque>

#include "capture/verbs/queue.hpp"
#include "capture/verbs/rss.hpp"

namespace rdmascope::capture::verbs {

/// The version that a sniffer with several queues spreads: IPv4, unless the port has only IPv6 addresses.
/// Packets of the other version all come through the first queue.
IpVersion spread_version(const Port& port);

class FlowRules {
public:
    /// Makes what several queues need. Throws SourceError.
    FlowRules(ibv_pd* pd, const Port& port, const ibv_device_attr_ex& device,
              const std::deque<ReceiveQueue>& queues, bool mirror);

    /// Packets come until the flows are destroyed. Throws SourceError.
    std::vector<Handle<ibv_flow>> attach() const;

private:
    Handle<ibv_flow> sniff() const;
    Handle<ibv_flow> take(ibv_qp* qp, std::uint16_t ether_type) const;

    Port port_;
    bool mirror_;
    Handle<ibv_rwq_ind_table> table_;
    Handle<ibv_qp> rss_qp_;
    /// A mirror's IPv6 has a rule of its own, so both versions are spread there.
    Handle<ibv_qp> ipv6_qp_;
    ibv_qp* qp_;
};

}  // namespace rdmascope::capture::verbs
