// Summaries as plain data: merged, trimmed and renumbered, they still give the findings.
#include "tests/analysis/scene.hpp"

using namespace rdmascope::testing;
using rdmascope::analysis::FrameNumber;
using rdmascope::analysis::Summary;

namespace {

/// Acknowledged WRITEs after Scene::settle(100), with MSNs that count on.
Scene& go_on(Scene& scene, std::uint32_t from, std::uint32_t to) {
    for (std::uint32_t psn = from; psn < to; ++psn) scene.play({a.write(psn), b.ack(psn).msn(psn - 89)});
    return scene;
}

/// Three parts with faults of several kinds. Nothing is in flight where they meet.
void play_part(Scene& scene, int part) {
    const Sender x = nth_qp(1), y = x.peer();
    if (part == 0) {
        scene.lose_one().play(pfc_frame(9, 3, 100)).wait(100).play(pfc_frame(9, 3, 0));
    } else if (part == 1) {
        go_on(scene, 102, 112).play({a.write(112)}).retry(1, {a.write(112)}).play({b.ack(112).msn(23)});
        scene.settle(5000, x).play({x.send(5000), y.rnr_nak(5000).msn(10)});
        scene.wait(500).play({x.send(5000), ack(5000, y)});
    } else {
        go_on(scene, 113, 123)
            .play({a.write(124), b.nak(123).msn(33), a.write(123), a.write(124), b.ack(124).msn(35)});
        scene.play(pfc_frame(9, 3, 100)).wait(100).play(pfc_frame(9, 3, 0));
        scene.play({nth_qp(2).cm_req({}), nth_qp(2).peer().cm_rej(8)});
        scene.play({a.write(125)}).retry(3, {a.write(125)});
    }
}

}  // namespace

TEST_CASE("parts that are merged give the report of the whole, however they are grouped") {
    Scene whole, split;
    std::vector<Summary> parts;
    for (int part = 0; part < 3; ++part) {
        play_part(whole, part);
        play_part(split, part);
        parts.push_back(split.cut());
    }
    Summary from_left = parts[0], from_right = parts[0], tail = parts[1];
    from_left.merge(parts[1]);
    from_left.merge(parts[2]);
    tail.merge(parts[2]);
    from_right.merge(tail);
    CHECK(from_left == from_right);

    const Report expected = whole.engine.report(), merged = make_report(from_left);
    CHECK(expected.findings.size() == 6);
    CHECK(merged.findings == expected.findings);
    CHECK(merged.verdict == expected.verdict);
    CHECK(from_left.totals == whole.engine.summary().totals);
    REQUIRE(merged.connections.size() == expected.connections.size());
    for (std::size_t i = 0; i < merged.connections.size(); ++i) {
        auto connection = merged.connections[i];
        // Each engine numbers its own flows.
        connection.a.flow = expected.connections[i].a.flow;
        connection.b.flow = expected.connections[i].b.flow;
        // And each remembers only the messages of its own part.
        if (connection.a.troubles.details().unanswered) {
            connection.a.troubles.edit_details().unanswered->novelty.messages_before =
                expected.connections[i].a.troubles.details().unanswered->novelty.messages_before;
        }
        // No part has the time between two parts.
        const auto times = connection.time_parts(), whole_times = expected.connections[i].time_parts();
        for (const auto limit : {rdmascope::analysis::Limit::window, rdmascope::analysis::Limit::recovery})
            CHECK(times.at(static_cast<std::size_t>(limit)) ==
                  whole_times.at(static_cast<std::size_t>(limit)));
        connection.a.time = expected.connections[i].a.time;
        CHECK(connection == expected.connections[i]);
    }
}

TEST_CASE("an empty summary merges to no effect") {
    Scene scene;
    const Summary summary = scene.lose_one().cut();
    Summary before, after = summary;
    before.merge(summary);
    after.merge({});
    CHECK(before == summary);
    CHECK(after == summary);
}

TEST_CASE("what a later part shows decides how a connection ended") {
    Scene scene;
    Summary summary = scene.settle(100).play({a.write(100)}).retry(3, {a.write(100)}).cut();
    CHECK(make_report(summary).findings.at(0).kind == FindingKind::no_response);
    summary.merge(go_on(scene, 100, 110).cut());
    const Report report = make_report(summary);
    REQUIRE(report.findings.size() == 1);
    CHECK(report.findings[0].kind == FindingKind::timeout);
}

TEST_CASE("a merge joins a connection whichever end speaks first, unless it had closed") {
    const bool expires = GENERATE(false, true);
    Scene scene;
    Summary summary = scene.settle(100).advance(expires ? 3600 * second : second).cut();
    summary.merge(scene.settle(7000, b).cut());
    REQUIRE(summary.connections.size() == (expires ? 2 : 1));
    CHECK(summary.connections.back().stream == (expires ? 1 : 0));
    CHECK(summary.connections[0].a.request_packets == 10);
    CHECK(summary.connections[0].b.request_packets == (expires ? 0 : 10));
}

TEST_CASE("a summary that is trimmed keeps its faults, and counts the rest") {
    Scene scene;
    for (std::uint32_t n = 0; n < 10; ++n) n == 4 ? scene.lose_one(nth_qp(n)) : scene.settle(100, nth_qp(n));
    Summary summary = scene.engine.summary();
    summary.keep_connections(2);
    const Report report = make_report(summary);
    CHECK(report.connections.size() == 2);
    CHECK(report.evicted_flows == 16);
    CHECK(report.findings == scene.engine.report().findings);
}

TEST_CASE("evidence frames can be renumbered for a file that has only some of them") {
    Scene scene;
    Summary summary = scene.lose_one().cut();
    CHECK(make_report(summary).findings.at(0).filter() == "frame.number in {21, 22}");
    summary.renumber_frames([](FrameNumber frame) { return frame > 21 ? frame - 21 : 0; });
    CHECK(make_report(summary).findings.at(0).filter() == "frame.number in {1}");
}

TEST_CASE("a timeout that is taken back leaves nothing in the summary of the others") {
    namespace analysis = rdmascope::analysis;
    using analysis::event::Timeout;
    const Timeout real{.wait = {0, 5000}},
        wrong{.wait = {6000, 6100}, .attempt = 2, .certain = true, .even_waits = {2, 100}};
    analysis::Troubles troubles;
    troubles.add({real, 5000, 2, 1});
    troubles.add({wrong, 6100, 3});
    troubles.add({analysis::event::Correction{wrong, wrong.wait}, 6200, 3});
    CHECK(troubles.time_lost() == 5000);
    CHECK(troubles[analysis::Trouble::certain_timeout].count == 0);
    CHECK(troubles.details().even_waits.count == 0);
    CHECK(troubles.details().latest_retries.count == 1);
}
