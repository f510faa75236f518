// One packet sequence for each flag and each trap.
#include "tests/analysis/scene.hpp"

using namespace rdmascope::testing;

TEST_CASE("sequence flags are the same at any round trip, on any fabric and across the wrap") {
    const Nanoseconds round_trip = GENERATE(fast_round_trip, slow_round_trip);
    const std::uint32_t p = GENERATE(100U, 0xfffffeU);
    const Sender x{.fabric = GENERATE(Fabric::ipv4, Fabric::ipv6, Fabric::roce_v1, Fabric::infiniband),
                   .transport = GENERATE(op::rc, op::xrc)};
    const Sender y = x.peer();
    Scene scene(round_trip);
    scene.settle(p, x);
    const auto part = [&](std::uint32_t index) { return y.response_part(p, 4096, index).msn(10); };

    SECTION("coalesced and repeated ACKs are healthy") {
        scene.play({x.write(p), x.send(p + 1), x.write(p + 2), ack(p + 2, y), ack(p + 2, y)});
        CHECK(scene.flags().empty());
        CHECK(scene.result(3).messages_in_flight == 3);
        CHECK(scene.result(4).acks_frame == scene.frame(3));
        CHECK(scene.result(4).ack_rtt == round_trip + round_trip / 20);
    }
    SECTION("a packet lost before the capture point") {
        scene.play(
            {x.write(p), x.write(p + 2), nak(p + 1, 0, y), x.write(p + 1), x.write(p + 2), ack(p + 2, y)});
        CHECK(scene.flags() == "2:psn_gap 3:nak_seq,lost_before_capture 4:retransmission 5:retransmission");
        CHECK(scene.result(2).expected_psn == static_cast<std::int32_t>((p + 1) & 0xffffff));
        CHECK(scene.result(5).original_frame == scene.frame(2));
    }
    SECTION("a packet lost after the capture point") {
        scene.play(
            {x.write(p), x.write(p + 1), x.write(p + 2), nak(p + 1, 0, y), x.write(p + 1), x.write(p + 2)});
        CHECK(scene.flags() == "4:nak_seq,lost_after_capture 5:retransmission 6:retransmission");
        CHECK(scene.result(4).nak_for_frame == scene.frame(2));
    }
    SECTION("a NAK explains one round only") {
        scene.play({x.write(p), x.write(p + 1), nak(p, 0, y), x.write(p), x.write(p + 1)});
        scene.wait(500).play({x.write(p), x.write(p + 1)});
        CHECK(scene.flags() ==
              "3:nak_seq,lost_after_capture 4:retransmission 5:retransmission 6:retransmission,timeout "
              "7:retransmission");
    }
    SECTION("what is acknowledged and unseen was missed by the capture") {
        scene.play({x.write(p), x.write(p + 3), ack(p + 3, y)});
        CHECK(scene.flags() == "2:psn_gap 3:missed_by_capture");
        CHECK(scene.engine.report().missed_packets == 2);
    }
    SECTION("a gap that fills with no NAK was only late") {
        scene.play({x.write(p + 1), x.write(p), ack(p + 1, y)});
        CHECK(scene.flags() == "1:psn_gap 2:out_of_order");
    }
    SECTION("a sequence NAK after an RNR NAK is no loss") {
        scene.play({x.send(p), x.send(p + 1), y.rnr_nak(p).msn(10), nak(p, 0, y)});
        scene.wait(500).play({x.send(p), x.send(p + 1)});
        CHECK(scene.flags() == "3:nak_rnr 4:nak_seq 5:retransmission 6:retransmission");
    }
    SECTION("a READ takes a PSN for each response, whatever the MTU turns out to be") {
        scene.play({x.read(p, 4096), x.write(p + 4), part(0), part(1), part(2), part(3), ack(p + 4, y)});
        CHECK(scene.flags().empty());
        CHECK(scene.engine.report().connections.at(0).path_mtu == 1024);
    }
    SECTION("a READ is resumed where its responses broke off") {
        const Draft rest = x.read(p + 1, 3072).address(Draft{}.virtual_address + 1024);
        scene.play({x.read(p, 4096), part(0), part(2), part(3), rest, part(1), part(2), part(3)});
        CHECK(scene.flags() ==
              "3:psn_gap 5:retransmission 6:replayed_response 7:replayed_response 8:replayed_response");
    }
    SECTION("packets left out on purpose are not missed") {
        scene.omit().play({x.write(p + 5000), ack(p + 5000, y)});
        CHECK(scene.flags().empty());
        CHECK(scene.verdict().empty());
    }
}

