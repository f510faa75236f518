// Where a connection's time goes. The model has the window and the link at hardware timing.
#include <numeric>

#include "tests/analysis/scene.hpp"

using namespace rdmascope::testing;
using rdmascope::analysis::Connection;
using rdmascope::analysis::Limit;

namespace {

Connection only_connection(const Scene& scene) {
    Connection connection = scene.engine.report().connections.at(0);
    const auto parts = connection.time_parts();
    CHECK(std::accumulate(parts.begin(), parts.end(), Nanoseconds{0}) ==
          connection.last_time - connection.first_time);
    return connection;
}

std::string limit_of(const Scene& scene) {
    const Connection connection = only_connection(scene);
    const auto host = connection.waiting_for();
    return std::string(name(connection.limited_by())) + (host ? " " + to_string(*host) : "");
}

}  // namespace

TEST_CASE("a ping-pong waits for the end that thinks, or else for the round trip") {
    const Nanoseconds round_trip = GENERATE(fast_round_trip, slow_round_trip);
    const auto play = [&](int caller_thinks, int server_thinks) {
        Scene scene(round_trip);
        for (std::uint32_t i = 0; i < 40; ++i) {
            scene.wait(caller_thinks).play({a.send(i), b.ack(i).msn(i + 1)});
            scene.wait(server_thinks).play({b.send(900 + i), a.ack(900 + i).msn(i + 1)});
        }
        return limit_of(scene);
    };
    CHECK(play(0, 0) == "window");
    CHECK(play(20, 5) == "application 192.0.2.1");
    CHECK(play(5, 20) == "application 192.0.2.2");
}

TEST_CASE("a clock that shows its resolution late gives one report, by the fast way and by the rules") {
    const auto report = [](bool has_fast_way) {
        Scene scene(slow_round_trip, {.has_fast_way = has_fast_way});
        scene.clock_tick = millisecond;
        for (std::uint32_t i = 0; i < 40; ++i) {
            scene.wait(3).play({a.write(i)});
            if (i == 20) scene.advance(7).clock_tick = 1;
            scene.play({b.ack(i).msn(i + 1)}).clock_tick = millisecond;
            if (i % 2 == 0) scene.wait(3).play({b.write(900 + i / 2), a.ack(900 + i / 2).msn(i / 2 + 1)});
        }
        return scene.engine.report();
    };
    CHECK((report(true) == report(false)));
}

TEST_CASE("the wait for a timer is recovery, and the longest silence") {
    Scene scene;
    scene.settle(100).play({a.write(100)}).retry(1, {a.write(100)}).play({b.ack(100).msn(11)});
    CHECK(limit_of(scene) == "recovery");
    CHECK(only_connection(scene).longest_silence().length() / fast_round_trip == 1000);
}

TEST_CASE("a sender that CNPs slow down is limited by congestion") {
    const bool has_cnps = GENERATE(false, true);
    Scene scene;
    for (std::uint32_t i = 0; i < 100; ++i) {
        for (const Draft& draft : a.write_message(4 * i, 4096)) scene.wait(3).play({draft});
        scene.play({b.ack(4 * i + 3).msn(i + 1)});
        if (has_cnps && i % 10 == 0) scene.play({b.cnp()});
    }
    CHECK(limit_of(scene) == (has_cnps ? "congestion" : "link"));
}

TEST_CASE("a pause frame's time is congestion, although all is acknowledged") {
    Scene scene;
    scene.settle(100).play(pfc_frame(9, 3, 0xffff)).wait(1000).play(pfc_frame(9, 3, 0));
    scene.play({a.write(100), b.ack(100).msn(11)});
    CHECK(limit_of(scene) == "congestion");
}

TEST_CASE("without the answers, where the time went is unknown") {
    Scene scene;
    for (std::uint32_t i = 0; i < 100; ++i) scene.wait(10).play({a.write(i)});
    CHECK(limit_of(scene) == "unknown");
}

TEST_CASE("the split covers only the period that is asked for") {
    Scene scene;
    const Nanoseconds start = scene.now();
    scene.engine.limit_to({start + 3000 * fast_round_trip, start + second});
    scene.settle(100).play({a.write(100)}).retry(2, {a.write(100)}).play({b.ack(100).msn(11)}).wait(1000);
    for (std::uint32_t psn = 101; psn < 111; ++psn)
        scene.wait(20).play({a.write(psn), b.ack(psn).msn(psn - 89)});
    CHECK(limit_of(scene) == "application 192.0.2.1");
    CHECK(only_connection(scene).a.time[Limit::recovery] == 0);
}
