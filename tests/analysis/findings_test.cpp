// Each kind of finding, the side that it blames, and its look-alikes that must stay silent.
#include "tests/analysis/scene.hpp"

using namespace rdmascope::testing;
using rdmascope::analysis::Interval;
using rdmascope::analysis::Obstacle;

namespace {

/// "path 192.0.2.1", for the verdict's first entry.
std::string blame(const Scene& scene) {
    const rdmascope::analysis::Blame blames = scene.engine.report().verdict.at(0).blames;
    std::string text(name(blames.part));
    for (const rdmascope::wire::Address& host : blames.hosts) text += " " + to_string(host);
    return text;
}

}  // namespace

TEST_CASE("loss and silence") {
    Scene scene(GENERATE(fast_round_trip, slow_round_trip));
    scene.settle(100);
    SECTION("an unacknowledged tail is just the end of the file") {
        CHECK(scene.play({a.write(100), a.write(101)}).verdict().empty());
    }
    SECTION("loss on the receiver's side") {
        scene.play({a.write(100), a.write(101), nak(100), a.write(100), a.write(101), ack(101)});
        CHECK(scene.verdict() == "network_loss/warning/likely");
        CHECK(scene.says("Suspect: the path between the capture point and 192.0.2.2"));
        CHECK(scene.says("On 192.0.2.2, run: rdma -p statistic show | grep -E 'link |out_of_sequence'"));
        CHECK(scene.engine.report().findings.at(0).filter() == "frame.number in {21, 23}");
    }
    SECTION("a lost READ response draws no NAK, and only the requester counts it") {
        const auto response = [](std::uint8_t opcode, std::uint32_t psn) {
            return a.peer().packet(opcode, psn, a.mtu).msn(11);
        };
        scene.play({a.read(100, 3 * a.mtu), response(op::response_first, 100),
                    response(op::response_last, 102), a.read(100, 3 * a.mtu)});
        CHECK(scene.verdict() == "network_loss/warning/likely");
        CHECK(scene.says("1. On 192.0.2.1, run: rdma link"));
        CHECK(scene.says("On 192.0.2.1, run: rdma -p statistic show | grep -E 'link |implied_nak_seq_err"));
    }
    SECTION("an ACK that passed here and was lost blames the sender's side") {
        scene.play({a.write(100), ack(100)}).wait(1000).play({a.write(100), ack(100)});
        CHECK(scene.verdict() == "timeout/warning/proven");
        CHECK(scene.says("Suspect: the path between the capture point and 192.0.2.1"));
    }
    SECTION("a full send queue shows as a plateau") {
        std::vector<Draft> queue;
        for (std::uint32_t psn = 100; psn < 164; ++psn) queue.push_back(a.send(psn));
        scene.play(queue).retry(2, queue);
        CHECK(scene.play({ack(163)}).verdict() == "timeout/warning/proven");
        CHECK(scene.says("64 messages waited for an answer. The sender never had more"));
    }
    SECTION("retries unanswered to the end") {
        scene.play({a.write(100)}).retry(3, {a.write(100)});
        CHECK(scene.verdict() == "no_response/error/proven");
        CHECK(scene.says("sent PSN 100 again, 3 times"));
    }
    SECTION("damage explains the loss that follows") {
        scene.play({a.write(100).corrupted(), a.write(101), nak(100), a.write(100), a.write(101), ack(101)});
        CHECK(scene.verdict() == "corruption/warning/proven >network_loss/warning/proven");
    }
    SECTION("the capture's own loss is not the network's") {
        // So near the start, the packets may only stand out of order in the capture.
        CHECK(scene.play({a.write(105), ack(105)}).verdict() == "capture_loss/info/likely");
        CHECK(scene.says("at least 5 packets"));
        for (std::uint32_t psn = 106; psn < 120; ++psn) scene.play({a.write(psn), ack(psn)});
        CHECK(scene.play({a.write(125), ack(125)}).verdict() == "capture_loss/info/proven");
    }
    SECTION("reordering without a NAK is harmless") {
        CHECK(scene.play({a.write(101), a.write(100), ack(101)}).verdict() == "reordering/info/likely");
    }
}

