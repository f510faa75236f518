// Bytes to headers: link layers, tunnels, RoCE and native InfiniBand.
#pragma once

#include <bitset>
#include <cstdint>
#include <optional>

#include "dissector/wire/bytes.hpp"
#include "dissector/wire/layout.hpp"
#include "dissector/wire/packet.hpp"

namespace rdmascope::wire {

/// Link types as pcap numbers them. Any other number may be cast in, and parses as Content::other.
enum class LinkType : std::uint32_t {
    ethernet = 1,
    raw_ip = 101,
    linux_sll = 113,
    erf = 197,
    ipv4 = 228,
    ipv6 = 229,
    /// Named to the user, and not analysed.
    ipoib = 242,
    infiniband = 247,
    linux_sll2 = 276,
    /// Not a pcap link type: RoCEv1 from its GRH on.
    grh = 0x10000,
};

bool is_supported(LinkType link_type);

inline constexpr std::uint16_t roce_v2_port = 4791;
/// Linux uses the second unless it is told the first.
inline constexpr std::uint16_t vxlan_port = 4789, linux_vxlan_port = 8472;
/// The GRE type of SONiC's mirror on NVIDIA Spectrum, and the bytes between GRE and the mirrored frame.
inline constexpr std::uint16_t spectrum_mirror_type = 0x8949, spectrum_mirror_length = 22;
inline constexpr std::uint16_t erspan_3_type = 0x22eb;

/// The header of ERSPAN type III.
struct Erspan3 {
    std::size_t length = 0;
    /// An IP packet follows, and not an Ethernet frame.
    bool carries_ip = false;
};

inline std::optional<Erspan3> parse_erspan_3(Bytes bytes) {
    constexpr unsigned ip_frame = 2;
    if (bytes.size() < 12) return std::nullopt;
    return Erspan3{bytes[11] & 1 ? 20U : 12U, (bytes[10] >> 2 & 31) == ip_frame};
}

inline constexpr int max_tunnel_depth = 8;

class Parser {
public:
    /// Takes UDP datagrams to this port for RoCEv2 as well.
    void add_port(std::uint16_t port) { ports_[port] = true; }
    /// On by default. Only whole packets can be checked.
    void check_icrc(bool on) { check_icrc_ = on; }

    bool is_roce_port(std::uint16_t port) const { return port == roce_v2_port || ports_[port]; }
    bool checks_icrc() const { return check_icrc_; }

    /// Fills `packet` and returns its content. Safe on any bytes; never throws or allocates.
    Content parse(LinkType link_type, Bytes frame, Packet& packet) const noexcept;
    /// The same, slower, and it also fills an empty `layout`.
    Content survey(LinkType link_type, Bytes frame, Packet& packet, Layout& layout) const;

private:
    std::bitset<65536> ports_;
    bool check_icrc_ = true;
};

}  // namespace rdmascope::wire
