// Findings about hosts that hold a job up: straggler and slow_path.
#pragma once

#include "dissector/analysis/findings/finding.hpp"

namespace rdmascope::analysis {

struct JobJudgement {
    /// How far the hosts could be compared, from least to most.
    enum class Coverage : std::uint8_t {
        /// Nothing looks like a job.
        no_job,
        /// A host takes turns with others, but the capture has only its own traffic.
        one_host,
        /// The capture misses too many packets.
        lossy_capture,
        /// Some hosts of a job have no capture, or too few rounds in it.
        some_hosts,
        all_hosts,
    };

    Coverage coverage = Coverage::no_job;
    /// For each host that was compared, how long the others waited for it. In the order of the addresses.
    std::map<wire::Address, Nanoseconds> waited_for;
    std::vector<Conclusion> conclusions;
};

JobJudgement examine_jobs(const Summary& summary, std::uint64_t reported_drops);

/// The NCCL ranks that the clear-to-sends give each host, ascending.
std::map<wire::Address, std::vector<std::uint32_t>> find_ranks(const auto& connections) {
    std::map<wire::Address, std::vector<std::uint32_t>> ranks;
    for (const ConnectionSummary& one : connections) {
        for (const auto& [receiver, sender] : {std::pair(&one.a, &one.b), std::pair(&one.b, &one.a)}) {
            if (!receiver->upper) continue;
            for (const std::uint32_t rank : receiver->upper->senders_ranks)
                add_rank(ranks[sender->address], rank);
        }
    }
    return ranks;
}

}  // namespace rdmascope::analysis
