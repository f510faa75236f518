// Questions to the kernel's RDMA subsystem, as the `rdma` command asks them. Unlike sysfs, it knows which
// network namespace is asking.
#pragma once

#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "capture/format/counters.hpp"

namespace rdmascope::capture::verbs {

/// Sends one netlink message and returns all messages of the reply, or nothing.
using NetlinkExchange = std::function<std::vector<std::uint8_t>(std::span<const std::uint8_t>)>;

/// On a socket that lasts as long as the function and its copies do. Any thread may call them.
NetlinkExchange open_rdma_netlink();

/// They point into the reply of a NetlinkRequest.
class Attributes {
public:
    /// Adds those of a message.
    void add(const nlmsghdr* message);

    // Each returns nothing for an attribute that is missing, or is of another kind.
    std::optional<std::uint32_t> number(int type) const;
    std::optional<std::string> text(int type) const;
    /// What each entry of the tables of that type holds.
    std::vector<Attributes> entries(int table_type) const;
    /// RDMA_NLDEV_ATTR_STAT_HWCOUNTERS.
    format::Counters counters() const;

private:
    static Attributes inside(const nlattr* nest);
    static int collect(const nlattr* attribute, void* attributes);
    const nlattr* find(int type, int kind) const;

    std::vector<const nlattr*> list_;
};

/// A question about one port.
class NetlinkRequest {
public:
    NetlinkRequest(int command, std::uint32_t device_index, std::uint32_t port);
    NetlinkRequest(const NetlinkRequest&) = delete;
    NetlinkRequest& operator=(const NetlinkRequest&) = delete;

    void put(std::uint16_t type, std::uint32_t value);
    /// Asks for all objects, and not for one.
    void ask_for_all() { header_->nlmsg_flags |= NLM_F_DUMP; }

    /// The reply, which lasts as long as the request. Nothing if the kernel refused, or broke off.
    std::optional<Attributes> ask(const NetlinkExchange& exchange);

private:
    alignas(nlmsghdr) std::array<std::uint8_t, 128> bytes_{};
    nlmsghdr* header_;
    std::vector<std::uint8_t> reply_;
};

}  // namespace rdmascope::capture::verbs
