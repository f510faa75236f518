// An analysis that goes on for months, and the faults that it tells of.
#include "dissector/analysis/wording/fault.hpp"
#include "tests/analysis/scene.hpp"

using namespace rdmascope::testing;
using rdmascope::analysis::FaultWatch;

TEST_CASE("an endless analysis holds no more as connections come and go") {
    constexpr std::uint32_t connections = 12'000;
    const bool uses_cm = GENERATE(false, true);
    Scene scene(fast_round_trip, {.is_endless = true});
    scene.lose_one();
    rdmascope::analysis::FlowId highest_id = 0;
    for (std::uint32_t n = 1; n <= connections; ++n) {
        const Sender one = nth_qp(n), other = one.peer();
        if (uses_cm) scene.play({one.cm_req({.starting_psn = 500}), other.cm_rep(n), one.cm_rtu()});
        scene.play({one.write(n, 100), other.ack(n).msn(1)});
        if (uses_cm) scene.play({one.cm_dreq(), other.cm_drep()});
        scene.advance(second);
        for (const Event& event : std::exchange(scene.events, {}))
            highest_id = std::max(highest_id, event.flow);
    }
    CHECK(highest_id < 2000);
    const rdmascope::analysis::Summary summary = scene.engine.summary();
    CHECK(summary.connections.size() < 2000);
    CHECK(summary.connections.size() + summary.unlisted_connections >= connections);
    CHECK(summary.unlisted_troubles == 0);
    // The one that had trouble is the oldest, and is still listed.
    CHECK(scene.verdict() == "network_loss/warning/proven");
    const rdmascope::analysis::Meters meters = scene.engine.meters();
    CHECK(meters.bytes >= std::uint64_t{100} * connections);
    CHECK(meters.ack_latencies.percentiles().value_or(rdmascope::analysis::Latency{}).samples >= connections);
    CHECK(meters.time_lost > 0);
    CHECK(meters.evicted_flows == 0);
}

TEST_CASE("an endless watch notices pauses and congestion after a quiet week") {
    const bool is_endless = GENERATE(false, true);
    FaultWatch watch(0, is_endless);
    int pauses = 0, congestions = 0;
    std::uint64_t signals = 0, packets = 0;
    for (const int week : {1, 2}) {
        Nanoseconds now = week * Nanoseconds{7} * 86'400 * second;
        packets += 1'000'000'000'000;
        for (int step = 0; step < 3000; ++step, now += millisecond) {
            pauses +=
                watch.judge({event::Paused{.held = {now - millisecond, now}, .silent = true}, now}) ? 1 : 0;
            congestions +=
                watch.judge({event::CongestionSignal{signals += 500, packets += 1000}, now, 1, 0, 1}) ? 1 : 0;
        }
    }
    CHECK(pauses == (is_endless ? 2 : 0));
    CHECK(congestions == (is_endless ? 2 : 0));
}

TEST_CASE("a fault names the end whose request it is about first") {
    rdmascope::analysis::Engine engine;
    FaultWatch watch(0, false);
    std::string told;
    engine = rdmascope::analysis::Engine({.on_event = [&](const Event& event) {
        if (const auto kind = watch.judge(event))
            told = describe(rdmascope::analysis::Fault(*kind, event, engine.ends_of(event)));
    }});
    const auto tell = [&](const std::vector<Draft>& drafts) {
        rdmascope::analysis::Frame frame;
        for (const Draft& draft : drafts) {
            const Bytes bytes = encode(draft);
            rdmascope::wire::Parser{}.parse(rdmascope::wire::LinkType::ethernet, bytes, frame.packet);
            frame.time = static_cast<Nanoseconds>(++frame.number) * 1001;
            engine.analyse(frame);
        }
        return told;
    };
    const Sender one = nth_qp(0), other = one.peer();
    SECTION("a NAK") {
        CHECK(tell({one.write(1), other.ack(1), one.write(2), other.nak(2, 2)}) ==
              "192.0.2.2 QP 0x8100 refused a request of 192.0.2.1 QP 0x100 with a fatal NAK. Both QPs now "
              "fail.");
    }
    SECTION("a rejection") {
        CHECK(tell({one.cm_req({}), other.cm_rej(8)})
                  .starts_with("192.0.2.2 rejected the connection from 192.0.2.1 QP 0x100"));
    }
    SECTION("a rejection whose request was not seen") {
        CHECK(tell({other.cm_rej(8)}).starts_with("192.0.2.2 rejected the connection from 192.0.2.1:"));
    }
}
