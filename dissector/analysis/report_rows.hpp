// The report's tables that sum over connections: storage commands, and hosts.
#pragma once

#include <string>

#include "dissector/analysis/summaries/summary.hpp"

namespace rdmascope::analysis {

/// One operation between one client and one server.
struct StorageRow {
    wire::StorageProtocol protocol{};
    wire::Address client;
    wire::Address server;
    std::string operation;
    std::uint64_t commands = 0;
    std::uint64_t errors = 0;
    std::uint64_t unanswered = 0;
    std::optional<Latency> latency;
    /// How often each status came, but for success.
    std::map<std::uint32_t, std::uint64_t> statuses;
    std::vector<std::uint32_t> streams;

    bool operator==(const StorageRow&) const = default;
};

/// Its cause is never Delay::server_or_lost_reply.
struct SlowCommandRow : SlowCommand {
    std::uint32_t stream = 0;
    wire::Address client;
    wire::Address server;

    bool operator==(const SlowCommandRow&) const = default;
};

struct HostRow {
    wire::Address address;
    std::uint64_t connections = 0;
    std::uint64_t sent_packets = 0;
    std::uint64_t sent_bytes = 0;
    std::uint64_t received_bytes = 0;
    /// These three are of its own requests.
    std::uint64_t retransmissions = 0;
    std::uint64_t timeouts = 0;
    Nanoseconds time_lost = 0;
    /// The kinds of the warnings and errors that blame it.
    std::vector<FindingKind> blamed_for;
    std::vector<std::uint32_t> ranks;
    /// How long the job waited for it. Both are set only if it was compared with other hosts.
    std::optional<Nanoseconds> waited_for;
    Boxed<HostTurns> turns;

    bool is_straggler() const { return std::ranges::count(blamed_for, FindingKind::straggler) != 0; }
    bool operator==(const HostRow&) const = default;
};

struct Report;
struct JobJudgement;

/// Fills the report's `storage`, `slow_commands` and `host_rows` from its connections and findings.
void add_rows(Report& report, const JobJudgement& job, std::vector<HostTurns> turns);

std::string_view name(Delay cause);

}  // namespace rdmascope::analysis
