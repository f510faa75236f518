// The source for a network interface: Soft-RoCE, or any NIC on a mirror port.
#pragma once

#include <memory>
#include <string>

#include "capture/source.hpp"

namespace rdmascope::capture::netdev {

/// Reads an Ethernet or loopback interface through a TPACKET_V3 ring. Other link types, "any" and kernels
/// without that ring go through libpcap. Throws SourceError, with ENODEV if there is no such interface.
std::unique_ptr<Source> open_netdev(const std::string& name, const SourceOptions& options);

}  // namespace rdmascope::capture::netdev