TEST_CASE("flags for packets that break the rules") {
    Scene scene;
    scene.settle(100);
    SECTION("a PSN for another operation") {
        CHECK(scene.play({a.write(100), a.write(101), a.send(100)}).flags() == "3:psn_reuse");
    }
    SECTION("an ACK far from anything sent") {
        CHECK(scene.play({a.write(100), ack(0x500000)}).flags() == "2:unexpected_ack");
    }
    SECTION("a new message inside another") {
        CHECK(scene.play({a.write_part(100, 4096, 0), a.write(101)}).flags() == "2:bad_opcode_sequence");
    }
    SECTION("but a gap excuses it") {
        CHECK(scene.play({a.write_part(100, 4096, 0), a.write(104)}).flags() == "2:psn_gap");
    }
    SECTION("a length that contradicts the RETH") {
        CHECK(scene.play({a.write(100, 64).payload(60)}).flags() == "1:bad_length");
    }
    SECTION("a damaged packet counts as not sent") {
        scene.play({a.write(100).corrupted(), a.write(101), nak(100)});
        CHECK(scene.flags() == "1:bad_icrc 2:psn_gap 3:nak_seq,lost_before_capture");
    }
    SECTION("a fatal NAK") { CHECK(scene.play({a.write(100), nak(100, 2)}).flags() == "2:nak_fatal"); }
}

TEST_CASE("what belongs to no sequence leaves it alone") {
    Scene scene;
    scene.settle(100);
    const Sender datagrams{.qpn = 0x31, .peer_qpn = 0x32, .transport = op::ud};
    scene.play({a.write(100).congested(), b.cnp(), a.packet(0xc1, 7), datagrams.send(5), datagrams.send(900),
                a.write(101)});
    CHECK(scene.play(pfc_frame(9, 3, 0xffff)).flags() == "1:ecn_ce 2:cnp 7:pause");
}

TEST_CASE("a mirror's copies get no other flag") {
    const int slowness = GENERATE(1, 100);
    Scene scene(slowness * fast_round_trip);
    for (const Draft& draft : {a.write(1), b.ack(1), a.write(2), b.ack(2), a.write(4), b.nak(3), b.cnp()})
        scene.play({draft, draft});
    scene.play(pause_frame(9, 100)).play(pause_frame(9, 100));
    // A first copy that is not right behind its original could be a retry, so it is only set aside.
    const std::string first_copies = slowness == 1 ? "2:duplicate 6:duplicate " : "";
    CHECK(scene.flags() ==
          first_copies +
              "9:psn_gap 10:duplicate 11:nak_seq,lost_before_capture 12:duplicate 13:cnp 15:pause");
}

TEST_CASE("an older IP ID shows a late original even after its NAK") {
    Scene scene;
    scene.play({a.write(1).ip_id(11), b.ack(1), a.write(2).ip_id(12), a.write(4).ip_id(14), b.nak(3),
                a.write(3).ip_id(13)});
    CHECK(scene.flags() == "4:psn_gap 5:nak_seq,lost_before_capture 6:out_of_order");
}

TEST_CASE("before any ACK, an RNR NAK tells a pause within a round from a timeout") {
    const Nanoseconds pause = GENERATE(5, 500);
    Scene scene(slow_round_trip);
    scene.play({a.send(7), a.send(8), b.rnr_nak(7)});
    scene.wait(20).play({a.send(7), b.ack(7).msn(1)});
    scene.wait(pause).play({a.send(8)});
    CHECK(scene.result(6).flags.has(Flag::retransmission));
    CHECK(scene.result(6).flags.has(Flag::timeout) == (pause == 500));
}
