// Captures of hardware: skew between the directions, a long link, a sample, and a coarse clock.
#include <map>

#include "tests/analysis/scene.hpp"

using namespace rdmascope::testing;

namespace {

/// WRITEs at a steady pace from a go-back-N sender, captured at its port.
struct Stream {
    std::uint32_t packets = 2000;
    Nanoseconds spacing = 90;
    Nanoseconds round_trip = 4 * microsecond;
    std::uint32_t packets_per_ack = 1;
    /// This one is lost beyond the capture point, once.
    std::optional<std::uint32_t> lost;
    /// Added to the timestamps of the responses.
    Nanoseconds skew = 0;

    /// Returns how many packets were resent.
    std::uint64_t play(Scene& scene) const {
        std::multimap<Nanoseconds, Bytes> frames;
        std::optional<Nanoseconds> nak_arrives;
        std::uint32_t psn = 0, expected = 0;
        std::uint64_t sent = 0;
        for (Nanoseconds now = scene.now(); expected < packets; now += spacing) {
            if (nak_arrives && *nak_arrives < now) psn = expected, nak_arrives.reset();
            if (psn == packets) continue;
            frames.emplace(now, encode(a.write(psn)));
            const Nanoseconds answered = now + round_trip;
            if (psn == expected && sent != lost) {
                if (++expected % packets_per_ack == 0)
                    frames.emplace(answered + skew, encode(b.ack(psn).msn(expected)));
            } else if (psn > expected && !nak_arrives) {
                frames.emplace(answered + skew, encode(b.nak(expected).msn(expected)));
                nak_arrives = answered;
            }
            ++psn, ++sent;
        }
        for (const auto& [time, bytes] : frames) scene.play_at(time, bytes);
        return sent - packets;
    }
};

/// The kinds of the findings, whatever their confidence.
std::string kinds(const Report& report) {
    std::string text;
    for (const auto& finding : report.findings)
        text.append(text.empty() ? "" : " ").append(name(finding.kind));
    return text;
}

}  // namespace

TEST_CASE("skew of more than a round trip between the directions raises no false alarm") {
    Stream stream{.packets_per_ack = GENERATE(1U, 8U), .skew = GENERATE(-5, 5) * microsecond};
    CAPTURE(stream.packets_per_ack, stream.skew);
    Scene scene;
    SECTION("on healthy traffic") {
        stream.play(scene);
        CHECK(scene.flags().empty());
        CHECK(scene.verdict().empty());
        CHECK(outcome(scene.engine.report()) == "healthy");
    }
    SECTION("beside a loss") {
        stream.lost = 1000;
        const std::uint64_t resent = stream.play(scene);
        const Report report = scene.engine.report();
        CHECK(report.totals[Flag::retransmission] == resent);
        CHECK(kinds(report) == "network_loss");
    }
    CHECK(scene.engine.report().connections.size() == 1);
    CHECK(scene.engine.report().missed_packets == 0);
}

TEST_CASE("a loss costs its round trip, however many packets are in flight") {
    const std::uint32_t in_flight = GENERATE(16'384U, 50'000U);
    Stream stream{.packets = 2 * in_flight + 1024, .packets_per_ack = 64, .lost = in_flight + 100};
    stream.round_trip = in_flight * stream.spacing;
    CAPTURE(in_flight);
    Scene scene;
    const std::uint64_t resent = stream.play(scene);
    const Report report = scene.engine.report();
    REQUIRE(kinds(report) == "network_loss");
    CHECK(report.findings[0].time_lost > stream.round_trip * 99 / 100);
    CHECK(report.findings[0].time_lost < stream.round_trip * 101 / 100);
    CHECK(scene.says("Suspect: the path between the capture point and 192.0.2.2"));
    CHECK(report.totals[Flag::retransmission] == resent);
    CHECK(report.missed_packets == 0);
}

TEST_CASE("a sample of 1 in 1,000 is neither complete nor healthy, and has no fault") {
    const bool has_acks = GENERATE(true, false);
    Scene scene;
    const Nanoseconds start = scene.now(), spacing = 90;
    for (std::uint32_t psn = 0; psn < 100'000; psn += 1000) {
        scene.play_at(start + psn * spacing, encode(a.write(psn)));
        const std::uint32_t answered = psn + 400;
        if (has_acks)
            scene.play_at(start + answered * spacing + fast_round_trip,
                          encode(b.ack(answered).msn(answered + 1)));
    }
    CAPTURE(has_acks);
    const Report report = scene.engine.report();
    CHECK(outcome(report) == "not_judged");
    CHECK(report.obstacle == rdmascope::analysis::Obstacle::sample);
    REQUIRE(kinds(report) == (has_acks ? "capture_loss" : "capture_loss one_sided_capture"));
    CHECK(scene.says("is a sample: it has about 1 in 99"));
}

TEST_CASE("timestamps of a millisecond") {
    Stream stream{.packets = 5000, .spacing = microsecond};
    Scene scene;
    scene.clock_tick = millisecond;
    SECTION("raise no alarm on healthy traffic") {
        stream.play(scene);
        CHECK(scene.flags().empty());
        CHECK(outcome(scene.engine.report()) == "healthy");
    }
    SECTION("show a loss, and take its repeats neither for copies nor for a timeout") {
        // In the middle of a tick, and just before the next.
        stream.lost = GENERATE(2500U, 2997U);
        const std::uint64_t resent = stream.play(scene);
        const Report report = scene.engine.report();
        CHECK(kinds(report) == "network_loss");
        CHECK(report.totals[Flag::retransmission] == resent);
        CHECK(report.totals[Flag::timeout] + report.totals[Flag::duplicate] == 0);
    }
    SECTION("show a timeout that lasts many ticks, with its wait to within one") {
        stream.play(scene);
        scene.play({a.write(5000)}).advance(67 * millisecond).play({a.write(5000), b.ack(5000).msn(5001)});
        const Report report = scene.engine.report();
        REQUIRE(kinds(report) == "timeout");
        CHECK(report.findings[0].time_lost >= 66 * millisecond);
        CHECK(report.findings[0].time_lost <= 68 * millisecond);
    }
}
