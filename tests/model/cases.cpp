#include "tests/model/cases.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "tests/support/random.hpp"

namespace rdmascope::model {
namespace {

using testing::Random;

Message& append(Work& work, Verb verb, std::uint32_t length, Nanoseconds posted) {
    return work.messages.emplace_back(Message{.verb = verb,
                                              .first = work.end(),
                                              .packets = work.sender.packets_for(length),
                                              .length = length,
                                              .posted = posted});
}

/// Puts a WRITE with the misdeed among a connection's messages, after the first.
template <Misdeed misdeed>
void misbehave(Scenario& scenario, Random& random) {
    Work& work = scenario.connections[random.below(scenario.connections.size())].work[0];
    std::vector<Message> rest = std::exchange(work.messages, {});
    const std::size_t culprit = random.between(1, std::ssize(rest) - 1);
    for (std::size_t i = 0; i < rest.size(); ++i) {
        if (i == culprit) {
            const std::uint32_t length = random.chance(0.5) ? 64 : random.between(1, 4 * work.sender.mtu);
            append(work, Verb::write, length, rest[i].posted).misdeed = misdeed;
        }
        rest[i].first = work.end();
        work.messages.push_back(rest[i]);
    }
}

/// Some pauses of the peer outlast the sender's timer.
void pause(Scenario& scenario, Random& random) {
    Link& link = scenario.link;
    const int host = random.chance(0.7) ? 0 : 1;
    const bool per_priority = random.chance(0.8);
    Nanoseconds time = link.round_trip / 2;
    for (std::int64_t count = random.between(1, 3); count > 0; --count) {
        const Nanoseconds from = time + random.between(1, 2 * link.round_trip);
        time = from + std::min(random.between(link.round_trip, 20 * link.round_trip), 3 * millisecond);
        link.pauses.push_back({host, from, time, per_priority});
    }
}

/// The first connection sends steadily, stops and goes on. The others send throughout.
void stall(Scenario& scenario, Random& random) {
    scenario.connections.resize(std::min<std::size_t>(scenario.connections.size(), 3));
    Nanoseconds end = 0;
    for (Connection& connection : scenario.connections) {
        Work& work = connection.work[0];
        work.messages.clear();
        const Verb verb = random.one_of({Verb::send, Verb::write, Verb::read});
        const std::uint32_t length = random.one_of<std::uint32_t>({64, 2 * work.sender.mtu});
        if (&connection != scenario.connections.data()) {
            const Nanoseconds period = random.between(50, 200) * millisecond;
            for (Nanoseconds time = 0; time < end + period; time += period) append(work, verb, length, time);
            continue;
        }
        const Nanoseconds period = random.between(5, 40) * millisecond;
        for (std::int64_t count = random.between(15, 40); count > 0; --count)
            append(work, verb, length, end += period);
        append(work, verb, length, end += random.between(1200, 3000) * millisecond).ends_stall = true;
        for (std::int64_t count = random.between(5, 20); count > 0; --count)
            append(work, verb, length, end += period);
    }
}

void fail_to_connect(Scenario& scenario, Random& random) {
    Connection& connection = scenario.connections.back();
    connection.cm_answer = random.one_of({CmAnswer::accept, CmAnswer::reject, CmAnswer::none});
    if (connection.cm_answer == CmAnswer::accept) connection.lost_cm_requests = random.between(1, 3);
    // The first, and the 15 retries that it announces.
    if (connection.cm_answer == CmAnswer::none) connection.lost_cm_requests = 16;
    // REQs that are lost before the capture point leave no trace, so that is the rarer side.
    scenario.link.broken_side = random.chance(0.85) ? 1 : 0;
}

/// The hosts use jumbo frames, and a link between them does not. Small messages still pass.
void narrow_link(Scenario& scenario, Random& random) {
    scenario.link.largest_payload = 1400;
    for (Connection& connection : scenario.connections) {
        const std::uint32_t mtu = random.one_of({2048, 4096});
        for (Work& work : connection.work) {
            work.sender.mtu = mtu;
            for (const Message& old : std::exchange(work.messages, {}))
                append(work, old.verb,
                       old.verb == Verb::atomic ? old.length
                       : random.chance(0.7)     ? random.between(1, 1400)
                                                : random.between(mtu, 4 * mtu),
                       old.posted);
        }
    }
}

void skew(Scenario& scenario, Random& random) {
    const Nanoseconds round_trip = scenario.link.round_trip;
    const Nanoseconds lag = random.between(round_trip / 4, random.one_of({1, 2, 5}) * round_trip);
    scenario.tap.lag[random.below(2)] = lag;
}

void round_to_milliseconds(Scenario& scenario, Random&) { scenario.tap.resolution = millisecond; }

/// Repeats each end's messages until a few dozen packets are left in the sample.
void sample(Scenario& scenario, Random& random) {
    const std::int64_t rate = std::llround(8 * std::pow(125, random.below(101) / 100.0));
    if (random.chance(0.5)) {
        scenario.tap.stride = rate;
    } else {
        scenario.tap.miss = 1 - 1.0 / static_cast<double>(rate);
    }
    Position packets = 0;
    for (const Connection& connection : scenario.connections)
        packets += connection.work[0].end() + connection.work[1].end();
    const std::int64_t repeats = rate * random.between(20, 40) / packets;
    for (Connection& connection : scenario.connections) {
        for (Work& work : connection.work) {
            const std::size_t count = work.messages.size();
            const Nanoseconds period = count == 0 ? 0 : work.messages.back().posted;
            for (std::size_t i = 0; i < repeats * count; ++i) {
                const Message model = work.messages[i];
                append(work, model.verb, model.length, model.posted + period);
            }
        }
    }
}

/// WRITEs at 400 Gb/s, which go on for more than a round trip after each loss.
void stretch_link(Scenario& scenario, Random& random) {
    const Position in_flight = random.between(20'000, 60'000);
    Adapter& adapter = scenario.adapter;
    Link& link = scenario.link;
    adapter.spacing = 84;
    link.round_trip = in_flight * adapter.spacing;
    link.jitter = adapter.spacing / 4;
    adapter.queue_depth = adapter.packet_window = 2 * in_flight;
    adapter.ack_interval = 64;
    adapter.timeout = Nanoseconds{4096} << 14;
    Position end = random.between(in_flight / 4, in_flight * 5 / 4);
    for (std::int64_t losses = random.between(1, 2); losses > 0; --losses) {
        link.doomed.push_back(end);
        end += random.between(in_flight * 11 / 10, in_flight * 13 / 10);
    }
    for (Work& work : scenario.connections[0].work) {
        work.sender.mtu = 4096;
        work.messages.clear();
    }
    Work& work = scenario.connections[0].work[0];
    const std::uint32_t length = random.one_of({4, 16, 256}) * work.sender.mtu;
    while (work.end() < end) append(work, Verb::write, length, 0);
}

/// Short connections take turns on the QP numbers of the first few, each with some of its messages.
void reuse_often(Scenario& scenario, Random& random) {
    std::vector<Connection> models = std::exchange(scenario.connections, {});
    models.resize(std::min<std::size_t>(models.size(), 4));
    const bool from_zero = std::ranges::count(scenario.traits, "psn-zero") > 0;
    scenario.idle = std::max(scenario.idle, random.between(1, 20) * millisecond);
    const std::size_t count = random.between(20, 60);
    for (std::size_t i = 0; i < count; ++i) {
        const Connection& model = models[i % models.size()];
        Connection connection{.work = model.work, .wave = i, .may_look_old = i >= models.size()};
        if (connection.may_look_old) connection.predecessor = i - models.size();
        Work& work = connection.work[0];
        if (connection.predecessor && !from_zero) {
            // Further than the old connection went.
            const std::int64_t distance = random.between(100, 4000);
            const std::int64_t near = random.chance(0.5) ? distance : -distance;
            const std::uint32_t old = scenario.connections[*connection.predecessor].work[0].first_psn;
            work.first_psn =
                (old + (random.chance(0.3) ? near : random.between(100, 0xffffff - 100))) & 0xffffff;
        }
        work.messages.clear();
        // One message from PSN 0, again and again, is the same packets as a retry whose ACK was lost: no MSN
        // falls.
        for (std::int64_t left = random.between(from_zero ? 2 : 1, 3); left > 0; --left) {
            const Message& message = model.work[0].messages[random.below(model.work[0].messages.size())];
            append(work, message.verb, message.length, 0);
        }
        scenario.connections.push_back(std::move(connection));
    }
}

struct Case {
    const char* name;
    /// How many runs in a thousand.
    std::uint64_t share;
    /// Changes an ordinary run that was drawn with and without these traits.
    void (*arrange)(Scenario&, Random&);
    Traits with;
    Traits without;
};

/// What one-way traffic on a sound link, captured from start to end, is without; and `more`.
Traits undisturbed(Traits more) {
    more.insert(more.end(), {"faulty", "spraying", "congestion", "coalesced-acks", "qp-reuse", "both-ways",
                             "paced", "stops-early", "mid-stream", "misses", "one-sided", "mirrored"});
    return more;
}

const std::vector<Case>& cases() {
    // A gap would excuse a misdeed, and a retransmission would repeat it.
    static const Traits disorder{"faulty", "spraying", "qp-reuse"};
    static const std::vector<Case> all{
        {"psn-reuse", 18, misbehave<Misdeed::psn_reuse>, {}, disorder},
        {"unexpected-ack", 18, misbehave<Misdeed::unexpected_ack>, {}, disorder},
        {"bad-length", 18, misbehave<Misdeed::bad_length>, {}, disorder},
        {"bad-opcode", 18, misbehave<Misdeed::bad_opcode>, {}, disorder},
        {"pause", 18, pause, {}, {"no-udp", "qp-reuse"}},
        {"stall",
         18,
         stall,
         {"many-qps"},
         {"faulty", "qp-reuse", "both-ways", "paced", "reads", "atomics", "equal-sizes"}},
        {"connect-failure", 20, fail_to_connect, {"cm"}, {"qp-reuse"}},
        {"skew", 60, skew, {"short-link"}, {"one-sided"}},
        {"milliseconds", 50, round_to_milliseconds, {}, {"microseconds"}},
        {"sampled",
         8,
         sample,
         {},
         {"misses", "mirrored", "qp-reuse", "long-pause", "outage", "black-hole", "wrong-key", "rnr"}},
        {"long-link",
         2,
         stretch_link,
         {"headers-only"},
         undisturbed({"many-qps", "selective-repeat", "adaptive-timeout", "reads", "atomics"})},
        {"many-reuses", 15, reuse_often, {}, undisturbed({"cm", "wrap"})},
        {"narrow-link", 20, narrow_link, {}, {"faulty", "qp-reuse", "long-pause"}},
    };
    return all;
}

}  // namespace

Scenario make_scenario(std::uint64_t seed) {
    // Numbers of its own, so that a new case changes no run but those that it takes.
    Random random(seed ^ 0xca5e'0000'0000);
    std::uint64_t lot = random.below(1000);
    for (const Case& one : cases()) {
        if (lot >= one.share) {
            lot -= one.share;
            continue;
        }
        Scenario scenario = draw_scenario(seed, one.with, one.without);
        scenario.traits.insert(scenario.traits.begin(), one.name);
        one.arrange(scenario, random);
        return scenario;
    }
    return draw_scenario(seed, {}, {});
}

}  // namespace rdmascope::model
