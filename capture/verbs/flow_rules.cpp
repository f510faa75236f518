#include "capture/verbs/flow_rules.hpp"

#include <fmt/format.h>
#include <ifaddrs.h>
#include <net/ethernet.h>
#include <netinet/in.h>

#include <algorithm>
#include <set>

#include "capture/verbs/failure.hpp"

namespace rdmascope::capture::verbs {
namespace {

constexpr std::uint16_t any_ether_type = 0;

/// Of the netdev and those on it. A link-local IPv6 address does not count, as every interface has one.
std::set<IpVersion> versions_in_use(const Port& port) {
    ifaddrs* first = nullptr;
    if (getifaddrs(&first) != 0)
        throw SourceError(port.name(), "list its IP addresses", errno, "Leave out --mirror and --queues.");
    const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner(first, freeifaddrs);
    std::set<IpVersion> versions;
    for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
        // "eth2:1" is an alias of eth2.
        const std::string_view label = entry->ifa_name;
        const std::string_view name = label.substr(0, label.find(':'));
        const bool is_on_port = name == port.netdev || std::ranges::count(port.upper_netdevs, name) != 0;
        if (entry->ifa_addr == nullptr || !is_on_port) continue;
        if (entry->ifa_addr->sa_family == AF_INET) versions.insert(IpVersion::v4);
        if (entry->ifa_addr->sa_family == AF_INET6 &&
            !IN6_IS_ADDR_LINKLOCAL(&reinterpret_cast<const sockaddr_in6*>(entry->ifa_addr)->sin6_addr))
            versions.insert(IpVersion::v6);
    }
    return versions;
}

/// The rules take the packets away from the netdev, which would cut off a port that is in use.
void require_mirror_port(const Port& port) {
    if (port.infiniband)
        throw SourceError(port.name(), "use --mirror", EOPNOTSUPP, "It is for Ethernet ports.");
    if (port.has_netdev_elsewhere) {
        throw SourceError(
            port.name(), "use --mirror", EADDRINUSE,
            "Its network interface is in another network namespace, and may be in use: run rdmadump there.");
    }
    // A bridge or a bond may carry traffic without an address of its own.
    const bool has_upper = !port.upper_netdevs.empty();
    if (!has_upper && versions_in_use(port).empty()) return;
    throw SourceError(
        port.name(), "use --mirror", EADDRINUSE,
        fmt::format("{} {}, and would receive nothing more: leave out --mirror, or remove {}.", port.netdev,
                    has_upper ? "is used by " + port.upper_netdevs.front() : "has an IP address",
                    has_upper ? "that use" : "the address"));
}

}  // namespace

IpVersion spread_version(const Port& port) {
    return versions_in_use(port) == std::set{IpVersion::v6} ? IpVersion::v6 : IpVersion::v4;
}

FlowRules::FlowRules(ibv_pd* pd, const Port& port, const ibv_device_attr_ex& device,
                     const std::deque<ReceiveQueue>& queues, bool mirror)
    : port_(port), mirror_(mirror), qp_(queues.front().qp()) {
    if (mirror) require_mirror_port(port);
    if (queues.size() == 1) return;
    std::vector<ibv_wq*> work_queues(queues.size());
    std::ranges::transform(queues, work_queues.begin(), &ReceiveQueue::wq);
    table_ = make_indirection_table(port, device, work_queues);
    rss_qp_ = make_rss_qp(port, pd, table_.get(), spread_version(port));
    qp_ = rss_qp_.get();
    if (mirror) ipv6_qp_ = make_rss_qp(port, pd, table_.get(), IpVersion::v6);
}

std::vector<Handle<ibv_flow>> FlowRules::attach() const {
    std::vector<Handle<ibv_flow>> flows;
    if (ipv6_qp_) flows.push_back(take(ipv6_qp_.get(), ETHERTYPE_IPV6));
    flows.push_back(mirror_ ? take(qp_, any_ether_type) : sniff());
    return flows;
}

Handle<ibv_flow> FlowRules::sniff() const {
    ibv_flow_attr attributes{};
    attributes.type = IBV_FLOW_ATTR_SNIFFER;
    attributes.size = sizeof attributes;
    attributes.port = port_.number;
    return created(ibv_create_flow(qp_, &attributes), port_, Step::create_flow);
}

Handle<ibv_flow> FlowRules::take(ibv_qp* qp, std::uint16_t ether_type) const {
    struct {
        ibv_flow_attr attributes;
        ibv_flow_spec_eth ethernet;
    } rule{};
    rule.attributes.type = IBV_FLOW_ATTR_NORMAL;
    rule.attributes.size = sizeof rule;
    // The lower number is tried first.
    rule.attributes.priority = ether_type == any_ether_type ? 1 : 0;
    rule.attributes.num_of_specs = 1;
    rule.attributes.port = port_.number;
    rule.ethernet.type = IBV_FLOW_SPEC_ETH;
    rule.ethernet.size = sizeof rule.ethernet;
    rule.ethernet.val.ether_type = htons(ether_type);
    rule.ethernet.mask.ether_type = ether_type == any_ether_type ? 0 : 0xffff;
    return created(ibv_create_flow(qp, &rule.attributes), port_, Step::create_mirror_rule);
}

}  // namespace rdmascope::capture::verbs
