// The two ways to read a network interface.
#pragma once

#include <memory>

#include "capture/netdev/link.hpp"
#include "capture/source.hpp"

namespace rdmascope::capture::netdev {

/// The kernel hands over a block of packets when it is full, or this old.
inline constexpr std::chrono::milliseconds block_timeout{20};
/// Two timeouts, since the kernel's timer skips a block that was opened after it last ran, and some slack.
inline constexpr std::chrono::milliseconds block_delay = 3 * block_timeout;
inline constexpr std::uint32_t ring_bytes = 64 << 20;
inline constexpr std::uint32_t longest_packet = 262'144;
inline constexpr std::string_view needs_net_raw =
    "Run as root, or: sudo setcap cap_net_raw,cap_ipc_lock=ep \"$(command -v rdmadump)\"";

/// Null if the kernel has no TPACKET_V3.
std::unique_ptr<Source> open_ring_source(const LinkState& link, const SourceOptions& options);
/// `link` is empty for "any".
std::unique_ptr<Source> open_pcap_source(const std::string& name, const std::optional<LinkState>& link,
                                         const SourceOptions& options);

}  // namespace rdmascope::capture::netdev
