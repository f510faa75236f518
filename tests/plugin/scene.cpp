// Writes the small captures that the plugin's tests need and the samples lack: scene NAME OUT
#include <cstdio>
#include <exception>
#include <functional>
#include <map>
#include <string>

#include "tests/support/frames.hpp"
#include "tests/support/pcap_file.hpp"

namespace {

using namespace rdmascope::testing;
using Drafts = std::vector<Draft>;

/// Not a packet: a second passes.
const Draft silence{.source = 0};

Drafts xrc() {
    const Sender a{.transport = op::xrc};
    const Sender b = a.peer();
    return {a.write(1), b.ack(1).msn(1), a.fetch_add(2), b.atomic_ack(2).msn(2),
            a.write(4), b.nak(3).msn(2), a.send(3),      b.rnr_nak(3, 1).msn(2)};
}

Drafts placement() {
    const Sender a;
    return {a.packet(op::flush, 1), a.peer().response(1, 0).msn(1), a.packet(op::atomic_write, 2, 8),
            a.peer().response(2, 0).msn(2)};
}

/// From the ports of DNS, TFTP, NTP and RoCE itself.
Drafts low_source_ports() {
    const Sender a;
    Drafts drafts;
    std::uint32_t psn = 0;
    for (const std::uint16_t port : {53, 69, 123, 4791}) {
        drafts.push_back(a.write(psn).port(port));
        drafts.push_back(a.peer().ack(psn).msn(psn + 1).port(port));
        ++psn;
    }
    return drafts;
}

/// Payloads that trip Wireshark's heuristics: too short to probe, or looking like an RPC-over-RDMA error.
Drafts awkward_sends() {
    const Sender a;
    const Sender datagrams{.qpn = 0x31, .peer_qpn = 0x32, .transport = op::ud};
    Bytes lookalike(64, 0x55);
    lookalike[12] = lookalike[13] = lookalike[14] = 0;
    lookalike[15] = 4;
    return {a.packet(op::send_last, 0, 4), a.send(1, 0),         a.send(2, 1),          a.send(3, 12),
            a.send(4).carrying(lookalike), datagrams.send(0, 0), a.peer().ack(4).msn(5)};
}

/// An ICMP echo over IPoIB, and an SMB Direct negotiation.
Drafts upper_layers() {
    const Sender a;
    const Bytes echo{0x08, 0, 0, 0, 0x45, 0, 0, 28, 0, 0, 0,    0,    64, 1, 0, 0,
                     10,   0, 0, 1, 10,   0, 0, 2,  8, 0, 0xf7, 0xff, 0,  0, 0, 0};
    const Bytes negotiate{0, 1, 0, 1, 0, 0, 255, 0, 0x54, 5, 0, 0, 0, 0x20, 0, 0, 0, 0, 0x10, 0};
    return {a.send(0, 0).carrying(echo), a.send(1, 0).carrying(negotiate), a.peer().ack(1).msn(2)};
}

/// RoCE as the IPoIB payload of a SEND.
Drafts nested() {
    const Sender a;
    const Sender inner{.qpn = 0x51, .peer_qpn = 0x52};
    const Bytes frame = encode(inner.nak(7));
    Bytes payload(frame.begin() + 10, frame.end());
    payload[0] = 0x08;
    payload[1] = payload[2] = payload[3] = 0;
    return {a.send(0, 0).carrying(payload), a.peer().ack(0).msn(1)};
}

/// The READ uses 4 PSNs at an MTU of 1024, and only 1 at 4096. No packet tells which.
Drafts read_of_unknown_mtu() {
    const Sender a;
    return {a.read(0, 4096), a.write(4)};
}

Drafts corrupted() {
    const Sender a;
    return {a.write(0), a.peer().ack(0).msn(1), a.write(1).corrupted()};
}

/// Two connections with requests both ways. On the second, the end that began later has a timeout.
Drafts both_ways() {
    const Sender healthy;
    const Sender a{.qpn = 0x31, .peer_qpn = 0x32};
    const Sender b = a.peer();
    Drafts drafts;
    for (std::uint32_t i = 0; i < 8; ++i) {
        for (const auto& [end, psn] : {std::pair(healthy, 1000 + i), std::pair(healthy.peer(), 2000 + i),
                                       std::pair(a, 3000 + i), std::pair(b, 4000 + i)})
            drafts.insert(drafts.end(), {end.write(psn), end.peer().ack(psn).msn(i + 1)});
    }
    drafts.insert(drafts.end(), {b.write(4008), silence, b.write(4008), a.ack(4008).msn(9)});
    return drafts;
}

const std::map<std::string, std::function<Drafts()>> scenes{
    {"xrc", xrc},
    {"placement", placement},
    {"low-source-ports", low_source_ports},
    {"awkward-sends", awkward_sends},
    {"nested", nested},
    {"upper-layers", upper_layers},
    {"read-of-unknown-mtu", read_of_unknown_mtu},
    {"corrupted", corrupted},
    {"both-ways", both_ways},
};

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 3) return 2;
    PcapFile file(argv[2], 1);
    std::int64_t time = 1'700'000'000'000'000'000;
    for (const Draft& draft : scenes.at(argv[1])()) {
        time += draft.source == silence.source ? 1'000'000'000 : 5'000;
        if (draft.source != silence.source) file.write(time, encode(draft));
    }
    file.close();
} catch (const std::exception& error) {
    std::fprintf(stderr, "scene: %s\n", error.what());
    return 1;
}
