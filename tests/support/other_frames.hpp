// Builds the frames around RDMA for tests: tags, tunnels, mirrors, ICMP, sFlow and iWARP.
// All frames that go in and come out are Ethernet. Hosts are numbered as in frames.hpp.
#pragma once

#include "tests/support/frames.hpp"

namespace rdmascope::testing {

Bytes joined(std::initializer_list<Bytes> parts);
/// The low `size` bytes of `value`, most significant first.
Bytes big_endian(std::uint64_t value, std::size_t size);

Bytes in_ipv4(std::uint8_t protocol, const Bytes& payload, std::uint32_t source = 8,
              std::uint32_t destination = 9);
Bytes in_udp(std::uint16_t port, const Bytes& payload, std::uint32_t source = 8,
             std::uint32_t destination = 9);
/// `header` begins with its EtherType, and goes in before the frame's own.
Bytes behind_macs(const Bytes& header, const Bytes& frame);
Bytes with_vlan(const Bytes& frame, std::uint16_t id, std::uint8_t priority = 0);
Bytes in_vxlan(const Bytes& frame, std::uint32_t vni, std::uint16_t port = 4789);
/// With 4 bytes of seconds, or else 2.
Bytes with_arista_stamp(const Bytes& frame, std::int64_t time, bool has_64_bits = true);
/// `granularity` is 1 for units of 100 ns, and 2 for IEEE 1588's nanoseconds.
Bytes in_erspan_3(const Bytes& frame, std::uint32_t stamp, unsigned granularity);

/// From `router`, about an untagged frame. It is ICMPv6 if that is IPv6. `rest` is the header's second word.
Bytes icmp_message(std::uint32_t router, std::uint8_t type, std::uint8_t code, std::uint32_t rest,
                   const Bytes& about, std::size_t quoted = 96);

Bytes sflow_sample(std::uint32_t agent, std::uint32_t rate, const Bytes& frame);
Bytes sflow_drop(std::uint32_t agent, std::uint32_t output_port, std::uint32_t reason, const Bytes& frame);

/// One end of a TCP connection.
struct TcpSender {
    std::uint32_t host = 1;
    std::uint16_t port = 40000;
    std::uint32_t peer_host = 2;
    std::uint16_t peer_port = 4420;
    std::uint32_t sequence = 1000;

    TcpSender peer() const { return {peer_host, peer_port, host, port}; }
    /// Also moves `sequence` on.
    Bytes segment(const Bytes& payload);
};

// Payloads of TCP.
Bytes mpa_frame(bool is_reply, bool rejects = false);
Bytes iwarp_send(std::size_t length);
Bytes iwarp_terminate(std::uint8_t layer, std::uint8_t type, std::uint8_t code);

}  // namespace rdmascope::testing
