// sFlow version 5: a switch's samples of packets, and its notices of those that it dropped.
#pragma once

#include <functional>
#include <optional>

#include "dissector/wire/drop_reason.hpp"
#include "dissector/wire/parser.hpp"

namespace rdmascope::wire {

struct SflowPacket {
    /// The switch.
    Address agent;
    /// The start of the packet.
    LinkType link_type{};
    Bytes header;
    /// Set for a dropped packet.
    std::optional<DropReason> drop_reason;
    /// For a dropped packet: the ifIndex of each port, or 0 if it is unknown.
    std::uint32_t input_port = 0;
    std::uint32_t output_port = 0;
    /// For a sample: it stands for so many packets.
    std::uint32_t sampling_rate = 0;
};

/// By its content, since collectors listen on many ports.
bool is_sflow(const Other& other);
/// Reads as far as the datagram was captured. Safe on any bytes.
void for_each_sflow_packet(Bytes datagram, const std::function<void(const SflowPacket&)>& visit);

}  // namespace rdmascope::wire
