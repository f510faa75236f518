// Stories about ICMP, sFlow and iWARP.
#include <fmt/format.h>

#include "tests/model/stories/story.hpp"

namespace rdmascope::model {
namespace {

using namespace testing;
using Kind = analysis::FindingKind;
using Part = analysis::Blame::Part;

constexpr std::uint32_t router = 99;

struct IcmpCase {
    /// Type and code.
    std::array<std::uint8_t, 2> v4;
    std::array<std::uint8_t, 2> v6;
    Kind kind;
    Part part;
    std::uint32_t blamed;
    const char* phrase;
};

Expected router_complains(Stage& stage, Version version) {
    const IcmpCase chosen = stage.random.one_of<IcmpCase>(
        {{{11, 0}, {3, 0}, Kind::path_error, Part::configuration, 1, "had TTL 3"},
         {{3, 4}, {2, 0}, Kind::mtu_black_hole, Part::configuration, router, "MTU is 1000"},
         {{3, 13}, {1, 1}, Kind::path_error, Part::configuration, router, "a filter"},
         {{3, 1}, {1, 3}, Kind::path_error, Part::path, router, "host unreachable"}});
    const bool is_v4 = stage.fabric == Fabric::ipv4;
    const auto [type, code] = is_v4 ? chosen.v4 : chosen.v6;
    Qp& qp = stage.open();
    qp.hop_limit = 3;
    const Draft request = qp.sender.write(qp.psn, 1024);
    if (version == Version::look_alike) {
        // An error about other traffic, and a redirect, which drops nothing.
        stage.add(icmp_message(router, chosen.v4[0], chosen.v4[1], 1000, in_udp(33434, Bytes(32), 1, 2)));
        stage.add(icmp_message(router, is_v4 ? 5 : 137, 0, 0, stage.frame_of(qp, request)));
        stage.work(qp, 20);
        return {};
    }
    // An old router quotes only eight bytes past the IP header.
    const std::size_t quoted = is_v4 && stage.random.chance(0.3) ? 28 : 96;
    const Bytes error = icmp_message(router, type, code, 1000, stage.frame_of(qp, request), quoted);
    stage.try_in_vain(qp, {request}, [&] { stage.add(error); });
    return {chosen.kind,
            chosen.part,
            {stage.address(chosen.blamed)},
            {stage.address(router) + " dropped", chosen.phrase}};
}

Expected switch_reports_drop(Stage& stage, Version version) {
    constexpr std::uint32_t no_buffer = 259;
    Qp& qp = stage.open();
    const auto port = static_cast<std::uint32_t>(stage.random.between(1, 500));
    const Draft unharmed = qp.sender.write(qp.psn + 3);
    std::vector<Draft> lost;
    for (std::int64_t losses = stage.random.between(1, 4); losses > 0; --losses) {
        stage.work(qp, stage.random.between(10, 400));
        lost.push_back(stage.lose_one(qp));
    }
    stage.wait(stage.random.below(2) * second);
    // The switch has dropped other things, and the loss is elsewhere.
    if (version == Version::look_alike) {
        stage.add(sflow_drop(router, port, no_buffer, in_udp(53, Bytes(100))));
        lost = {unharmed};
    }
    for (const Draft& packet : lost)
        stage.add(sflow_drop(router, port, no_buffer, stage.frame_of(qp, packet)));
    return {Kind::network_loss,
            Part::path,
            {"192.0.2.99"},
            {fmt::format("output port {}: no buffer space", port)},
            true};
}

Expected samples_show_a_nak(Stage& stage, Version version) {
    Qp& qp = stage.open();
    for (int i = 0; i < 30; ++i) {
        qp.psn += stage.random.between(1, 8000);
        stage.add(sflow_sample(
            router, 4096, stage.frame_of(qp, i % 4 == 0 ? qp.peer().ack(qp.psn) : qp.sender.write(qp.psn))));
    }
    if (version == Version::faulty)
        stage.add(sflow_sample(router, 4096, stage.frame_of(qp, qp.peer().nak(qp.psn))));
    return {.kind = Kind::network_loss, .phrases = {" sequence NAK", "1 packet in 4,096"}, .connections = 2};
}

Expected iwarp_ends_badly(Stage& stage, Version version) {
    TcpSender client, server = client.peer();
    const bool is_rejected = version == Version::faulty && stage.random.chance(0.3);
    // The capture may begin later.
    if (is_rejected || stage.random.chance(0.5)) {
        stage.add(client.segment(mpa_frame(false)));
        stage.add(server.segment(mpa_frame(true, is_rejected)));
    }
    if (is_rejected)
        return {.kind = Kind::connect_failure,
                .hosts = {"192.0.2.2"},
                .phrases = {"reject bit"},
                .connections = 1};
    for (std::int64_t left = stage.random.between(3, 20); left > 0; --left)
        stage.add(client.segment(iwarp_send(stage.random.between(0, 1000))));
    const Bytes terminate = iwarp_terminate(1, 2, 2),
                before = stage.random.chance(0.5) ? Bytes(stage.random.between(1, 90), 0xaa) : Bytes();
    if (version == Version::faulty) stage.add(server.segment(joined({before, terminate})));
    // Other TCP, which is not iWARP whatever it holds.
    TcpSender other{.port = 22};
    stage.add(other.segment(joined({Bytes(3, 0x41), terminate})));
    return {.kind = Kind::remote_error,
            .hosts = {"192.0.2.2"},
            .phrases = {"no receive buffer was posted", "was a SEND"},
            .connections = 1};
}

}  // namespace

std::span<const Story> other_traffic_stories() {
    static constexpr std::array all{
        Story{"router_complains", "by ICMP", router_complains},
        Story{"switch_reports_drop", "PSNs that were lost here", switch_reports_drop},
        Story{"samples_show_nak", "The sFlow samples have", samples_show_a_nak},
        Story{"iwarp_ends_badly", "iWARP connection", iwarp_ends_badly},
    };
    return all;
}

}  // namespace rdmascope::model
