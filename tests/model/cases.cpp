#include "tests/model/cases.hpp"

#include <algorithm>
#include <utility>

#include "tests/support/random.hpp"

namespace rdmascope::model {
namespace {

using testing::Random;

constexpr Nanoseconds millisecond = 1'000'000;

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

struct Case {
    const char* name;
    /// How many runs in a thousand.
    std::uint64_t share;
    /// Changes an ordinary run that was drawn with and without these traits.
    void (*arrange)(Scenario&, Random&);
    Traits with;
    Traits without;
};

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
