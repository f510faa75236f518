// Which hosts of a job are late, hang, or have a slow link. ../README.md gives the reasoning.
#pragma once

#include "dissector/analysis/job/members.hpp"

namespace rdmascope::analysis {

struct Lateness {
    /// What shows it.
    enum class Sign : std::uint8_t {
        /// It takes longer from its last input to its next request than the hosts that are like it.
        slow_to_answer,
        /// It sits on more input than the others do.
        holds_input,
        /// It is silent through turns that the others take.
        misses_turn,
    };

    Sign sign{};
    /// Of the job's time.
    double share = 0;
};

/// One for each member.
std::vector<Lateness> measure_lateness(const Job& job);

/// The member that has its input and has stopped, while all others wait.
const JobHost* find_hung(const Job& job);

struct SlowLink {
    const JobHost* member = nullptr;
    /// Its own and the others'. One pair of these is 0.
    Nanoseconds round_trip = 0;
    Nanoseconds usual_round_trip = 0;
    double bits_per_second = 0;
    double usual_bits_per_second = 0;
    double share = 0;
};

std::vector<SlowLink> find_slow_links(const Job& job);

}  // namespace rdmascope::analysis
