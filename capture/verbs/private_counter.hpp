// A counter set for one QP alone, through RDMA netlink, as `rdma statistic qp bind` makes it.
#pragma once

#include "capture/verbs/netlink.hpp"

namespace rdmascope::capture::verbs {

/// The kernel frees it together with the QP.
class PrivateCounter {
public:
    /// The QP must be in RESET: later the kernel agrees, but counts nothing before RTS. Fails without
    /// CAP_NET_ADMIN, and on a port whose counters are in automatic mode.
    static std::optional<PrivateCounter> bind(NetlinkExchange exchange, std::uint32_t device_index,
                                              std::uint32_t port, std::uint32_t qpn);

    /// For any thread. Needs no privileges.
    std::optional<std::uint64_t> read(std::string_view name) const;

private:
    NetlinkExchange exchange_;
    std::uint32_t device_index_ = 0;
    std::uint32_t port_ = 0;
    std::uint32_t id_ = 0;
};

}  // namespace rdmascope::capture::verbs
