// What a port has now: its addresses and its QPs. None of this needs privileges.
#pragma once

#include "capture/verbs/devices.hpp"

namespace rdmascope::capture::verbs {

struct GidEntry {
    std::uint32_t index = 0;
    /// As sysfs writes them.
    std::string gid;
    std::string type;
    std::string netdev;
};

/// The entries that are in use.
std::vector<GidEntry> read_gid_table(const Port& port);
/// Nothing on Ethernet, and before the subnet manager has given it one.
std::optional<std::uint16_t> read_lid(const Port& port);

struct QpEntry {
    std::uint32_t qpn = 0;
    /// Empty for the kernel's QPs, and for a process outside our PID namespace.
    std::optional<std::uint32_t> pid;
    std::string kernel_module;
};

/// Nothing if the kernel does not tell. It asks the firmware about each QP, so a long list takes its time.
std::optional<std::vector<QpEntry>> list_qps(const Port& port);
std::optional<QpEntry> find_qp(const Port& port, std::uint32_t qpn);

}  // namespace rdmascope::capture::verbs
