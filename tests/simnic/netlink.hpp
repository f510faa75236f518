// The kernel's RDMA netlink, for the software adapter's devices.
#pragma once

#include <linux/netlink.h>

#include <cstdint>
#include <deque>
#include <vector>

/// Each part is what one read returns.
using NetlinkParts = std::deque<std::vector<std::uint8_t>>;

extern "C" [[gnu::visibility("default")]] void simnic_answer_netlink(const nlmsghdr* request,
                                                                     NetlinkParts* reply);
