// Writes captures with private data in unusual places, for the tests of --anonymize: private_scene NAME OUT
#include <algorithm>
#include <cstdio>
#include <exception>
#include <functional>
#include <map>
#include <string>

#include "tests/support/other_frames.hpp"
#include "tests/support/pcap_file.hpp"

namespace {

using namespace rdmascope::testing;
using Frames = std::vector<Bytes>;

Bytes secret(std::size_t length) {
    Bytes bytes(length);
    for (std::size_t i = 0; i < length; ++i) bytes[i] = "PRIVATE."[i % 8];
    return bytes;
}

/// A packet is lost, and `notice` says where.
Frames loss_with(Fabric fabric, const std::function<Bytes(const Bytes&)>& notice) {
    const Sender a{.fabric = fabric};
    const Sender b = a.peer();
    const Bytes lost = encode(a.write(1).carrying(secret(64)));
    return {encode(a.write(0)),
            encode(b.ack(0).msn(1)),
            lost,
            notice(lost),
            encode(a.write(2)),
            encode(b.nak(1).msn(1)),
            encode(a.write(1).ip_id(1)),
            encode(a.write(2).ip_id(2)),
            encode(b.ack(2).msn(3))};
}

Frames icmp() {
    return loss_with(Fabric::ipv4, [](const Bytes& lost) { return icmp_message(9, 3, 4, 1500, lost); });
}
Frames icmp_v6() {
    return loss_with(Fabric::ipv6, [](const Bytes& lost) { return icmp_message(9, 2, 0, 1280, lost, 128); });
}
Frames sflow() {
    return loss_with(Fabric::ipv4, [](const Bytes& lost) { return sflow_drop(9, 7, 259, lost); });
}

Frames iwarp() {
    TcpSender client;
    TcpSender server = client.peer();
    Bytes send = iwarp_send(100);
    std::ranges::copy(secret(64), send.begin() + 24);
    return {client.segment(mpa_frame(false)), server.segment(joined({mpa_frame(true), secret(16)})),
            client.segment(send), server.segment(iwarp_terminate(1, 2, 2))};
}

/// Only a packet with a payload shows that the sender's ICRCs can be right.
Frames corrupted() {
    const Sender a;
    return {encode(a.write(0).carrying(secret(64))), encode(a.peer().ack(0).msn(1)),
            encode(a.write(1).carrying(secret(64)).corrupted())};
}

Frames everywhere() {
    const Sender a;
    Frames frames{in_udp(53, secret(40)), in_ipv4(1, secret(40)), TcpSender().segment(secret(60)),
                  // No valid TCP header follows the ports.
                  in_ipv4(6, joined({big_endian(0x1234, 8), secret(60)})), in_ipv4(89, secret(40)),
                  in_udp(6081, joined({{4, 0, 0x65, 0x58, 0, 0, 1, 0}, secret(16), encode(a.write(0))})),
                  behind_macs(joined({{0x88, 0xcc}, secret(40)}), encode(a.write(0))),
                  joined({encode(a.peer().ack(0)), secret(16)})};
    // Whatever follows the BTH and is no address, key or length.
    for (const auto& [opcode, from] : {std::pair(op::send_only, 0), std::pair(op::send_only_immediate, 0),
                                       std::pair(op::write_only, 16), std::pair(op::write_only_immediate, 16),
                                       std::pair(op::compare_swap, 12), std::pair(op::atomic_acknowledge, 4),
                                       std::pair(op::response_only, 4), std::pair(op::atomic_write, 16)}) {
        for (const std::uint32_t length : {0, 16, 64}) {
            Bytes& frame = frames.emplace_back(encode(a.packet(opcode, frames.size(), length)));
            constexpr std::size_t bth_end = 54;
            std::ranges::copy(secret(frame.size() - bth_end - from), frame.begin() + bth_end + from);
        }
    }
    for (const Draft& message : {a.cm_req({}), a.cm_rep(0), a.cm_rej(28), a.cm_rtu(), a.cm_dreq()}) {
        Bytes& frame = frames.emplace_back(encode(message));
        std::ranges::copy(secret(56), frame.end() - 60);
    }
    for (const Frames& more : {icmp(), icmp_v6(), sflow(), iwarp(), corrupted()})
        frames.insert(frames.end(), more.begin(), more.end());
    return frames;
}

const std::map<std::string, std::function<Frames()>> scenes{
    {"icmp", icmp},   {"icmp-v6", icmp_v6},     {"sflow", sflow},
    {"iwarp", iwarp}, {"corrupted", corrupted}, {"everywhere", everywhere},
};

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 3) return 2;
    PcapFile file(argv[2], 1);
    std::int64_t time = 1'700'000'000'000'000'000;
    for (const Bytes& frame : scenes.at(argv[1])()) file.write(time += 5'000, frame);
    file.close();
} catch (const std::exception& error) {
    std::fprintf(stderr, "private_scene: %s\n", error.what());
    return 1;
}
