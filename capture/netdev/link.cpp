#include "capture/netdev/link.hpp"

#include <libmnl/libmnl.h>
#include <net/if.h>
// Only after <net/if.h> does this header leave out what the two share.
#include <linux/if.h>
#include <linux/if_link.h>
#include <linux/rtnetlink.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <utility>

namespace rdmascope::capture::netdev {
namespace {

int read_attribute(const nlattr* attribute, void* state) {
    auto& link = *static_cast<LinkState*>(state);
    const std::uint16_t type = mnl_attr_get_type(attribute);
    if (type == IFLA_IFNAME) link.name = mnl_attr_get_str(attribute);
    if (type == IFLA_MTU) link.mtu = mnl_attr_get_u32(attribute);
    if (type == IFLA_STATS64) {
        rtnl_link_stats64 statistics{};
        std::memcpy(&statistics, mnl_attr_get_payload(attribute),
                    std::min<std::size_t>(sizeof statistics, mnl_attr_get_payload_len(attribute)));
        // Drivers use one or the other for a full ring, and some put the same packet in both.
        link.missed = std::max(statistics.rx_missed_errors, statistics.rx_fifo_errors);
    }
    return MNL_CB_OK;
}

int read_message(const nlmsghdr* message, void* state) {
    const auto& info = *static_cast<const ifinfomsg*>(mnl_nlmsg_get_payload(message));
    auto& link = *static_cast<LinkState*>(state);
    link.index = info.ifi_index;
    link.hardware_type = info.ifi_type;
    link.running = (info.ifi_flags & IFF_LOWER_UP) != 0;
    return mnl_attr_parse(message, sizeof info, read_attribute, state);
}

/// Sets errno if it returns nothing.
std::optional<LinkState> query_index(int index) {
    const std::unique_ptr<mnl_socket, int (*)(mnl_socket*)> socket(
        mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC), mnl_socket_close);
    alignas(nlmsghdr) std::array<char, 32'768> buffer;
    nlmsghdr* request = mnl_nlmsg_put_header(buffer.data());
    request->nlmsg_type = RTM_GETLINK;
    request->nlmsg_flags = NLM_F_REQUEST;
    static_cast<ifinfomsg*>(mnl_nlmsg_put_extra_header(request, sizeof(ifinfomsg)))->ifi_index = index;
    if (!socket || mnl_socket_sendto(socket.get(), request, request->nlmsg_len) < 0) return std::nullopt;

    const ssize_t length = mnl_socket_recvfrom(socket.get(), buffer.data(), buffer.size());
    LinkState link;
    if (length < 0 || mnl_cb_run(buffer.data(), length, 0, 0, read_message, &link) < 0) return std::nullopt;
    return link;
}

}  // namespace

std::optional<LinkState> query_link(const std::string& name) {
    const unsigned index = if_nametoindex(name.c_str());
    return index == 0 ? std::nullopt : query_index(static_cast<int>(index));
}

LinkWatch::LinkWatch(LinkState link) : link_(std::move(link)) {
    // So that the first refresh tells of a link that is down from the start.
    link_.running = true;
}

void LinkWatch::start() {
    refresh();
    counting_ = true;
}

void LinkWatch::stop() {
    refresh();
    counting_ = false;
}

std::vector<SourceEvent> LinkWatch::events() {
    refresh();
    return std::exchange(events_, {});
}

void LinkWatch::refresh() {
    if (removed_) return;
    const std::optional<LinkState> now = query_index(link_.index);
    if (!now) {
        removed_ = errno == ENODEV;
        if (removed_) events_.push_back({link_.name + ": the interface has been removed.", true});
        return;
    }
    if (now->running != link_.running) {
        events_.push_back(
            {link_.name + (now->running ? ": the link is up again."
                                        : ": the link is down. The capture goes on when it returns."),
             false, now->running});
    }
    // A driver's reset sets the count back to 0.
    if (counting_) missed_ += now->missed - (now->missed >= link_.missed ? link_.missed : 0);
    link_.running = now->running;
    link_.missed = now->missed;
}

}  // namespace rdmascope::capture::netdev
