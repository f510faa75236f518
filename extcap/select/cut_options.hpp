// What the capture filter, --host, --port and -s ask for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dissector/wire/parser.hpp"

namespace rdmascope::extcap {

/// Holds a whole management packet, even over IPv6 inside a tunnel.
inline constexpr std::uint32_t longest_headers = 448;

/// Also holds an NFS call up to its operation, with long credentials and chunk lists.
inline constexpr std::uint32_t longest_command = 1024;

struct CutOptions {
    /// 0 keeps whole packets. Without one, only headers are kept.
    std::optional<std::uint32_t> snap_length;
    /// The headers include those of storage commands, and NCCL's clear-to-send.
    bool keeps_commands = false;
    /// In libpcap's syntax.
    std::string filter;
    std::vector<wire::Subnet> hosts;
    /// UDP ports that carry RoCEv2, besides 4791.
    std::vector<std::uint16_t> ports;

    /// The leading bytes of each packet that a source must deliver; 0 is all.
    std::uint32_t bytes_needed() const {
        if (snap_length == 0U) return 0;
        if (keeps_commands) return longest_command;
        // What is selected must not depend on how much is kept.
        const bool looks_inside = !snap_length || !filter.empty() || !hosts.empty();
        return std::max(snap_length.value_or(0), looks_inside ? longest_headers : 0);
    }

    wire::Parser parser(bool check_icrc) const {
        wire::Parser result;
        result.check_icrc(check_icrc);
        for (const std::uint16_t port : ports) result.add_port(port);
        return result;
    }
};

}  // namespace rdmascope::extcap
