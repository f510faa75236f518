// The parser against frames from the independent builder. Whole captures in each link layer are tried end to
// end in tests/cli and tests/plugin.
#include "dissector/wire/parser.hpp"

#include "dissector/wire/cm.hpp"
#include "dissector/wire/ipoib.hpp"

#include "tests/support/other_frames.hpp"
#include "tests/support/put.hpp"
#include "tests/wire/parsed.hpp"

namespace {

using namespace rdmascope::testing;
namespace wire = rdmascope::wire;
using wire::Content;
using wire::LinkType;

constexpr std::array fabrics{Fabric::ipv4, Fabric::ipv6, Fabric::roce_v1, Fabric::infiniband,
                             Fabric::infiniband_grh};
constexpr Sender a;

Bytes without(const Bytes& frame, std::ptrdiff_t length) { return {frame.begin() + length, frame.end()}; }

std::vector<std::uint8_t> defined_opcodes() {
    std::vector<std::uint8_t> all{op::ud + op::send_only, op::ud + op::send_only_immediate, op::flush,
                                  op::atomic_write};
    for (std::uint8_t code = 0; code <= op::send_only_invalidate; ++code) {
        if (code == 0x15) continue;
        all.insert(all.end(), {code, static_cast<std::uint8_t>(op::xrc + code)});
        if (code <= op::write_only_immediate) all.push_back(op::uc + code);
    }
    return all;
}

TEST_CASE("every opcode gives its headers and payload length on every fabric") {
    for (const Fabric fabric : fabrics) {
        for (const std::uint8_t opcode : defined_opcodes()) {
            CAPTURE(fabric, static_cast<int>(opcode));
            const Draft draft = Sender{.fabric = fabric}.packet(opcode, 0xfedcba, 61).msn(77);
            const Parsed packet(draft);
            REQUIRE(packet.content == Content::transport);
            CHECK(packet.opcode == opcode);
            CHECK(packet.psn == 0xfedcba);
            CHECK(packet.destination_qp == 0x22);
            CHECK(packet.ack_request == draft.ack_request);
            CHECK(packet.headers_end() == headers_length(draft));
            CHECK(packet.payload_length == draft.payload_length);
            CHECK(packet.icrc == wire::Icrc::good);
            CHECK((packet.info.aeth_at == 0 || packet.aeth.msn == 77));
            CHECK((packet.info.reth_at == 0 || packet.remote.length == 61));
            CHECK(((packet.info.reth_at | packet.info.atomic_eth_at) == 0 ||
                   packet.remote.virtual_address == draft.virtual_address));
        }
    }
}

TEST_CASE("requests, responses and opcodes that are never judged are told apart") {
    for (const std::uint8_t opcode : defined_opcodes()) {
        CAPTURE(static_cast<int>(opcode));
        const bool is_response =
            (opcode & 0x1f) >= op::response_first && (opcode & 0x1f) <= op::atomic_acknowledge;
        CHECK(wire::opcodes[opcode].is_response() == is_response);
        CHECK(wire::opcodes[opcode].is_request() == !is_response);
    }
    for (const int opcode : {0x15, 0x1f, 0x2c, 0x31, 0x60, 0xc0, 0xff})
        CHECK(wire::opcodes[opcode].operation == wire::Operation::other);
}

TEST_CASE("addresses are IP addresses, GIDs where there is a GRH, and else LIDs") {
    const std::array expected{"192.0.2.1", "2001:db8::1", "2001:db8::1", "lid:1", "2001:db8::1"};
    for (std::size_t i = 0; i < fabrics.size(); ++i) {
        CHECK(to_string(Parsed(Sender{.fabric = fabrics[i]}.send(0)).source) == expected[i]);
        CHECK(to_string(Parsed(Sender{.fabric = fabrics[i]}.peer().ack(0)).destination) == expected[i]);
    }
}

TEST_CASE("a frame cut anywhere keeps its true length, and claims nothing that was cut off") {
    for (const Fabric fabric : fabrics) {
        const Draft draft = Sender{.fabric = fabric}.write(5, 100);
        const Bytes whole = encode(draft);
        const std::size_t headers = headers_length(draft);
        for (std::size_t length = 0; length < headers + 100 + 4; ++length) {
            CAPTURE(fabric, length);
            const Parsed packet(first(whole, length), Parsed::link_of(fabric));
            REQUIRE((packet.content == Content::transport) == (length >= headers - 16));
            if (length == headers - 17) CHECK(packet.content == Content::cut_short);
            if (packet.content != Content::transport) continue;
            CHECK(packet.payload_length == 100);
            CHECK(packet.has_extension == (length >= headers));
            CHECK(packet.icrc == wire::Icrc::unchecked);
        }
    }
}

TEST_CASE("the ICRC notices a change to any bit that the builder's CRC covers, and to no other") {
    for (const Fabric fabric : fabrics) {
        const Bytes whole = encode(Sender{.fabric = fabric}.send(5, 8));
        const std::size_t network = link_type(fabric) == 1 ? 14 : 0;
        const std::size_t covered = whole.size() - network - (network == 0 ? 6 : 4);
        for (std::size_t bit = 0; bit < 8 * covered; ++bit) {
            Bytes frame = whole;
            frame[network + bit / 8] ^= 1 << bit % 8;
            const Parsed packet(frame, Parsed::link_of(fabric));
            // A changed length or type makes it another packet.
            if (packet.content != Content::transport || packet.bth_offset != network + covered - 20 ||
                packet.payload_length != 8)
                continue;
            CAPTURE(fabric, bit);
            const bool unchanged =
                icrc(fabric, &frame[network], covered) == icrc(fabric, &whole[network], covered);
            CHECK(packet.icrc == (unchanged ? wire::Icrc::good : wire::Icrc::bad));
        }
    }
}

TEST_CASE("the ICRC covers every byte of a payload of any length") {
    for (const Fabric fabric : fabrics) {
        for (std::uint32_t length = 0; length <= 240; length += 4) {
            CAPTURE(length);
            Bytes frame = encode(Sender{.fabric = fabric}.send(5, length));
            const Parsed whole(frame, Parsed::link_of(fabric));
            REQUIRE(whole.icrc == wire::Icrc::good);
            for (std::size_t at = whole.headers_end(); at < whole.headers_end() + length + 4; ++at) {
                frame[at] ^= 1 << at % 8;
                REQUIRE(Parsed(frame, Parsed::link_of(fabric)).icrc == wire::Icrc::bad);
                frame[at] ^= 1 << at % 8;
            }
        }
    }
}

TEST_CASE("padding and an FCS are not payload") {
    const Parsed packet(joined({encode(a.send(1, 3)), Bytes(10, 0xaa)}));
    CHECK(packet.payload_length == 3);
    CHECK(packet.icrc == wire::Icrc::good);
}

TEST_CASE("a length field with no room for the opcode's headers is marked") {
    Bytes frame = encode(a.send(1, 4));
    frame[42] = op::write_only;
    const Parsed packet(frame);
    CHECK(packet.too_short);
    CHECK(packet.payload_length == 0);
}

TEST_CASE("only the destination port makes a datagram RoCE") {
    CHECK(Parsed(a.send(1).port(4789)).content == Content::transport);
    Bytes frame = encode(a.send(1).port(4791));
    put(&frame[36], 5000, 2);
    CHECK(Parsed(frame).content == Content::other);
    wire::Parser parser;
    parser.add_port(5000);
    CHECK(Parsed(frame, LinkType::ethernet, parser).content == Content::transport);
}

TEST_CASE("a later IP fragment has no headers to read") {
    Bytes frame = encode(a.send(1));
    put(&frame[20], 185, 2);
    CHECK(Parsed(frame).content == Content::other);
}

TEST_CASE("the inner packet is found in each link layer and tunnel") {
    const Bytes frame = encode(a.write(9).ip_id(0x1234));
    const Bytes ip = without(frame, 14);
    const std::vector<std::pair<LinkType, Bytes>> forms{
        {LinkType::ethernet,
         joined({first(frame, 12), {0x88, 0xa8, 0, 1, 0x81, 0, 0, 2}, without(frame, 12)})},
        {LinkType::ethernet, joined({first(frame, 12), {0x88, 0x47, 0, 1, 0, 64, 0, 2, 1, 64}, ip})},
        {LinkType::raw_ip, ip},
        {LinkType::linux_sll, joined({Bytes(14), {0x08, 0x00}, ip})},
        {LinkType::linux_sll2, joined({{0x08, 0x00}, Bytes(18), ip})},
        {LinkType::ethernet, in_ipv4(4, ip)},
        // GRE with checksum, key and sequence number; ERSPAN I, II, III, and III with a platform header.
        {LinkType::ethernet, in_ipv4(47, joined({{0xb0, 0, 0x08, 0x00}, Bytes(12), ip}))},
        {LinkType::ethernet, in_ipv4(47, joined({{0x00, 0, 0x88, 0xbe}, frame}))},
        {LinkType::ethernet, in_ipv4(47, joined({{0x10, 0, 0x88, 0xbe}, Bytes(4), {0x10}, Bytes(7), frame}))},
        {LinkType::ethernet,
         in_ipv4(47, joined({{0x10, 0, 0x22, 0xeb}, Bytes(4), {0x20}, Bytes(11), frame}))},
        {LinkType::ethernet,
         in_ipv4(47, joined({{0x10, 0, 0x22, 0xeb}, Bytes(4), {0x20}, Bytes(10), {1}, Bytes(8), frame}))},
        // VXLAN, and Geneve with an option.
        {LinkType::ethernet,
         in_ipv4(17, joined({{0xc0, 0, 0x12, 0xb5, 0, 154, 0, 0, 0x08}, Bytes(7), frame}))},
        {LinkType::ethernet,
         in_ipv4(17, joined({{0xc0, 0, 0x17, 0xc1, 0, 158, 0, 0, 1, 0, 0x65, 0x58}, Bytes(8), frame}))},
        // ERF with Ethernet, after an extension header.
        {LinkType::erf, joined({Bytes(8), {0x82}, Bytes(7), Bytes(8), Bytes(2), frame})},
    };
    for (std::size_t i = 0; i < forms.size(); ++i) {
        CAPTURE(i);
        const Parsed packet(forms[i].second, forms[i].first);
        REQUIRE(packet.content == Content::transport);
        CHECK(to_string(packet.source) == "192.0.2.1");
        CHECK(packet.ip_id == 0x1234);
        CHECK(packet.psn == 9);
        CHECK(packet.icrc == wire::Icrc::good);
    }
}

TEST_CASE("tunnels are followed to the stated depth and no further") {
    Bytes frame = encode(a.write(9));
    for (int depth = 1; depth <= wire::max_tunnel_depth + 1; ++depth) {
        frame = in_ipv4(47, joined({{0, 0, 0x65, 0x58}, frame}));
        CHECK(Parsed(frame).content ==
              (depth <= wire::max_tunnel_depth ? Content::transport : Content::too_deep));
    }
}

TEST_CASE("the AETH syndrome tells ACKs from the NAKs") {
    CHECK(Parsed(a.ack(1)).aeth.type() == wire::AckType::ack);
    CHECK(Parsed(a.nak(1)).aeth.is_sequence_nak());
    CHECK_FALSE(Parsed(a.nak(1, 2)).aeth.is_sequence_nak());
    CHECK_FALSE(Parsed(a.rnr_nak(1, 0)).aeth.is_sequence_nak());
    // The specification's table, in units of 10 us.
    constexpr std::array<std::int64_t, 32> waits{
        65536, 1,   2,   3,   4,    6,    8,    12,   16,   24,   32,   48,    64,    96,    128,   192,
        256,   384, 512, 768, 1024, 1536, 2048, 3072, 4096, 6144, 8192, 12288, 16384, 24576, 32768, 49152};
    for (std::size_t code = 0; code < waits.size(); ++code)
        CHECK(wire::rnr_delay(Parsed(a.rnr_nak(1, code)).aeth.code()) == waits[code] * 10'000);
}

TEST_CASE("a CNP belongs to its QP and to no sequence") {
    const Parsed packet(a.cnp());
    CHECK(packet.info.operation == wire::Operation::cnp);
    CHECK(packet.destination_qp == 0x22);
    CHECK(packet.icrc == wire::Icrc::good);
}

TEST_CASE("ECN is read from IP headers only") {
    CHECK(Parsed(a.send(1).congested()).congestion_experienced());
    CHECK(Parsed(Sender{.fabric = Fabric::ipv6}.send(1).congested()).congestion_experienced());
    CHECK_FALSE(Parsed(a.send(1)).congestion_experienced());
    CHECK_FALSE(
        Parsed(Sender{.fabric = Fabric::infiniband_grh}.send(1).congested()).congestion_experienced());
}

TEST_CASE("pause frames give their sender, priorities and times") {
    const Parsed pfc(pfc_frame(7, 3, 500));
    REQUIRE(pfc.content == Content::pause);
    CHECK(pfc.pause.source[5] == 7);
    CHECK(pfc.pause.priorities == 1 << 3);
    CHECK(pfc.pause.quanta[3] == 500);
    const Parsed plain(pause_frame(7, 9));
    CHECK_FALSE(plain.pause.per_priority);
    CHECK(plain.pause.quanta[7] == 9);
}

wire::CmMessage cm_of(const Parsed& packet) { return wire::parse_cm(packet).value_or(wire::CmMessage{}); }

TEST_CASE("CM messages give the QP numbers and the connection's parameters") {
    const auto req =
        cm_of(a.cm_req({.starting_psn = 0xabcdef, .mtu = 4096, .ack_timeout = 19, .retry_count = 5}));
    CHECK(req.type == wire::CmType::req);
    CHECK(req.qpn == 0x11U);
    CHECK(req.starting_psn == 0xabcdefU);
    CHECK(req.path_mtu == 4096U);
    CHECK(req.ack_timeout == 19);
    CHECK(req.retry_count == 5);
    const auto rep = cm_of(a.peer().cm_rep(0));
    CHECK(rep.remote_id == req.local_id);
    CHECK(rep.qpn == 0x22U);
    CHECK(rep.starting_psn == 0U);
    CHECK(cm_of(a.peer().cm_rej(28)).reject_reason == 28);
    CHECK(cm_of(a.cm_dreq()).type == wire::CmType::dreq);
}

TEST_CASE("a CM message gives only what the snap length kept, and data is no CM message") {
    const auto cut = cm_of(first(encode(a.cm_req({})), 128));
    CHECK(cut.qpn == 0x11U);
    CHECK_FALSE(cut.starting_psn);
    CHECK_FALSE(wire::parse_cm(Parsed(a.cm_req({}).with(&Draft::destination_qp, 0x22))));
}

TEST_CASE("IPoIB gives the inner addresses, and other payload does not") {
    Bytes ip = without(in_ipv4(6, Bytes(20)), 14);
    put_ipv4_checksum(ip.data());
    const auto inner = wire::parse_ipoib(Parsed(a.send(1, 0).carrying(joined({{0x08, 0, 0, 0}, ip}))))
                           .value_or(wire::InnerAddresses{});
    CHECK(to_string(inner.source) == "192.0.2.8");
    CHECK(to_string(inner.destination) == "192.0.2.9");
    CHECK_FALSE(wire::parse_ipoib(Parsed(a.send(1).carrying({0x08, 0, 0, 0}))));
}

}  // namespace
