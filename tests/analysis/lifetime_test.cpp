// The passing of time, and how connections end: silences, expiry and eviction.
#include "tests/analysis/scene.hpp"

using namespace rdmascope::testing;
using rdmascope::analysis::CloseReason;

namespace {

constexpr Nanoseconds minute = 60 * second;

bool is_listed(const Report& report, const Sender& sender) {
    for (const auto& connection : report.connections) {
        if (connection.b.qpn == sender.peer_qpn) return true;
    }
    return false;
}

/// Both sides of a connection close together.
bool has_closed(const Scene& scene, CloseReason reason) {
    const auto closed = scene.told<event::Closed>();
    return closed.size() == 2 && closed[0].flow != closed[1].flow &&
           closed[0].as<event::Closed>()->reason == reason && closed[1].as<event::Closed>()->reason == reason;
}

}  // namespace

TEST_CASE("a silence is told when it happens, once, with no frame to show it") {
    const bool answered = GENERATE(true, false);
    Scene scene;
    const Nanoseconds sent = scene.settle(100).play({a.write(100)}).now();
    if (answered) scene.play({ack(100)});
    CHECK(scene.advance(999 * millisecond).told<event::Silence>().empty());
    const Event silence = scene.advance(millisecond).only<event::Silence>();
    CHECK(silence.time == sent + second);
    CHECK(silence.flow == scene.result(1).flow);
    CHECK(silence.context == scene.frame(1));
    CHECK(scene.what<event::Silence>().since == sent);
    CHECK(scene.what<event::Silence>().awaits_answer == !answered);
    CHECK(scene.advance(minute).told<event::Silence>().size() == 1);
    CHECK(scene.verdict().empty());
    // The next silence is a new one.
    CHECK(scene.play({a.write(101), ack(101)}).advance(second).told<event::Silence>().size() == 2);
}

TEST_CASE("other connections' frames move time on too") {
    Scene scene(fast_round_trip, {.stall_threshold = millisecond});
    scene.settle(100).wait(1000).play({nth_qp(1).write(7)});
    CHECK(scene.told<event::Silence>().size() == 1);
}

TEST_CASE("an idle connection expires after half an hour, and keeps its findings") {
    Scene scene;
    const Report before = scene.lose_one().engine.report();
    CHECK(scene.advance(29 * minute).told<event::Closed>().empty());
    CHECK(has_closed(scene.advance(2 * minute), CloseReason::expired));
    const Report after = scene.engine.report();
    CHECK(after.findings.size() == 1);
    CHECK(after.findings == before.findings);
    CHECK(after.connections.at(0).close_reason == CloseReason::expired);
    CHECK(after.evicted_flows == 0);
    CHECK(scene.engine.stream_of(scene.result(1).flow) == after.connections.at(0).stream);

    // If it goes on after all, it is a new connection, and no fault.
    const Report resumed = scene.settle(112).engine.report();
    CHECK(resumed.connections.size() == 2);
    CHECK(resumed.findings == before.findings);
}

TEST_CASE("a connection that has ended expires after ten seconds") {
    Scene scene;
    scene.play({a.cm_req({.starting_psn = 5}), b.cm_rep(90), a.cm_rtu()}).settle(100);
    std::string verdict;
    SECTION("by CM") { scene.play({a.cm_dreq(), b.cm_drep()}); }
    SECTION("by a fatal NAK") {
        scene.play({a.write(100), nak(100, 2)});
        verdict = "remote_error/error/proven";
    }
    CHECK(scene.advance(9 * second).told<event::Closed>().empty());
    CHECK(has_closed(scene.advance(2 * second), CloseReason::expired));
    CHECK(scene.verdict() == verdict);
    for (const Event& closed : scene.told<event::Closed>()) CHECK(closed.time == scene.now());
}

TEST_CASE("retries that nothing answered are told when the connection closes, and outlast it") {
    Scene scene;
    scene.settle(100).play({a.write(100)}).retry(3, {a.write(100)});
    CHECK(scene.told<event::Unanswered>().empty());
    CloseReason reason = CloseReason::expired;
    SECTION("by expiry") { scene.advance(31 * minute); }
    SECTION("by a new connection on its QP numbers") {
        scene.play({a.cm_req({.starting_psn = 5}), b.cm_rep(7000), a.write(7000), b.ack(7000).msn(1)});
        reason = CloseReason::restart;
    }
    CHECK(has_closed(scene, reason));
    const auto last = scene.what<event::Unanswered>();
    CHECK(last.reason == reason);
    CHECK(last.psn == 100);
    CHECK(last.timeouts == 3);
    CHECK(scene.verdict() == "no_response/error/proven");
}

TEST_CASE("asking for the summary changes nothing") {
    Scene asked, left_alone;
    for (Scene* scene : {&asked, &left_alone})
        scene->settle(100).play({a.write(100)}).retry(3, {a.write(100)});
    CHECK(asked.verdict() == "no_response/error/proven");
    for (Scene* scene : {&asked, &left_alone}) scene->play({ack(100)});
    CHECK(asked.verdict() == "timeout/warning/proven");
    CHECK(asked.engine.summary() == left_alone.engine.summary());
    CHECK(asked.events.size() == left_alone.events.size());
}

TEST_CASE("past the limit, healthy flows are forgotten before troubled ones, and counted") {
    Scene scene(fast_round_trip, {.max_flows = 100});
    scene.settle(100).play({a.write(100), nak(100, 2)});
    for (std::uint32_t n = 0; n < 1000; ++n) scene.play({Sender{.host = 7, .peer_qpn = 0x1000 + n}.write(1)});
    const Report report = scene.engine.report();
    CHECK(report.connections.size() + report.evicted_flows == 1001);
    CHECK(report.connections.size() <= 100);
    CHECK(scene.verdict() == "remote_error/error/proven");
}

TEST_CASE("past the limit, dead connections are forgotten before a live one that has been idle longer") {
    Scene scene(fast_round_trip, {.max_flows = 100});
    scene.settle(100);
    for (std::uint32_t n = 0; n < 300; ++n) {
        const Sender x = nth_qp(n), y = x.peer();
        scene.play({x.cm_req({.starting_psn = 5}), y.cm_rep(90), x.cm_rtu(), x.write(90), y.ack(90).msn(1),
                    x.cm_dreq(), y.cm_drep()});
    }
    const Report report = scene.engine.report();
    CHECK(report.evicted_flows >= 500);
    CHECK(is_listed(report, a));
    CHECK(!is_listed(report, nth_qp(0)));
    // Its PSNs are still followed.
    CHECK(scene.play({a.write(101)}).result(300 * 7 + 1).flags.has(Flag::psn_gap));
}

TEST_CASE("past the limit, a fault outlasts connections that have only harmless flags") {
    Scene scene(fast_round_trip, {.max_flows = 100});
    scene.settle(100).play({a.write(100), nak(100, 2)});
    for (std::uint32_t n = 0; n < 200; ++n)
        scene.play({nth_qp(n).write(n * 1000).congested(), nth_qp(n).peer().ack(n * 1000)});
    const Report report = scene.engine.report();
    CHECK(report.totals[Flag::ecn_ce] == 200);
    CHECK(is_listed(report, a));
    CHECK(outcome(report) == "problems");
}
