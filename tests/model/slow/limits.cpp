#include "tests/model/slow/limits.hpp"

#include <fmt/format.h>

#include <numeric>

#include "tests/model/slow/analyst.hpp"
#include "tests/support/random.hpp"

namespace rdmascope::model {
namespace {

using analysis::Limit;

constexpr std::uint32_t stream_mtu = 4096;

/// One sender, captured on its own host. The path has one bottleneck, which may be the sender's link.
struct Stream {
    explicit Stream(std::uint64_t seed)
        : random(seed), truth(random.one_of({Limit::window, Limit::link, Limit::application})) {
        const double own = random.one_of({25.0, 100.0, 200.0, 400.0});
        packet_time = (stream_mtu + 82) * 8 / own;
        bottleneck_time =
            packet_time * (truth == Limit::link && random.chance(0.5) ? random.one_of({2, 4}) : 1);
        packets = random.one_of({1, 1, 2, 4, 16});
        reads = random.chance(0.3);
        tick = random.chance(0.25) ? 1000 : 1;
        starts_in_mid_stream = random.chance(0.5);
        const double message_time = packets * bottleneck_time;
        if (truth == Limit::window) {
            depth = random.one_of({1, 2, 4, 8, 16});
            round_trip = std::max(6000.0, depth * message_time * static_cast<double>(random.between(4, 40)));
        } else {
            round_trip = static_cast<double>(random.between(3000, 20'000));
            const double to_fill = (round_trip + 3000) / message_time + 1;
            depth = truth == Limit::link
                        ? static_cast<std::uint32_t>(to_fill * static_cast<double>(random.between(2, 4)))
                        : random.between(1, 16);
        }
        if (truth == Limit::application)
            think = (round_trip + depth * message_time) * static_cast<double>(random.between(3, 100));
    }

    /// With `think`, the application posts `depth` messages, waits for them all, and thinks.
    void play(const FrameSink& sink) const {
        testing::Random noise = random;
        const testing::Sender sender{.mtu = stream_mtu}, peer = sender.peer();
        const std::uint32_t messages = std::max(400U, 12 * depth), length = packets * stream_mtu;
        std::vector<std::pair<double, testing::Draft>> seen;
        std::vector<double> completed;
        double wire_free = 0, bottleneck_free = 0;
        for (std::uint32_t i = 0; i < messages; ++i) {
            const double posted = i < depth    ? 0
                                  : think != 0 ? completed[i / depth * depth - 1] + think
                                               : completed[i - depth];
            wire_free = std::max(wire_free, posted + static_cast<double>(noise.between(900, 1100)));
            if (reads) seen.emplace_back(wire_free += 10, sender.read(i * packets, length));
            for (std::uint32_t k = 0; k < packets; ++k) {
                if (!reads)
                    seen.emplace_back(wire_free += packet_time, sender.write_part(i * packets, length, k));
                bottleneck_free = std::max(bottleneck_free, wire_free) + bottleneck_time;
                if (reads)
                    seen.emplace_back(bottleneck_free + round_trip,
                                      peer.response_part(i * packets, length, k).msn(i + 1));
            }
            completed.push_back(bottleneck_free + round_trip);
            if (!reads) seen.emplace_back(completed.back(), peer.ack((i + 1) * packets - 1).msn(i + 1));
        }
        std::ranges::stable_sort(seen, {}, [](const auto& one) { return one.first; });
        testing::Bytes frame;
        for (const auto& [time, draft] :
             std::span(seen).subspan(starts_in_mid_stream ? seen.size() / 3 : 0)) {
            const std::uint32_t on_wire = encode(draft, frame, 80);
            sink((1'700'000'000'000'000'000 + static_cast<Nanoseconds>(time)) / tick * tick, frame, on_wire);
        }
    }

    testing::Random random;
    Limit truth;
    std::uint32_t depth = 1;
    /// In a message.
    std::uint32_t packets = 1;
    bool reads = false;
    bool starts_in_mid_stream = false;
    Nanoseconds tick = 1;
    /// In nanoseconds.
    double packet_time = 0;
    double bottleneck_time = 0;
    double round_trip = 0;
    double think = 0;
};

}  // namespace

bool check_limits(std::uint64_t first_seed, std::uint64_t runs) {
    constexpr std::uint64_t one_unknown_in = 20;
    std::uint64_t wrong = 0, unknown = 0;
    for (std::uint64_t seed = first_seed; seed < first_seed + runs; ++seed) {
        const Stream stream(seed);
        const auto play = std::bind_front(&Stream::play, &stream);
        const analysis::Summary summary = summary_of(play);
        const analysis::Report report = make_report(summary);
        const analysis::Connection& connection = report.connections.at(0);
        const auto parts = connection.time_parts();
        const bool adds_up = std::accumulate(parts.begin(), parts.end(), Nanoseconds{0}) ==
                             connection.last_time - connection.first_time;
        const Limit limit = connection.limited_by();
        unknown += limit == Limit::unknown;
        if ((limit == stream.truth || limit == Limit::unknown) && adds_up &&
            report.outcome == analysis::Outcome::healthy && summary == summary_of(play, false))
            continue;
        ++wrong;
        fmt::print(
            "WRONG: seed {}: {}, not {}, and {}; {} {} of {} packets, round trip {}, bottleneck {}, tick "
            "{}{}\n",
            seed, name(limit), name(stream.truth), name(report.outcome), stream.depth,
            stream.reads ? "READs" : "WRITEs", stream.packets, stream.round_trip,
            stream.bottleneck_time / stream.packet_time, stream.tick,
            stream.starts_in_mid_stream ? ", mid-stream" : "");
    }
    fmt::print("{} connections; {} judged wrongly, {} unknown\n", runs, wrong, unknown);
    return wrong == 0 && unknown * one_unknown_in <= runs;
}

}  // namespace rdmascope::model
