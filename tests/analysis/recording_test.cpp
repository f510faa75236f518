// Flight recordings that have no stored summary: only their windows, and the recorder's comments.
#include "tests/analysis/scene.hpp"

using namespace rdmascope::testing;

TEST_CASE("a trigger's comment reads back as it was written") {
    using namespace rdmascope::analysis;
    const std::string comment = trigger_comment(trigger_cause({{Flag::nak_seq}, FindingKind::network_loss}));
    CHECK(comment == "rdmadump trigger: fault network_loss, nak_seq");
    Frame frame;
    read_recorder_mark("a user's note on a timeout", frame);
    CHECK(!frame.trigger);
    read_recorder_mark(comment, frame);
    const RecordedTrigger trigger = frame.trigger.value_or(RecordedTrigger{});
    CHECK(trigger.flags == Flags{Flag::nak_seq});
    CHECK(trigger.fault == FindingKind::network_loss);
}

TEST_CASE("windows without a fault give no all-clear") {
    Scene scene;
    const Report report = scene.settle(100).omit().settle(90'000).engine.report();
    CHECK(report.connections.size() == 1);
    CHECK(report.findings.empty());
    CHECK(outcome(report) == "not_judged");
    CHECK(report.obstacle == rdmascope::analysis::Obstacle::omissions);
}

TEST_CASE("a recorded timeout counts although the packet that it repeats was left out") {
    Scene scene;
    scene.settle(100).wait(1000).omit().comment("rdmadump trigger: timeout").play({a.write(500)});
    CHECK(scene.flags() == "1:retransmission,timeout");
    CHECK(scene.verdict() == "timeout/warning/likely");
    CHECK(scene.says("does not show how long it waited"));
    CHECK(!scene.engine.report().findings.at(0).time_lost);
}

TEST_CASE("a trigger adds nothing to a fault that the window shows") {
    Scene scene;
    scene.settle(100).play({a.write(100)}).comment("rdmadump trigger: fault timeout, timeout");
    scene.retry(1, {a.write(100)}).play({ack(100)});
    CHECK(scene.told<event::Timeout>().size() == 1);
    CHECK(scene.verdict() == "timeout/warning/likely");
}

TEST_CASE("the end of a window is not the end of the capture") {
    Scene scene;
    scene.settle(100).play({a.write(100)});
    for (int round = 0; round < 3; ++round)
        scene.comment("rdmadump trigger: timeout").retry(1, {a.write(100)});
    SECTION("in the last window") {
        CHECK(scene.verdict() == "timeout/warning/likely");
        CHECK(scene.says("does not show whether the last retry was answered"));
    }
    SECTION("in an earlier one") { CHECK(scene.omit().settle(90'000).verdict() == "timeout/warning/likely"); }
}

TEST_CASE("a fault that only a trigger's comment tells of is still a finding") {
    Scene scene;
    scene.settle(100).omit().settle(90'000);
    SECTION("on a connection") {
        scene.comment("rdmadump trigger: fault sender_stall").play({a.write(90'000), ack(90'000)});
        CHECK(scene.what<event::RecordedFault>().kind == FindingKind::sender_stall);
        CHECK(scene.verdict() == "sender_stall/warning/likely");
        CHECK(scene.says("The recorder saw this fault once"));
    }
    SECTION("on a connection where the window has only a note of that kind") {
        scene.comment("rdmadump trigger: fault congestion").play({a.write(90'000).congested(), ack(90'000)});
        CHECK(scene.verdict().starts_with("congestion/warning/"));
    }
    SECTION("on a pause frame") {
        scene.comment("rdmadump trigger: fault pause").play(pfc_frame(9, 3, 100));
        CHECK(scene.verdict().starts_with("pause/warning/"));
    }
    SECTION("of another connection than the packet's") {
        scene.comment("rdmadump trigger: fault sender_stall (not of this packet)")
            .play({a.write(90'000), ack(90'000)});
        CHECK(scene.verdict() == "sender_stall/warning/likely");
        CHECK(scene.says("The recorder saw this fault once. The file lacks"));
        CHECK(scene.engine.report().findings.at(0).streams.empty());
    }
    SECTION("on a CM request whose first try was left out") {
        scene.comment("rdmadump trigger: fault connect_failure").play({nth_qp(1).cm_req({})});
        CHECK(scene.verdict() == "connect_failure/warning/likely");
    }
    CHECK(outcome(scene.engine.report()) == "problems");
}

TEST_CASE("the relative PSN goes on across an omission") {
    Scene scene;
    scene.settle(100).play({a.write(100), a.write(101)});
    const std::int64_t relative = scene.result(1).relative_psn;
    const std::uint32_t psn = GENERATE(100, 101, 102, 5000);
    CHECK(scene.wait(1000).omit().play({a.write(psn)}).result(3).relative_psn == relative + psn - 100);
}
