// The headers of one frame, as plain values.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "dissector/wire/address.hpp"
#include "dissector/wire/aeth.hpp"
#include "dissector/wire/bytes.hpp"
#include "dissector/wire/opcode.hpp"

namespace rdmascope::wire {

enum class Content : std::uint8_t {
    /// Has no BTH of its own. `Packet::other` says what it is.
    other,
    /// Has a whole BTH.
    transport,
    /// A PFC or pause frame: only `pause` and the lengths are set.
    pause,
    /// Addressed like RDMA, but the snap length ends before the BTH does.
    cut_short,
    /// Nested deeper than max_tunnel_depth, and so not looked into.
    too_deep,
};

enum class Network : std::uint8_t { roce_v2, roce_v1, infiniband };
constexpr std::string_view name(Network network) {
    return network == Network::roce_v2 ? "RoCEv2" : network == Network::roce_v1 ? "RoCEv1" : "InfiniBand";
}

enum class Icrc : std::uint8_t { unchecked, good, bad };

/// From the RETH, or the AtomicETH (length 8).
struct RemoteMemory {
    std::uint64_t virtual_address = 0;
    std::uint32_t r_key = 0;
    std::uint32_t length = 0;

    bool operator==(const RemoteMemory&) const = default;
};

struct Pause {
    std::array<std::uint8_t, 6> source{};
    /// One bit per priority that `quanta` speaks of. A plain pause frame sets all eight.
    std::uint8_t priorities = 0;
    bool per_priority = false;
    /// In units of 512 bit times; 0 lets the sender go on.
    std::array<std::uint16_t, 8> quanta{};

    bool operator==(const Pause&) const = default;
};

/// The innermost link header, and what keeps its network apart from others with the same addresses.
struct LinkHeaders {
    /// Six bytes in the frame, or null.
    const std::uint8_t* source_mac = nullptr;
    /// One number for all its VLAN IDs and its VNI. 0 for none, and the VLAN ID if that is all there is.
    std::uint32_t tenant = 0;
    /// Of VXLAN or Geneve; 0 for none.
    std::uint32_t vni = 0;
    /// Of the innermost tag. A tag that carries only a priority has ID 0.
    std::optional<std::uint16_t> vlan;
    /// From that tag, or InfiniBand's service level.
    std::optional<std::uint8_t> priority;

    static constexpr std::uint32_t vlan_ids = 4096, vni_mark = 1U << 31;

    void add_tag(std::uint16_t control) {
        vlan = control % vlan_ids;
        priority = control >> 13;
        if (*vlan != 0) tenant = (tenant & vni_mark) | ((tenant * (vlan_ids + 3) + *vlan) & ~vni_mark);
    }
};

/// The time that a switch has put into its mirror header.
struct SwitchStamp {
    static constexpr std::int64_t second = 1'000'000'000;

    /// These three are in nanoseconds. `time` wraps at `period`, and is 0 if the frame has no stamp.
    std::int64_t time = 0;
    std::int64_t period = 0;
    std::int64_t unit = 1;
    /// Tells the switches apart, where their tunnels do.
    std::uint64_t clock = 0;
};

/// A frame that has no BTH of its own.
struct Other {
    /// From `ip_protocol` on, the packet's addresses, `hop_limit` and `ip_id` are set.
    enum class Kind : std::uint8_t {
        /// Known, or too short, to hold no RDMA.
        unrelated,
        /// From an IPoIB interface, which lies above the transport.
        ipoib,
        // `number` says which.
        ether_type,
        gre_type,
        ip_protocol,
        // `number` is the destination port, and the packet has the source port.
        udp,
        tcp,
        icmp,
        icmp_v6,
    };

    Kind kind = Kind::unrelated;
    std::uint16_t number = 0;
    /// From the TCP or ICMP header on, or behind the UDP header: its length by the IP header, and the part
    /// that was captured.
    std::uint32_t length = 0;
    Bytes body;
};

/// Trivially destructible, and reused from frame to frame: members that the content or the opcode
/// does not have keep stale values. `bth` points into the frame's bytes.
struct Packet {
    Address source;
    Address destination;
    const std::uint8_t* bth = nullptr;
    /// Captured bytes from `bth` on, up to the end of the ICRC.
    std::uint32_t captured = 0;
    /// Where `bth` lies in the bytes that were parsed.
    std::uint32_t bth_offset = 0;
    /// By the UDP, GRH or LRH length field, without headers, pad and ICRC.
    std::uint32_t payload_length = 0;
    /// From the IP header, GRH or LRH to the ICRC: what a link's MTU must carry.
    std::uint32_t network_length = 0;
    std::uint32_t psn = 0;
    std::uint32_t destination_qp = 0;
    OpcodeInfo info;
    RemoteMemory remote;
    Aeth aeth;
    /// 0 without IPv4.
    std::uint16_t ip_id = 0;
    /// 0 without UDP.
    std::uint16_t source_port = 0;
    std::uint16_t destination_port = 0;
    std::uint8_t opcode = 0;
    /// DSCP in the upper six bits, ECN in the lower two.
    std::uint8_t traffic_class = 0;
    /// The TTL, or the hop limit of IPv6 or the GRH.
    std::uint8_t hop_limit = 0;
    Content content = Content::other;
    Network network = Network::roce_v2;
    Icrc icrc = Icrc::unchecked;
    bool ack_request = false;
    /// Whether `remote` and `aeth` were captured, where the opcode has them.
    bool has_extension = false;
    /// The length field leaves no room for the opcode's headers.
    bool too_short = false;
    LinkHeaders link;
    SwitchStamp stamp;
    Pause pause;
    Other other;

    bool is_nak() const {
        return info.operation == Operation::acknowledge && has_extension && aeth.type() != AckType::ack;
    }
    std::uint16_t p_key() const { return be16(bth + 2); }
    bool is_management() const { return destination_qp <= 1; }
    bool congestion_experienced() const { return network == Network::roce_v2 && (traffic_class & 3) == 3; }
    /// Bytes of the frame up to the end of the transport headers.
    std::uint32_t headers_end() const { return bth_offset + info.header_length; }
    /// The part of the payload that was captured.
    Bytes payload() const {
        if (captured <= info.header_length) return {};
        return {bth + info.header_length, std::min(payload_length, captured - info.header_length)};
    }
};

}  // namespace rdmascope::wire
