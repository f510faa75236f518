#include "dissector/analysis/summaries/upper_layer.hpp"

namespace rdmascope::analysis {

void UpperLayerSummary::add(const Event& event) {
    if (const auto* command = event.as<event::Command>()) add_command(event, *command);
    if (const auto* cleared = event.as<event::ClearedData>()) {
        add_rank(senders_ranks, cleared->senders_rank);
        receiver_took = add_time(receiver_took, cleared->receiver_took);
    }
}

void UpperLayerSummary::add_command(const Event& event, const event::Command& command) {
    using Reply = event::Command::Reply;
    protocol = command.protocol;
    OperationSummary& operation = edit_operation(command.operation);
    ++operation.commands;
    operation.unanswered += command.reply == Reply::never;
    if (command.reply == Reply::seen) operation.latencies.add(command.time.length());
    if (const std::uint32_t status = command.status.value_or(0); status != 0) {
        ++operation.errors;
        if (StatusSummary* alike = edit_status(command.operation, status))
            alike->replies.add(event.time, event.frame, event.context);
    }
    if (!command.cause) return;
    DelaySummary& delay = edit_delay(command.operation, *command.cause);
    delay.commands.add(event.time, event.frame, event.context);
    delay.commands.lose(command.time);
    delay.unanswered += command.reply == Reply::never;
    delay.is_far_too_slow |= command.is_far_too_slow;
    list_if_slowest({command, event.context, event.frame});
}

void UpperLayerSummary::merge(const UpperLayerSummary& later) {
    if (!is_storage()) protocol = later.protocol;
    if (protocol == later.protocol) {
        for (const OperationSummary& theirs : later.operations) {
            OperationSummary& ours = edit_operation(theirs.operation);
            ours.commands += theirs.commands;
            ours.errors += theirs.errors;
            ours.unanswered += theirs.unanswered;
            ours.latencies.merge(theirs.latencies);
        }
        for (const StatusSummary& theirs : later.statuses) {
            if (StatusSummary* ours = edit_status(theirs.operation, theirs.status))
                ours->replies.merge(theirs.replies);
        }
        for (const DelaySummary& theirs : later.delays) {
            DelaySummary& ours = edit_delay(theirs.operation, theirs.cause);
            ours.commands.merge(theirs.commands);
            ours.is_far_too_slow |= theirs.is_far_too_slow;
            ours.unanswered += theirs.unanswered;
        }
        for (const SlowCommand& slow : later.slowest) list_if_slowest(slow);
    }
    for (const std::uint32_t rank : later.senders_ranks) add_rank(senders_ranks, rank);
    receiver_took = add_time(receiver_took, later.receiver_took);
}

bool UpperLayerSummary::is_troubled() const {
    return !delays.empty() || std::ranges::any_of(statuses, [&](const StatusSummary& one) {
        return is_failure(protocol, one.operation, one.status);
    });
}

OperationSummary& UpperLayerSummary::edit_operation(std::uint16_t operation) {
    const auto found = std::ranges::find(operations, operation, &OperationSummary::operation);
    return found != operations.end() ? *found : operations.emplace_back(OperationSummary{operation});
}

StatusSummary* UpperLayerSummary::edit_status(std::uint16_t operation, std::uint32_t status) {
    for (StatusSummary& one : statuses) {
        if (one.operation == operation && one.status == status) return &one;
    }
    // Ordinary answers must leave room for failures.
    const std::size_t room = is_failure(protocol, operation, status) ? most_statuses : most_statuses / 2;
    return statuses.size() < room ? &statuses.emplace_back(StatusSummary{operation, status}) : nullptr;
}

DelaySummary& UpperLayerSummary::edit_delay(std::uint16_t operation, Delay cause) {
    for (DelaySummary& one : delays) {
        if (one.operation == operation && one.cause == cause) return one;
    }
    return delays.emplace_back(DelaySummary{operation, cause});
}

void UpperLayerSummary::list_if_slowest(const SlowCommand& slow) {
    const auto latency = [](const SlowCommand& one) { return one.command.time.length(); };
    slowest.insert(std::ranges::upper_bound(slowest, latency(slow), std::greater(), latency), slow);
    if (slowest.size() > most_slow_commands) slowest.pop_back();
}

void add_rank(std::vector<std::uint32_t>& ranks, std::uint32_t rank) {
    const auto at = std::ranges::lower_bound(ranks, rank);
    if ((at == ranks.end() || *at != rank) && ranks.size() < UpperLayerSummary::most_ranks)
        ranks.insert(at, rank);
}

}  // namespace rdmascope::analysis
