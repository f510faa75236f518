// Runs a job's plan, and gives its packets as each capture point sees them.
#pragma once

#include <functional>

#include "tests/model/slow/job_plan.hpp"
#include "tests/support/frames.hpp"

namespace rdmascope::model {

/// Takes a packet's time, its captured bytes and its length on the wire.
using FrameSink = std::function<void(Nanoseconds, const testing::Bytes&, std::uint32_t)>;

class JobRun {
public:
    /// `healthy_iteration` is the time by which the plan's delays are measured, and `collective_time` its
    /// computing.
    JobRun(const JobPlan& plan, Nanoseconds collective_time, Nanoseconds healthy_iteration);

    /// Finds the two times first.
    static JobRun of(const JobPlan& plan);
    /// The share of its time that the job would save if this host had no fault.
    double cost_of(std::uint32_t host) const;

    /// With no host, at a mirror on the switch. A host's clock is off by up to a second, and drifts.
    void capture(std::optional<std::uint32_t> host, const FrameSink& sink) const;

    /// Host 0 is 192.0.2.1.
    static constexpr std::uint32_t first_host = 1;

private:
    struct Packet {
        /// When it leaves its host.
        Nanoseconds time;
        std::uint32_t from;
        std::uint32_t to;
        std::uint32_t psn;
        /// Counts the messages of its kind. For an ACK, the MSN.
        std::uint32_t number;
        std::uint8_t opcode;
        bool is_clearance;
    };
    class Simulation;

    Nanoseconds cable_of(std::uint32_t host) const;
    testing::Draft draft_of(const Packet& packet) const;

    JobPlan plan_;
    Nanoseconds collective_time_;
    Nanoseconds healthy_iteration_;
    Nanoseconds duration_ = 0;
    std::vector<Packet> packets_;
    /// For each host, the packets that it sends or receives.
    std::vector<std::vector<std::uint32_t>> packets_of_;
};

}  // namespace rdmascope::model
