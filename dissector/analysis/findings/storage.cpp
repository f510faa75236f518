// Findings about storage commands: slow_server and command_error.
#include "dissector/analysis/findings/rules.hpp"

namespace rdmascope::analysis {
namespace {

const OperationSummary* find_operation(const UpperLayerSummary& upper, std::uint16_t operation) {
    const auto found = std::ranges::find(upper.operations, operation, &OperationSummary::operation);
    return found != upper.operations.end() ? &*found : nullptr;
}

/// A command now and then that is a little slow is only noted. So are the steps of a mount.
bool is_harmful(const facts::SlowServer::Operation& one, const DelaySummary& delay,
                wire::StorageProtocol protocol) {
    constexpr std::uint64_t fewest_for_habit = 3, one_in = 100;
    const bool is_stall =
        delay.is_far_too_slow && (moves_data(protocol, one.operation) || one.unanswered != 0 ||
                                  one.operation == wire::storage_operation::unknown);
    return is_stall || (one.slow >= fewest_for_habit && one.slow * one_in >= one.all);
}

void examine_slow_server(const Direction& direction, const UpperLayerSummary& upper, Case& found) {
    std::vector<const DelaySummary*> delays;
    for (const DelaySummary& delay : upper.delays) {
        if (settle_delay(delay.cause, direction.connection) == Delay::server) delays.push_back(&delay);
    }
    if (delays.empty()) return;
    std::ranges::stable_sort(delays, std::greater(),
                             [](const DelaySummary* one) { return one->commands.time_lost; });

    facts::SlowServer slow{.protocol = upper.protocol, .ack_time = direction.sender.shortest_round_trip};
    Tally evidence;
    Severity severity = Severity::info;
    for (const DelaySummary* delay : delays) {
        auto at =
            std::ranges::find(slow.operations, delay->operation, &facts::SlowServer::Operation::operation);
        auto& one = at != slow.operations.end()
                        ? *at
                        : slow.operations.emplace_back(facts::SlowServer::Operation{delay->operation});
        one.slow += delay->commands.count;
        one.unanswered += delay->unanswered;
        one.longest = std::max(one.longest, delay->commands.longest_wait.length());
        if (const OperationSummary* all = find_operation(upper, delay->operation)) {
            one.all = all->commands;
            one.latency = all->latencies.percentiles();
        }
        slow.fits_timer |= delay->cause == Delay::server_or_lost_reply;
        evidence.merge(delay->commands);
        if (is_harmful(one, *delay, upper.protocol)) severity = Severity::warning;
    }
    // Commands overlap, so their times may add up to more than has passed.
    evidence.time_lost = std::min(evidence.time_lost, evidence.when.value_or(Interval{}).length());
    found.add(direction.conclude(FindingKind::slow_server, severity,
                                 direction.is_whole ? Confidence::likely : Confidence::possible, evidence,
                                 Blame::Part::application, Place::receivers_side, slow));
}

void examine_command_errors(const Direction& direction, const UpperLayerSummary& upper, Case& found) {
    facts::CommandErrors errors{upper.protocol};
    Tally evidence;
    for (const StatusSummary& status : upper.statuses) {
        if (!is_failure(upper.protocol, status.operation, status.status)) continue;
        const OperationSummary* all = find_operation(upper, status.operation);
        if (all != nullptr &&
            std::ranges::count(errors.failures, status.operation, &StatusSummary::operation) == 0)
            errors.commands += all->commands;
        errors.failures.push_back(status);
        evidence.merge(status.replies);
    }
    if (errors.failures.empty()) return;
    std::ranges::stable_sort(errors.failures, std::greater(),
                             [](const StatusSummary& one) { return one.replies.count; });
    found.add(direction.conclude(FindingKind::command_error, Severity::error, Confidence::proven, evidence,
                                 Blame::Part::application, Place::receivers_side, errors));
}

}  // namespace

Delay settle_delay(Delay cause, const ConnectionSummary& connection) {
    if (cause != Delay::server_or_lost_reply) return cause;
    // A reply that is lost before the capture point leaves no trace. So it depends on whether others were
    // lost.
    const auto has_lost = [](const End& end) {
        return end.troubles.sum({Flag::timeout, Flag::nak_seq}).count != 0;
    };
    return has_lost(connection.a) || has_lost(connection.b) ? Delay::network : Delay::server;
}

void examine_storage(const Direction& direction, Case& found) {
    if (!direction.sender.is_storage_client()) return;
    examine_slow_server(direction, *direction.sender.upper, found);
    examine_command_errors(direction, *direction.sender.upper, found);
}

}  // namespace rdmascope::analysis
