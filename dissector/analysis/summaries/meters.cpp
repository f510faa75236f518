#include "dissector/analysis/summaries/meters.hpp"

namespace rdmascope::analysis {

void Meters::add_commands(const UpperLayerSummary& upper) {
    for (const OperationSummary& one : upper.operations) {
        std::string operation = operation_name(upper.protocol, one.operation);
        if (operation != "read" && operation != "write" && operation != "flush") operation = "other";
        Commands& sum = commands[{upper.protocol, std::move(operation)}];
        sum.errors += one.errors;
        sum.latencies.merge(one.latencies);
    }
}

void Meters::merge(const Meters& other) {
    packets += other.packets;
    flags.add(other.flags);
    bytes += other.bytes;
    missed_packets += other.missed_packets;
    time_lost = add_time(time_lost, other.time_lost);
    ack_latencies.merge(other.ack_latencies);
    for (const auto& [kind, theirs] : other.commands) {
        commands[kind].errors += theirs.errors;
        commands[kind].latencies.merge(theirs.latencies);
    }
    flows += other.flows;
    evicted_flows += other.evicted_flows;
}

}  // namespace rdmascope::analysis
