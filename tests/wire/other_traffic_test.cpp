// What switches, routers and iWARP adapters send: mirror stamps, ICMP errors, sFlow and MPA.
#include "dissector/wire/icmp.hpp"
#include "dissector/wire/iwarp.hpp"
#include "dissector/wire/sflow.hpp"
#include "dissector/wire/switch_clock.hpp"
#include "tests/support/other_frames.hpp"
#include "tests/wire/parsed.hpp"

namespace {

using namespace rdmascope::testing;
namespace wire = rdmascope::wire;

constexpr std::int64_t second = 1'000'000'000, start = 1'700'000'000 * second;
const Bytes request = encode(Sender{}.write(77));

std::vector<wire::SflowPacket> sflow_packets(const Parsed& datagram) {
    std::vector<wire::SflowPacket> all;
    wire::for_each_sflow_packet(datagram.other.body,
                                [&](const wire::SflowPacket& one) { all.push_back(one); });
    return all;
}

TEST_CASE("a switch's stamps give the time since the first frame, also where they wrap") {
    using Stamper = Bytes (*)(std::int64_t);
    const Stamper stamped = GENERATE(
        as<Stamper>{}, [](std::int64_t time) { return with_arista_stamp(request, time); },
        [](std::int64_t time) { return with_arista_stamp(request, time, false); },
        [](std::int64_t time) { return in_erspan_3(request, time / 100, 1); },
        [](std::int64_t time) { return in_erspan_3(request, time % second, 2); });
    wire::SwitchClock clock;
    // The switch has been up for a day. The frames wait for up to 3 ms on their way to the capture.
    constexpr std::int64_t uptime = 86'400 * second + 500;
    std::int64_t delay = 0;
    for (const std::int64_t since : {0L, 200L, second, 500 * second + 100, 70'000 * second}) {
        const Parsed packet(stamped(uptime + since));
        REQUIRE(packet.psn == 77);
        CHECK(clock.time_of(packet.stamp, start + since + delay) == start + since);
        delay += 700'000;
    }
    CHECK(clock.is_in_use());
}

TEST_CASE("a stamp that never moves is not used") {
    wire::SwitchClock clock;
    const Parsed packet(with_arista_stamp(request, 5));
    for (const std::int64_t time : {start, start + 1000, start + second})
        CHECK(clock.time_of(packet.stamp, time) == time);
    CHECK_FALSE(clock.is_in_use());
}

TEST_CASE("ICMP errors give their quote and the MTU, and other messages give nothing") {
    const bool is_v6 = GENERATE(false, true);
    const Bytes about = encode(Sender{.fabric = is_v6 ? Fabric::ipv6 : Fabric::ipv4}.write(77));
    const Parsed too_big(icmp_message(9, is_v6 ? 2 : 3, is_v6 ? 0 : 4, 1400, about));
    const auto error = wire::parse_icmp_error(too_big.other).value_or(wire::IcmpError{});
    CHECK(error.mtu == 1400U);
    CHECK(Parsed(Bytes(error.quote.begin(), error.quote.end()), wire::LinkType::raw_ip).psn == 77);
    CHECK(wire::parse_icmp_error(Parsed(icmp_message(9, is_v6 ? 3 : 11, 0, 0, about)).other));
    // An echo request and a redirect.
    for (const int type : {is_v6 ? 128 : 8, is_v6 ? 137 : 5})
        CHECK_FALSE(wire::parse_icmp_error(Parsed(icmp_message(9, type, 0, 0, about)).other));
}

TEST_CASE("sFlow gives samples and drops, and a cut datagram gives no more than it holds") {
    const Parsed sample(sflow_sample(9, 4096, request)), drop(sflow_drop(9, 17, 259, request));
    REQUIRE(wire::is_sflow(sample.other));
    const wire::SflowPacket sampled = sflow_packets(sample).at(0), dropped = sflow_packets(drop).at(0);
    CHECK(to_string(sampled.agent) == "192.0.2.9");
    CHECK(sampled.sampling_rate == 4096);
    CHECK_FALSE(sampled.drop_reason);
    CHECK(Parsed(Bytes(sampled.header.begin(), sampled.header.end())).psn == 77);
    CHECK(dropped.output_port == 17);
    CHECK(dropped.drop_reason);
    CHECK_FALSE(wire::is_sflow(Parsed(in_udp(6343, Bytes(100, 5))).other));

    for (std::size_t length = 42; length < drop.bytes.size(); ++length) {
        const Parsed cut(first(drop.bytes, length));
        for (const wire::SflowPacket& one : sflow_packets(cut))
            CHECK(one.header.data() + one.header.size() <= cut.bytes.data() + length);
    }
}

TEST_CASE("iWARP is told from other TCP by its content") {
    TcpSender sender;
    const auto test = [&](const Bytes& payload, const auto& function) {
        const Parsed packet(sender.segment(payload));
        return function(wire::parse_tcp(packet.other).value_or(wire::TcpSegment{}));
    };
    CHECK_FALSE(test(mpa_frame(false), wire::parse_mpa_frame).value_or(wire::MpaFrame{true}).is_reply);
    CHECK(test(mpa_frame(true, true), wire::parse_mpa_frame).value_or(wire::MpaFrame{}).rejects);
    CHECK(test(joined({iwarp_send(100), iwarp_send(7)}), wire::is_whole_ddp));
    CHECK(test(joined({iwarp_send(100), iwarp_terminate(1, 2, 2)}), wire::find_terminate) ==
          wire::Terminate{1, 2, 2});
    CHECK_FALSE(test(iwarp_send(100), wire::find_terminate));
    for (const Bytes& other : {Bytes(120, 0), Bytes(120, 'A'), joined({iwarp_send(100), Bytes(3)})}) {
        CHECK_FALSE(test(other, wire::parse_mpa_frame));
        CHECK_FALSE(test(other, wire::is_whole_ddp));
    }
}

}  // namespace