TEST_CASE("an MTU black hole is possible after one NAK, and likely once retries fail alike") {
    const Sender large{.mtu = 4096};
    const std::vector<Draft> message{large.write(100, 4096), large.send(101)};
    Scene scene;
    SECTION("where nothing so large has arrived") {
        scene.settle(100).play(message).play({nak(100)});
        CHECK(scene.verdict() == "mtu_black_hole/warning/possible >network_loss/warning/likely");
        scene.play(message).retry(2, message);
        CHECK(scene.verdict() ==
              "mtu_black_hole/error/likely >no_response/error/proven >network_loss/warning/likely");
    }
    SECTION("but not where one has, on any connection of the path") {
        const Sender other{.qpn = 0x13, .peer_qpn = 0x24, .mtu = 4096, .port = 50000};
        scene.play({other.write(9000, 4096), other.peer().ack(9000)})
            .settle(100)
            .play(message)
            .play({nak(100)});
        CHECK(scene.verdict() == "network_loss/warning/likely");
    }
}

TEST_CASE("a sender without answers is stuck only if it does not advance") {
    Scene scene;
    SECTION("advancing") {
        for (std::uint32_t psn = 0; psn < 50; ++psn) scene.play({a.write(psn)});
        CHECK(scene.verdict() == "one_sided_capture/info/likely");
    }
    SECTION("retrying") {
        scene.play({a.write(0), a.write(1)}).retry(3, {a.write(0), a.write(1)});
        CHECK(scene.verdict() == "no_response/error/likely");
        CHECK(scene.says("no answer on this connection at all"));
    }
}

TEST_CASE("a CNP rate is over the time in which they came") {
    Scene scene;
    scene.settle(100).wait(5000);
    for (std::uint32_t psn = 100; psn < 150; ++psn)
        scene.play({a.write(psn), b.ack(psn).msn(psn - 89), b.cnp()});
    const auto with_long_tail = [&] {
        const std::string before = scene.engine.report().findings.at(0).summary();
        scene.wait(5000).play({a.write(150), b.ack(150).msn(61)});
        return std::pair(before, scene.engine.report().findings.at(0).summary());
    }();
    CHECK(scene.says("50 CNPs"));
    CHECK(scene.says("on average one every"));
    CHECK(with_long_tail.first == with_long_tail.second);
}

