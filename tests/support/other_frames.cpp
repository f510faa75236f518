#include "tests/support/other_frames.hpp"

#include <algorithm>
#include <string_view>

#include "tests/support/put.hpp"

namespace rdmascope::testing {
namespace {

constexpr std::size_t macs_length = 12, ethernet_length = 14;

Bytes word(std::uint64_t value) { return big_endian(value, 4); }

Bytes ethernet_header(std::uint32_t source, std::uint32_t destination, std::uint16_t type) {
    return joined({big_endian(0x0200'0000'0000 | destination, 6), big_endian(0x0200'0000'0000 | source, 6),
                   big_endian(type, 2)});
}

/// A length, the bytes, and the pad to a whole word.
Bytes sflow_string(const Bytes& bytes) {
    return joined({word(bytes.size()), bytes, Bytes(-bytes.size() % 4)});
}

/// `head` is the sample up to its count of records.
Bytes sflow_datagram(std::uint32_t agent, std::uint32_t format, const Bytes& head, const Bytes& frame) {
    constexpr std::size_t usual_header = 128;
    const Bytes header(frame.begin(),
                       frame.begin() + std::min<std::ptrdiff_t>(std::ssize(frame), usual_header));
    const Bytes egress_queue = joined({word(1036), sflow_string(word(3))});
    const Bytes raw_header = joined(
        {word(1), sflow_string(joined({word(1), word(frame.size() + 4), word(4), sflow_string(header)}))});
    const Bytes counters = joined({word(2), sflow_string(Bytes(12))});
    const Bytes sample =
        joined({word(format), sflow_string(joined({head, word(2), egress_queue, raw_header}))});
    return in_udp(6343,
                  joined({word(5), word(1), word(0xc000'0200 + agent), word(0), word(1), word(1000), word(2),
                          counters, sample}),
                  agent);
}

/// With an untagged DDP header.
Bytes fpdu(std::uint8_t opcode, std::uint32_t queue, const Bytes& payload) {
    const Bytes segment = joined(
        {{0x41, static_cast<std::uint8_t>(0x40 | opcode)}, word(0), word(queue), word(1), word(0), payload});
    return joined({big_endian(segment.size(), 2), segment, Bytes(-(2 + segment.size()) % 4), word(0)});
}

}  // namespace

Bytes joined(std::initializer_list<Bytes> parts) {
    Bytes all;
    for (const Bytes& part : parts) all.insert(all.end(), part.begin(), part.end());
    return all;
}

Bytes big_endian(std::uint64_t value, std::size_t size) {
    Bytes bytes(size);
    put(bytes.data(), value, size);
    return bytes;
}

Bytes in_ipv4(std::uint8_t protocol, const Bytes& payload, std::uint32_t source, std::uint32_t destination) {
    Bytes header = joined({{0x45, 0},
                           big_endian(20 + payload.size(), 2),
                           {0, 7, 0x40, 0, 64, protocol, 0, 0},
                           word(0xc000'0200 + source),
                           word(0xc000'0200 + destination)});
    put_ipv4_checksum(header.data());
    return joined({ethernet_header(source, destination, 0x0800), header, payload});
}

Bytes in_udp(std::uint16_t port, const Bytes& payload, std::uint32_t source, std::uint32_t destination) {
    return in_ipv4(
        17,
        joined(
            {big_endian(51000, 2), big_endian(port, 2), big_endian(8 + payload.size(), 2), {0, 0}, payload}),
        source, destination);
}

Bytes behind_macs(const Bytes& header, const Bytes& frame) {
    return joined(
        {{frame.begin(), frame.begin() + macs_length}, header, {frame.begin() + macs_length, frame.end()}});
}

Bytes with_vlan(const Bytes& frame, std::uint16_t id, std::uint8_t priority) {
    return behind_macs(word(0x8100'0000 | priority << 13 | id), frame);
}

Bytes in_vxlan(const Bytes& frame, std::uint32_t vni, std::uint16_t port) {
    return in_udp(port, joined({word(0x0800'0000), word(vni << 8), frame}));
}

Bytes with_arista_stamp(const Bytes& frame, std::int64_t time, bool has_64_bits) {
    constexpr std::int64_t second = 1'000'000'000;
    return behind_macs(joined({word(0xd28b'0001), big_endian(has_64_bits ? 0x0110 : 0x0120, 2),
                               big_endian(time / second, has_64_bits ? 4 : 2), word(time % second)}),
                       frame);
}

Bytes in_erspan_3(const Bytes& frame, std::uint32_t stamp, unsigned granularity) {
    return in_ipv4(47, joined({word(0x1000'22eb), word(1), word(0x2000'0001), word(stamp),
                               word(granularity << 1), frame}));
}

Bytes icmp_message(std::uint32_t router, std::uint8_t type, std::uint8_t code, std::uint32_t rest,
                   const Bytes& about, std::size_t quoted) {
    const auto packet = about.begin() + ethernet_length;
    const Bytes message = joined({{type, code, 0, 0},
                                  word(rest),
                                  {packet, packet + std::min<std::ptrdiff_t>(about.end() - packet, quoted)}});
    if (*packet >> 4 == 4) return in_ipv4(1, message, router, packet[15]);
    return joined({ethernet_header(router, packet[23], 0x86dd),
                   word(0x6000'0000),
                   big_endian(message.size(), 2),
                   {58, 64},
                   word(0x2001'0db8),
                   Bytes(8),
                   word(router),
                   {packet + 8, packet + 24},
                   message});
}

Bytes sflow_sample(std::uint32_t agent, std::uint32_t rate, const Bytes& frame) {
    return sflow_datagram(
        agent, 1, joined({word(1), word(7), word(rate), word(rate), word(0), word(7), word(8)}), frame);
}

Bytes sflow_drop(std::uint32_t agent, std::uint32_t output_port, std::uint32_t reason, const Bytes& frame) {
    return sflow_datagram(
        agent, 5, joined({word(1), word(0), word(7), word(0), word(7), word(output_port), word(reason)}),
        frame);
}

Bytes TcpSender::segment(const Bytes& payload) {
    const Bytes header = joined(
        {big_endian(port, 2), big_endian(peer_port, 2), word(sequence), word(0), word(0x5018'ffff), word(0)});
    sequence += payload.size();
    return in_ipv4(6, joined({header, payload}), host, peer_host);
}

Bytes mpa_frame(bool is_reply, bool rejects) {
    const std::string_view key = is_reply ? "MPA ID Rep Frame" : "MPA ID Req Frame";
    return joined({{key.begin(), key.end()}, word(rejects ? 0x2001'0000 : 0x0001'0000)});
}

Bytes iwarp_send(std::size_t length) { return fpdu(3, 0, Bytes(length)); }

Bytes iwarp_terminate(std::uint8_t layer, std::uint8_t type, std::uint8_t code) {
    return fpdu(7, 2, {static_cast<std::uint8_t>(layer << 4 | type), code, 0, 0});
}

}  // namespace rdmascope::testing
