// A seeded job: which collective its hosts run, how long they compute, and who is at fault.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace rdmascope::model {

using Nanoseconds = std::int64_t;

enum class Collective : std::uint8_t { ring, tree, all_to_all, pairwise, doubling, star, double_tree };

/// One thing that a host does, in the order of its program.
struct Action {
    enum class Kind : std::uint8_t { send, receive, clear, await_clearance };
    Kind kind{};
    std::uint32_t peer = 0;
};

struct JobPlan {
    explicit JobPlan(std::uint64_t plan_seed);

    /// One collective, for one host.
    std::vector<Action> actions_of(std::uint32_t host) const;
    /// Ring, tree and all-to-all: those for which the share of stragglers that are found has a floor.
    bool is_core() const { return collective <= Collective::pairwise; }
    std::string describe() const;

    std::uint64_t seed;
    Collective collective{};
    std::uint32_t hosts = 0;
    /// Children of a node of the tree.
    std::uint32_t arity = 2;
    std::uint32_t iterations = 0;
    std::uint32_t packets_in_message = 1;
    /// With more than one, each collective runs beside the computing for the next.
    std::uint32_t buckets = 1;
    /// A receiver must send NCCL's clear-to-send for each message.
    bool has_clearances = false;
    double gigabits = 100;
    /// From a host to the switch.
    Nanoseconds cable = 0;
    /// The computing of one iteration, as a multiple of a collective's time.
    double compute = 0;
    /// As shares of the computing: how it varies in each iteration, and from host to host.
    double jitter = 0;
    double spread = 0;
    /// Of the captures' clocks.
    Nanoseconds tick = 1;
    bool starts_in_mid_job = false;

    struct Straggler {
        std::uint32_t host = 0;
        /// As a share of a healthy iteration.
        double delay = 0;
    };
    std::vector<Straggler> stragglers;
    /// A straggler posts its clear-to-sends in time, and only its data is late.
    bool clears_in_time = false;
    /// It stops before the last iteration.
    std::optional<std::uint32_t> hung_host;
    std::optional<std::uint32_t> slow_link_host;
    /// That link is slower, and not longer.
    bool has_low_speed = false;
};

}  // namespace rdmascope::model
