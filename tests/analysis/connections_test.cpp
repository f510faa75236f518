// Pairing, QP reuse and selection.
#include "tests/analysis/scene.hpp"

using namespace rdmascope::testing;
using rdmascope::analysis::Connection;
using rdmascope::analysis::Pairing;

namespace {

constexpr Sender c{.qpn = 0x13, .peer_qpn = 0x24};

std::string pairs(const Report& report) {
    std::string text;
    const auto qp = [](const auto& end) { return end.qpn ? std::to_string(*end.qpn) : "?"; };
    for (const Connection& connection : report.connections)
        text += qp(connection.a) + "-" + qp(connection.b) + " ";
    return text;
}

}  // namespace

TEST_CASE("CM gives both QP numbers, the MTU and the PSN that the other side starts with") {
    Scene scene;
    scene.play(
        {a.cm_req({.starting_psn = 500, .mtu = 2048}), b.cm_rep(70), a.write(71), a.cm_rtu(), b.write(500)});
    CHECK(scene.flags() == "3:psn_gap");
    const Report report = scene.engine.report();
    CHECK(pairs(report) == "17-34 ");
    CHECK(report.connections.at(0).pairing == Pairing::cm);
    CHECK(report.connections.at(0).path_mtu == 2048);
}

TEST_CASE("flows with the same PSNs and port stay unpaired until a response fits only one") {
    Scene scene;
    scene.play({a.write(0), c.write(0), c.peer().ack(0)});
    CHECK(pairs(scene.engine.report()) == "?-34 ?-36 19-? ");
    scene.play({c.write(1), c.peer().ack(1), b.ack(0)});
    CHECK(pairs(scene.engine.report()) == "17-34 19-36 ");
    CHECK(scene.flags().empty());
}

TEST_CASE("an equal source port breaks the tie") {
    Sender other = c;
    other.port = 50000;
    Scene scene;
    scene.play({a.write(0), other.write(0), other.peer().ack(0)});
    CHECK(pairs(scene.engine.report()) == "?-34 19-36 ");
}

TEST_CASE("reused QP numbers start a new connection, once") {
    Scene scene;
    scene.settle(100).wait(1000);
    SECTION("by a PSN far away") {
        CHECK(scene.play({a.write(0x700000), b.ack(0x700000).msn(1)}).flags() == "1:restart");
    }
    SECTION("by CM") {
        scene.play({a.cm_req({.starting_psn = 5}), b.cm_rep(90), a.write(90), b.ack(90).msn(1)});
        CHECK(scene.flags() == "1:restart");
    }
    SECTION("by an MSN that falls back, and the findings drop what came before") {
        scene.play({a.write(90), b.ack(90).msn(1)});
        CHECK(scene.result(2).flags.has(Flag::restart));
    }
    CHECK(pairs(scene.engine.report()) == "17-34 17-34 ");
    CHECK(scene.verdict().empty());
}

TEST_CASE("a selection narrows connections, totals and findings") {
    const Sender far{.host = 3, .qpn = 0x13, .peer_qpn = 0x24};
    Scene scene;
    scene.settle(100).settle(5000, far).play({a.write(100), nak(100, 2)});
    const Report by_qp = scene.engine.report({}, {.qpns = {0x11}});
    CHECK(pairs(by_qp) == "17-34 ");
    CHECK(by_qp.findings.size() == 1);
    const Report by_host = scene.engine.report({}, {.hosts = {{rdmascope::wire::Address::ipv4(0xc0000203)}}});
    CHECK(pairs(by_host) == "19-36 ");
    CHECK(by_host.findings.empty());
    CHECK(by_host.totals[Flag::nak_fatal] == 0);
}

TEST_CASE("connections are listed worst first") {
    Scene scene;
    const auto sender = [](std::uint32_t n) {
        return Sender{.host = 10 + n, .qpn = n + 2, .peer_qpn = n + 100};
    };
    for (std::uint32_t n = 0; n < 5; ++n) scene.settle(100, sender(n));
    scene.play({sender(3).write(100), nak(100, 2, sender(3).peer())});
    for (const std::uint32_t n : {1, 4})
        scene.play({sender(n).write(100)})
            .wait(500 * n)
            .play({sender(n).write(100), ack(100, sender(n).peer())});
    CHECK(pairs(scene.engine.report()) == "5-103 6-104 3-101 2-100 4-102 ");
}

TEST_CASE("short connections that reuse QP numbers without CM give no timeout") {
    const bool from_psn_0 = GENERATE(false, true);
    const std::uint32_t messages = GENERATE(1U, 3U);
    Scene scene;
    for (std::uint32_t n = 0; n < 20; ++n, scene.wait(5000)) {
        // Some begin just behind the connection before, as a retry would, and some far away.
        const std::uint32_t first = from_psn_0 ? 0 : 0x400000 * (n / 4) + 1000 - 50 * n;
        for (std::uint32_t i = 0; i < messages; ++i)
            scene.play({a.send(first + i), b.ack(first + i).msn(i + 1)});
    }
    CAPTURE(from_psn_0, messages);
    const Report report = scene.engine.report();
    CHECK(outcome(report) == "healthy");
    if (from_psn_0 && messages == 1) {
        // A lost ACK would look just the same.
        CHECK(scene.verdict() == "timeout/info/possible");
    } else {
        CHECK(scene.verdict().empty());
        CHECK(report.connections.size() == 20);
    }
}
