// A network interface's state, from netlink, which unlike sysfs always speaks of our own namespace.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "capture/source.hpp"

namespace rdmascope::capture::netdev {

struct LinkState {
    std::string name;
    int index = 0;
    /// An ARPHRD_ value.
    std::uint16_t hardware_type = 0;
    std::uint32_t mtu = 0;
    /// Up, with a carrier.
    bool running = false;
    /// Packets that the NIC had no room for, and so never gave to the kernel.
    std::uint64_t missed = 0;
};

/// Empty if there is no such interface.
std::optional<LinkState> query_link(const std::string& name);

/// Follows one interface through a capture.
class LinkWatch {
public:
    explicit LinkWatch(LinkState link);

    /// Counts missed packets from now on.
    void start();
    /// Counts no more.
    void stop();
    /// Since start(), as of the last call to any other member.
    std::uint64_t missed() const { return missed_; }
    std::vector<SourceEvent> events();

private:
    void refresh();

    LinkState link_;
    std::uint64_t missed_ = 0;
    bool counting_ = false;
    bool removed_ = false;
    std::vector<SourceEvent> events_;
};

}  // namespace rdmascope::capture::netdev
