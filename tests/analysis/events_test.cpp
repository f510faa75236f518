// What a listener is told: typed events, their corrections, and which of them are faults.
#include "dissector/analysis/findings/fault_watch.hpp"
#include "tests/analysis/scene.hpp"

using namespace rdmascope::testing;
using rdmascope::analysis::Interval;
using rdmascope::analysis::Side;

namespace {

/// "3:network_loss", once for each frame and kind that a FaultWatch names.
std::string faults(const Scene& scene) {
    rdmascope::analysis::FaultWatch watch(scene.engine.summary().totals.time.from, false);
    std::string text;
    for (const Event& event : scene.events) {
        const auto kind = watch.judge(event);
        if (!kind) continue;
        const std::string fault =
            std::to_string(event.frame - scene.frame(0)) + ":" + std::string(name(*kind));
        if (!text.ends_with(fault)) text += (text.empty() ? "" : " ") + fault;
    }
    return text;
}

}  // namespace

TEST_CASE("ordinary packets make no event") {
    Scene scene;
    scene.settle(100).play(a.write_message(100, 3000)).play({ack(102), a.read(103), b.response(103).msn(12)});
    CHECK(scene.events.empty());
}

TEST_CASE("acknowledgements are told to a listener that asks") {
    bool has_fast_way = true;
    SECTION("by the fast way") {}
    SECTION("by the rules") { has_fast_way = false; }
    Scene scene(fast_round_trip, {.tell_acknowledgements = true, .has_fast_way = has_fast_way});
    scene.settle(100).events.clear();
    const auto told = scene.play(a.write_message(100, 2000)).play({ack(101)}).told<event::Acknowledged>();
    REQUIRE(told.size() == 2);
    for (const std::size_t i : {0, 1}) {
        CHECK(told[i].context == scene.frame(i + 1));
        CHECK(told[i].frame == scene.frame(3));
        CHECK(told[i].flow == scene.result(1).flow);
        CHECK(told[i].as<event::Acknowledged>()->completes_message == (i == 1));
    }
}

TEST_CASE("a loss is told at its NAK, its cost at the retransmission, and its proof at the ACK") {
    Scene scene;
    const Nanoseconds sent = scene.settle(100).play({a.write(100)}).now();
    const Event loss = scene.play({a.write(101), nak(100)}).only<event::Loss>();
    CHECK(loss.time == scene.now());
    CHECK(loss.frame == scene.frame(3));
    CHECK(loss.context == scene.frame(1));
    CHECK(loss.flow == scene.result(1).flow);
    CHECK(scene.what<event::Loss>().of == event::Loss::Of::request);
    CHECK(scene.what<event::Loss>().side == Side::after_capture_point);
    // Flags are told on the flow of their own frame.
    CHECK(scene.only<event::Flagged>().flow == scene.result(3).flow);
    CHECK(scene.what<event::Flagged>().flags == scene.result(3).flags);

    const auto resend = scene.play({a.write(100)}).what<event::Resend>();
    CHECK(std::holds_alternative<event::Loss>(resend.cause));
    CHECK(resend.wait == Interval{sent, scene.now()});
    CHECK(scene.play({a.write(101)}).told<event::LossConfirmed>().empty());
    CHECK(scene.play({ack(101)}).only<event::LossConfirmed>().frame == scene.frame(6));
    CHECK(scene.told<event::Resend>().size() == 1);
    CHECK(scene.told<event::Correction>().empty());
}

TEST_CASE("a timeout is told with its wait, its attempt and what had passed") {
    Scene scene;
    const Nanoseconds sent = scene.settle(100).play({a.write(100)}).now();
    const auto first = scene.play({a.write(101)}).retry(1, {a.write(100)}).what<event::Timeout>();
    CHECK(first.wait == Interval{sent, scene.now()});
    CHECK(first.attempt == 1);
    CHECK(first.messages_waiting == 2);
    CHECK(first.passed == event::Timeout::Passed::whole_request);
    CHECK(first.certain);

    scene.play({a.write(101)}).events.clear();
    const auto next = scene.retry(1, {a.write(100)}).what<event::Timeout>();
    CHECK(next.attempt == 2);
    CHECK(next.wait == Interval{first.wait.to, scene.now()});
}

TEST_CASE("NAKs and CM messages are told with their contents") {
    Scene scene;
    scene.settle(100);
    SECTION("an RNR NAK") {
        CHECK(scene.play({a.send(100), b.rnr_nak(100, 14).msn(10)}).what<event::NotReady>().timer == 14);
    }
    SECTION("a fatal NAK") {
        const auto fatal = scene.play(a.write_message(100, 3000)).play({nak(102, 2)}).what<event::FatalNak>();
        CHECK(fatal.code == 2);
        CHECK(fatal.psn == 102);
        CHECK(fatal.request.value_or(rdmascope::analysis::RequestFacts{}).first_frame == scene.frame(1));
    }
    SECTION("a reject") {
        scene.play({nth_qp(1).cm_req({})}).events.clear();
        const auto step = scene.play({nth_qp(1).peer().cm_rej(8)}).what<event::CmStep>();
        CHECK(step.type == rdmascope::wire::CmType::rej);
        CHECK(step.reject_reason == 8);
        CHECK(!step.from_active_side);
    }
}