TEST_CASE("faults of the hosts") {
    Scene scene;
    scene.settle(100);
    SECTION("receives posted late") {
        scene.play({a.send(100), b.rnr_nak(100, 0).msn(10)}).wait(327'680).play({a.send(100), ack(100)});
        CHECK(scene.verdict() == "receiver_not_ready/warning/proven");
        CHECK(scene.says("wait 655 ms"));
        CHECK(scene.engine.report().findings.at(0).time_lost > 655'360'000);
    }
    SECTION("an access error names the key and address from the message's first packet") {
        CHECK(scene.play(a.write_message(100, 3000)).play({nak(102, 2)}).verdict() ==
              "remote_error/error/proven");
        CHECK(scene.says("3,000 bytes at address 0x7f0000000000, with R_Key 0x1234"));
    }
    SECTION("a violation explains the refusal") {
        scene.play({a.write_part(100, 4096, 0), a.write(101), nak(101, 1)});
        CHECK(scene.verdict() == "protocol_violation/warning/proven >remote_error/error/proven");
    }
    SECTION("a rejected connection") {
        const Sender late{.qpn = 0x50, .peer_qpn = 0x51};
        CHECK(scene.play({late.cm_req({}), late.peer().cm_rej(8)}).verdict() ==
              "connect_failure/error/proven");
        CHECK(scene.says("A server must listen on 192.0.2.2 port 20049"));
    }
    SECTION("a connection request that nobody answers") {
        scene.retry(3, {Sender{.qpn = 0x50, .peer_host = 9}.cm_req({})});
        CHECK(scene.verdict() == "connect_failure/error/likely");
    }
}

TEST_CASE("a silent sender has stalled only if its host's other connections go on") {
    const Sender other{.qpn = 0x13, .peer_qpn = 0x24, .port = 50000};
    const bool others_go_on = GENERATE(true, false);
    const Bytes ipoib{0x08, 0, 0,    0,    0x45, 0, 0, 60, 0,  0, 0x40, 0,
                      64,   6, 0x26, 0xba, 10,   0, 0, 1,  10, 0, 0,    2};
    Scene scene(slow_round_trip);
    std::uint32_t psn = 0, other_psn = 70'000;
    for (int tick = 0; tick < 300; ++tick, scene.wait(10)) {
        const bool silent = tick >= 100 && tick < 250;
        if (!silent) scene.play({a.send(psn).carrying(ipoib).payload(64), b.ack(psn)}), ++psn;
        if (!silent || others_go_on)
            scene.play({other.send(other_psn), other.peer().ack(other_psn)}), ++other_psn;
    }
    CHECK(scene.verdict() == (others_go_on ? "sender_stall/warning/likely" : ""));
    if (others_go_on) CHECK(scene.says("192.0.2.1 QP 0x11 (IPoIB 10.0.0.1) stopped sending"));
}

TEST_CASE("congestion signals are an alarm only where they never let up") {
    const std::uint32_t every = GENERATE(1U, 20U);
    Scene scene;
    for (std::uint32_t psn = 0; psn < 100; ++psn)
        scene.play({psn % every == 0 ? a.write(psn).congested() : a.write(psn), b.ack(psn)});
    CHECK(scene.verdict() == (every == 1 ? "congestion/warning/proven" : "congestion/info/proven"));
}

TEST_CASE("a timeout during a pause is filed under it") {
    Scene scene;
    scene.settle(100).play({a.write(100)});
    for (int refresh = 0; refresh < 20; ++refresh) scene.play(pfc_frame(9, 3, 0xffff)).wait(100);
    scene.play(pfc_frame(9, 3, 0)).play({a.write(100), ack(100)});
    CHECK(scene.verdict() == "pause/warning/proven >timeout/warning/proven");
    CHECK(scene.says("paused priority 3 for at most 4.00 ms"));
}

TEST_CASE("a host whose every ICRC is wrong is told once, and analysed all the same") {
    Scene scene;
    for (std::uint32_t psn = 0; psn < 5; ++psn) scene.play({a.write(psn).corrupted(), b.ack(psn)});
    CHECK(scene.flags() == "1:bad_icrc");
    CHECK(scene.verdict() == "corruption/info/possible");
}

TEST_CASE("the verdict tells a shared cause once, and ranks by time lost") {
    Scene scene;
    SECTION("one path") {
        for (std::uint32_t n = 0; n < 4; ++n) scene.lose_one(nth_qp(n));
        CHECK(scene.says("the worst of 4 connections between 192.0.2.1 and 192.0.2.2"));
    }
    SECTION("many paths to one host") {
        for (std::uint32_t n = 0; n < 4; ++n) scene.lose_one({.host = 10 + n});
        CHECK(scene.says("Suspect: what these connections share: 192.0.2.2"));
    }
    SECTION("hosts all over") {
        for (std::uint32_t n = 0; n < 4; ++n) scene.lose_one({.host = 10 + n, .peer_host = 20 + n});
        CHECK(scene.says("the worst of 4 connections of 8 hosts"));
        CHECK(scene.says("Suspect: no single host"));
    }
    CHECK(scene.engine.report().findings.size() == 4);
    const Sender slow{.host = 50, .peer_host = 51};
    scene.settle(100, slow).play({slow.write(100)}).wait(1000).play({slow.write(100), ack(100, slow.peer())});
    CHECK(scene.verdict() == "timeout/warning/proven network_loss/warning/proven");
}

TEST_CASE("a loss before the capture point is proven once the answer to its retransmission has come") {
    Scene scene;
    scene.settle(100).play({a.write(101), nak(100), a.write(100), a.write(101)});
    CHECK(scene.verdict() == "network_loss/warning/likely");
    CHECK(scene.play({ack(101)}).verdict() == "network_loss/warning/proven");
}

TEST_CASE("beyond the capture point a packet may only have been held up, so it takes three losses") {
    Scene scene;
    scene.settle(100);
    for (std::uint32_t psn = 100; psn < 106; psn += 2) {
        CHECK(scene.verdict() == (psn == 100 ? "" : "network_loss/warning/likely"));
        scene.play({a.write(psn), a.write(psn + 1), nak(psn), a.write(psn), a.write(psn + 1), ack(psn + 1)});
    }
    CHECK(scene.verdict() == "network_loss/warning/proven");
    CHECK(scene.verdict({.reported_drops = 3}) == "network_loss/warning/likely capture_loss/info/proven");
}

TEST_CASE("one copy is no proof of duplication, and a mirror of everything is") {
    Scene scene;
    SECTION("one copy") {
        scene.settle(100).play({a.write(100), a.write(100), ack(100)});
        CHECK(scene.verdict() == "duplication/info/likely");
    }
    SECTION("a mirror") {
        for (std::uint32_t psn = 0; psn < 20; ++psn)
            scene.play({a.write(psn), a.write(psn), b.ack(psn), b.ack(psn)});
        CHECK(scene.verdict() == "duplication/info/proven");
        CHECK(blame(scene) == "capture");
    }
}

TEST_CASE("pause time follows the link's speed, and without one it is an upper limit") {
    // 65,535 quanta of 512 bit times.
    const auto [speed, words] = GENERATE(table<std::uint64_t, const char*>(
        {{100'000'000'000, "3 for 336 "}, {1'000'000'000, "3 for 33.6 ms"}, {0, "3 for at most 3.36 ms"}}));
    Scene scene(slow_round_trip);
    scene.link_speed = speed;
    scene.settle(100).play(pfc_frame(9, 3, 0xffff)).wait(20).play({a.write(100), ack(100)});
    CHECK(scene.says(words));
    CHECK(scene.says("speed is not known") == (speed == 0));
}

TEST_CASE("a pause of unknown length is no alarm") {
    const bool knows_speed = GENERATE(true, false);
    Scene scene;
    scene.link_speed = knows_speed ? 10'000'000'000 : 0;
    scene.settle(100).play(pfc_frame(9, 3, 0xffff)).wait(2000);
    scene.play(pfc_frame(9, 3, 0)).play({a.write(100), ack(100)});
    CHECK(scene.verdict() == (knows_speed ? "pause/warning/proven" : "pause/info/proven"));
}

TEST_CASE("the outcome is healthy only for traffic that was judged") {
    Scene scene;
    CHECK(outcome(scene.engine.report()) == "no_rdma");
    SECTION("both directions") {
        CHECK(outcome(scene.settle(100).engine.report()) == "healthy");
        const Report nothing = scene.engine.report({}, {.qpns = {0x999}});
        CHECK(outcome(nothing) == "not_judged");
        CHECK(nothing.obstacle == Obstacle::empty_selection);
        // A note leaves it healthy, and a warning does not.
        CHECK(outcome(scene.play({a.write(100).congested(), ack(100)}).engine.report()) == "healthy");
        CHECK(outcome(scene.lose_one(nth_qp(1)).engine.report()) == "problems");
    }
    SECTION("one direction") {
        for (std::uint32_t psn = 0; psn < 50; ++psn) scene.play({a.write(psn)});
        CHECK(outcome(scene.engine.report()) == "not_judged");
        CHECK(scene.engine.report().obstacle == Obstacle::one_direction);
    }
    SECTION("a vendor's opcodes") {
        for (std::uint32_t psn = 0; psn < 50; ++psn) scene.play({a.packet(0xc1, psn), b.packet(0xc2, psn)});
        CHECK(outcome(scene.engine.report()) == "not_judged");
        CHECK(scene.engine.report().obstacle == Obstacle::unknown_opcodes);
    }
}

TEST_CASE("a finding blames a part, and the hosts that stand out") {
    Scene scene;
    scene.settle(100);
    SECTION("loss before the capture point, and then after it too") {
        scene.play({a.write(101), nak(100), a.write(100), a.write(101), ack(101)});
        CHECK(blame(scene) == "path 192.0.2.1");
        scene.play({a.write(102), a.write(103), nak(102), a.write(102), a.write(103), ack(103)});
        CHECK(blame(scene) == "path");
    }
    SECTION("a peer that stops answering") {
        CHECK(blame(scene.play({a.write(100)}).retry(3, {a.write(100)})) == "path 192.0.2.2");
    }
    SECTION("receives posted late") {
        CHECK(blame(scene.play({a.send(100), b.rnr_nak(100).msn(10)})) == "application 192.0.2.2");
    }
    SECTION("a wrong length") {
        CHECK(blame(scene.play({a.write(100, 64).payload(60)})) == "adapter 192.0.2.1");
    }
    SECTION("an MTU that is too small") {
        scene.play({Sender{.mtu = 4096}.write(100, 4096), a.send(101), nak(100)});
        CHECK(blame(scene) == "configuration 192.0.2.2");
    }
    SECTION("packets that the capture missed") {
        CHECK(blame(scene.play({a.write(105), ack(105)})) == "capture");
    }
}

TEST_CASE("a finding's times run from the start of its first wait to its last event") {
    Scene scene;
    const Nanoseconds first_sent = scene.settle(100).play({a.write(100)}).now();
    const Nanoseconds first_resent = scene.retry(1, {a.write(100)}).now();
    const Nanoseconds second_sent = scene.play({ack(100), a.write(101)}).now();
    const Nanoseconds second_resent = scene.wait(2000).play({a.write(101)}).now();
    const auto finding = scene.play({ack(101), a.write(102), ack(102)}).engine.report().findings.at(0);
    CHECK(finding.when == Interval{first_sent, second_resent});
    CHECK(finding.longest_wait == Interval{second_sent, second_resent});
    CHECK(finding.time_lost == first_resent - first_sent + second_resent - second_sent);
}
