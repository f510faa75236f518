#include "tests/model/slow/job_plan.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <cmath>
#include <map>

#include "tests/support/random.hpp"

namespace rdmascope::model {
namespace {

using Kind = Action::Kind;

double log_uniform(testing::Random& random, double low, double high) {
    return low * std::pow(high / low, static_cast<double>(random.below(1000)) / 999);
}

/// A reduce to the root and a broadcast from it. With `is_mirrored`, the hosts stand in the opposite order.
void add_tree(const JobPlan& plan, std::uint32_t host, bool is_mirrored, std::vector<Action>& up,
              std::vector<Action>& down) {
    const auto place = [&](std::uint32_t one) { return is_mirrored ? plan.hosts - 1 - one : one; };
    const std::uint32_t node = place(host), first_child = node * plan.arity + 1;
    const std::uint32_t end = std::min(plan.hosts, first_child + plan.arity);
    for (std::uint32_t child = first_child; child < end; ++child) up.push_back({Kind::receive, place(child)});
    if (node != 0) {
        up.push_back({Kind::send, place((node - 1) / plan.arity)});
        down.push_back({Kind::receive, place((node - 1) / plan.arity)});
    }
    for (std::uint32_t child = first_child; child < end; ++child) down.push_back({Kind::send, place(child)});
}

std::vector<Action> data_actions(const JobPlan& plan, std::uint32_t host) {
    const std::uint32_t n = plan.hosts;
    std::vector<Action> first, then;
    const auto exchange = [&](std::uint32_t to, std::uint32_t from, std::vector<Action>& receives) {
        first.push_back({Kind::send, to});
        receives.push_back({Kind::receive, from});
    };
    switch (plan.collective) {
        case Collective::ring:
            for (std::uint32_t step = 0; step < 2 * (n - 1); ++step)
                exchange((host + 1) % n, (host + n - 1) % n, first);
            break;
        case Collective::all_to_all:
        case Collective::pairwise:
            for (std::uint32_t step = 1; step < n; ++step)
                exchange((host + step) % n, (host + n - step) % n,
                         plan.collective == Collective::pairwise ? first : then);
            break;
        case Collective::doubling:
            for (std::uint32_t bit = 1; bit < n; bit *= 2) exchange(host ^ bit, host ^ bit, first);
            break;
        case Collective::double_tree: add_tree(plan, host, true, first, then); [[fallthrough]];
        case Collective::tree:
        case Collective::star: add_tree(plan, host, false, first, then);
    }
    first.insert(first.end(), then.begin(), then.end());
    return first;
}

}  // namespace

JobPlan::JobPlan(std::uint64_t plan_seed) : seed(plan_seed) {
    using enum Collective;
    testing::Random random(seed);
    collective = random.one_of(
        {ring, ring, ring, tree, tree, tree, all_to_all, all_to_all, pairwise, doubling, star, double_tree});
    const std::uint64_t size = random.below(100);
    hosts = size < 15   ? 4
            : size < 70 ? random.between(5, 16)
            : size < 96 ? random.between(17, 64)
            : size < 99 ? random.between(65, 255)
                        : 256;
    if (collective == doubling) hosts = std::bit_floor(hosts);
    arity = collective == star ? hosts : collective == tree ? random.one_of({2, 2, 3, 4}) : 2;
    // The packets of a ring, and of all to all, grow with the square of the hosts.
    const bool is_large =
        hosts > 48 && (collective == ring || collective == all_to_all || collective == pairwise);
    iterations = is_large ? 8 : random.between(10, 24);
    packets_in_message = is_large ? 1 : random.between(1, 4);
    buckets = random.chance(0.35) ? (is_large ? 2 : random.between(2, 4)) : 1;
    has_clearances = !is_large && (collective == ring || collective == tree) && random.chance(0.25);
    gigabits = random.one_of({25.0, 100.0, 200.0, 400.0});
    cable = random.between(400, 2500);
    compute = log_uniform(random, 1, 30);
    jitter = random.one_of({0.002, 0.01, 0.03, 0.05});
    spread = random.one_of({0.0, 0.01, 0.02});
    tick = random.chance(0.25) ? 1000 : 1;
    starts_in_mid_job = random.chance(0.5);
    clears_in_time = has_clearances && random.chance(0.5);

    const std::uint32_t host = random.below(hosts);
    const std::uint64_t fault = random.below(100);
    if (fault < 60) stragglers.push_back({host, log_uniform(random, 0.08, 3)});
    if (fault < 15)
        stragglers.push_back({(host + 1 + static_cast<std::uint32_t>(random.below(hosts - 1))) % hosts,
                              log_uniform(random, 0.08, 3)});
    if (fault >= 60 && fault < 68) hung_host = host;
    if (fault >= 68 && fault < 76) slow_link_host = host;
    has_low_speed = packets_in_message > 1 && random.chance(0.5);
}

std::vector<Action> JobPlan::actions_of(std::uint32_t host) const {
    std::vector<Action> data = data_actions(*this, host);
    if (!has_clearances) return data;
    // A receiver keeps a few clear-to-sends ahead.
    constexpr std::uint32_t ahead = 4;
    std::vector<Action> first, then;
    std::map<std::uint32_t, std::uint32_t> expected;
    for (const Action& action : data) {
        if (action.kind == Kind::receive && ++expected[action.peer] <= ahead)
            first.push_back({Kind::clear, action.peer});
    }
    for (const Action& action : data) {
        if (action.kind == Kind::send) then.push_back({Kind::await_clearance, action.peer});
        then.push_back(action);
        if (action.kind == Kind::receive && expected[action.peer]-- > ahead)
            then.push_back({Kind::clear, action.peer});
    }
    first.insert(first.end(), then.begin(), then.end());
    return first;
}

std::string JobPlan::describe() const {
    constexpr std::array<std::string_view, 7> names{"ring",     "tree", "all_to_all", "pairwise",
                                                    "doubling", "star", "double_tree"};
    std::string text = fmt::format(
        "seed {}: {} of {} hosts, arity {}, {} buckets, compute {:.1f}, jitter {}, spread {}, tick {}{}{}",
        seed, names.at(static_cast<std::size_t>(collective)), hosts, arity, buckets, compute, jitter, spread,
        tick, has_clearances ? ", NCCL" : "", clears_in_time ? " in time" : "");
    for (const Straggler& one : stragglers)
        text += fmt::format(", host {} late by {:.2f}", one.host, one.delay);
    if (hung_host) text += fmt::format(", host {} hangs", *hung_host);
    if (slow_link_host)
        text += fmt::format(", host {} has a {} link", *slow_link_host, has_low_speed ? "slow" : "long");
    return text;
}

}  // namespace rdmascope::model