TEST_CASE("a correction takes back a loss when the packet turns out to be late") {
    Scene scene;
    scene.settle(100).play({a.write(100), a.write(101), nak(100)});
    CHECK(scene.verdict() == "network_loss/warning/likely");
    // The receiver has the packet, though it was not sent again.
    const Event correction = scene.play({ack(100)}).only<event::Correction>();
    const Event loss = scene.only<event::Loss>();
    CHECK(std::holds_alternative<event::Loss>(scene.what<event::Correction>().cause));
    CHECK(correction.frame == loss.frame);
    CHECK(correction.context == loss.context);
    CHECK(correction.time == scene.now());
    CHECK(scene.what<event::Reordering>().sign == event::Reordering::Sign::nak);
    CHECK(scene.verdict() == "reordering/warning/likely");
}

TEST_CASE("a correction takes back a late packet when repeats run on from it") {
    Scene scene;
    scene.settle(100).play({a.write(101), a.write(102), a.write(100)});
    CHECK(scene.verdict() == "reordering/info/likely");
    scene.play({a.write(101), a.write(102), ack(102)});
    CHECK(std::holds_alternative<event::Reordering>(scene.what<event::Correction>().cause));
    CHECK(scene.only<event::Correction>().frame == scene.frame(3));
    CHECK(scene.verdict() == "network_loss/warning/likely");
}

TEST_CASE("a retry of answered packets is told only once the MSN shows that the connection is the same") {
    Scene scene;
    CHECK(scene.settle(100).retry(1, {a.write(95)}).events.empty());
    SECTION("the same") {
        CHECK(scene.play({ack(99)}).what<event::Timeout>().passed == event::Timeout::Passed::answer);
    }
    SECTION("no answer at all") { CHECK(scene.advance(second).told<event::Timeout>().size() == 1); }
    SECTION("a new one") { CHECK(scene.play({b.ack(95).msn(1)}).told<event::Timeout>().empty()); }
}

TEST_CASE("the fault watch names what will be a warning or an error, as it happens") {
    Scene scene;
    scene.settle(100);
    SECTION("a loss") {
        scene.play({a.write(101), nak(100), a.write(100), a.write(101), ack(101)});
        CHECK(faults(scene) == "2:network_loss");
    }
    SECTION("a lost READ response, which draws neither a NAK nor a timeout") {
        const auto part = [](std::uint32_t index) { return b.response_part(100, 3072, index).msn(11); };
        scene.play({a.read(100, 3072), part(0), part(2), a.read(100, 3072), part(0), part(1), part(2)});
        CHECK(faults(scene) == "4:network_loss");
    }
    SECTION("each retry") {
        CHECK(faults(scene.play({a.write(100)}).retry(2, {a.write(100)})) == "2:timeout 3:timeout");
    }
    SECTION("an RNR NAK, and not the sequence NAK that follows from it") {
        scene.play({a.send(100), a.send(101), b.rnr_nak(100).msn(10), nak(100)});
        CHECK(faults(scene) == "3:receiver_not_ready");
    }
    SECTION("a fatal NAK") { CHECK(faults(scene.play({a.write(100), nak(100, 2)})) == "2:remote_error"); }
    SECTION("damage") { CHECK(faults(scene.play({a.write(100).corrupted()})) == "1:corruption"); }
    SECTION("a reject") {
        CHECK(faults(scene.play({nth_qp(1).cm_req({}), nth_qp(1).peer().cm_rej(8)})) == "2:connect_failure");
    }
    SECTION("congestion, once") {
        for (std::uint32_t psn = 100; psn < 150; ++psn) scene.play({a.write(psn).congested(), ack(psn)});
        CHECK(faults(scene) == "19:congestion");
    }
    SECTION("a pause that stops all requests, once") {
        for (int refresh = 0; refresh < 5; ++refresh) scene.play(pfc_frame(9, 3, 0xffff)).wait(100);
        CHECK(faults(scene) == "1:pause");
    }
    CHECK(outcome(scene.engine.report()) == "problems");
}

TEST_CASE("the fault watch passes over what is only a note") {
    Scene scene;
    scene.settle(100).play({a.write(101), a.write(100), ack(101)});
    scene.play({a.write(102).congested(), a.write(104), ack(104), b.cnp()});
    scene.play({nth_qp(1).cm_req({}), nth_qp(1).peer().cm_rej(24)}).advance(2 * second);
    CHECK(scene.engine.report().findings.size() == 4);
    CHECK(outcome(scene.engine.report()) == "healthy");
    CHECK(faults(scene).empty());
}
