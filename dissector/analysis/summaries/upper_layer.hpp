// What the payloads of one flow have shown: a storage client's commands, or an NCCL receiver's waits.
#pragma once

#include "dissector/analysis/events/event.hpp"
#include "dissector/analysis/summaries/latency.hpp"
#include "dissector/analysis/summaries/tally.hpp"

namespace rdmascope::analysis {

struct OperationSummary {
    std::uint16_t operation = 0;
    std::uint64_t commands = 0;
    /// Replies with any status but success.
    std::uint64_t errors = 0;
    std::uint64_t unanswered = 0;
    LatencyHistogram latencies;

    bool operator==(const OperationSummary&) const = default;
};

/// The replies to one operation that had one status.
struct StatusSummary {
    std::uint16_t operation = 0;
    std::uint32_t status = 0;
    Tally replies;

    bool operator==(const StatusSummary&) const = default;
};

/// The slow commands of one operation that had one cause.
struct DelaySummary {
    std::uint16_t operation = 0;
    Delay cause{};
    Tally commands;
    std::uint64_t unanswered = 0;
    /// See event::Command. It holds for one of them at least.
    bool is_far_too_slow = false;

    bool operator==(const DelaySummary&) const = default;
};

struct SlowCommand {
    event::Command command;
    FrameNumber frame = 0;
    FrameNumber reply_frame = 0;

    bool operator==(const SlowCommand&) const = default;
};

struct UpperLayerSummary {
    static constexpr std::size_t most_statuses = 64, most_slow_commands = 32, most_ranks = 16;

    /// For storage. The lists are in the order of their first entries.
    wire::StorageProtocol protocol{};
    std::vector<OperationSummary> operations;
    std::vector<StatusSummary> statuses;
    std::vector<DelaySummary> delays;
    /// The slowest first.
    std::vector<SlowCommand> slowest;

    /// For NCCL: the peer's ranks, ascending, and the sums of event::ClearedData.
    std::vector<std::uint32_t> senders_ranks;
    Nanoseconds receiver_took = 0;

    /// Whether add() has a use for it.
    static bool counts(const Event& event) {
        return event.as<event::Command>() != nullptr || event.as<event::ClearedData>() != nullptr;
    }
    void add(const Event& event);
    void merge(const UpperLayerSummary& later);

    bool is_storage() const { return !operations.empty(); }
    /// Whether a command was slow or has failed.
    bool is_troubled() const;
    bool operator==(const UpperLayerSummary&) const = default;

private:
    void add_command(const Event& event, const event::Command& command);
    OperationSummary& edit_operation(std::uint16_t operation);
    /// Null if the list is full.
    StatusSummary* edit_status(std::uint16_t operation, std::uint32_t status);
    DelaySummary& edit_delay(std::uint16_t operation, Delay cause);
    void list_if_slowest(const SlowCommand& slow);
};

/// Keeps `ranks` ascending, with each rank once, and no longer than UpperLayerSummary::most_ranks.
void add_rank(std::vector<std::uint32_t>& ranks, std::uint32_t rank);

}  // namespace rdmascope::analysis
