#include "extcap/watch/metrics.hpp"

namespace rdmascope::extcap {
namespace {

constexpr auto counter = Exposition::Type::counter;
constexpr auto gauge = Exposition::Type::gauge;
constexpr auto histogram = Exposition::Type::histogram;

long double seconds(analysis::Nanoseconds time) { return static_cast<long double>(time) / analysis::second; }

void add_one(Exposition& out, std::string_view name, Exposition::Type type, long double value,
             std::string_view help) {
    out.begin(name, type, help);
    out.add(value);
}

void add_traffic(Exposition& out, const analysis::Meters& meters) {
    add_one(out, "rdma_packets_total", counter, meters.packets, "RDMA packets, in both directions.");
    add_one(out, "rdma_payload_bytes_total", counter, meters.bytes,
            "Payload, counted once however often it was resent.");
    out.begin("rdma_flagged_packets_total", counter, "Packets with each flag of the analysis.");
    for (const analysis::FlagDefinition& flag : analysis::flag_definitions)
        out.add(meters.flags[flag.flag], {{"flag", flag.name}});
    add_one(out, "rdma_time_lost_seconds_total", counter, seconds(meters.time_lost),
            "Time spent recovering, waiting or stalled, summed over connections.");
    add_one(out, "rdma_flows", gauge, meters.flows, "Directions of connections that are being followed.");
    add_one(out, "rdma_evicted_flows_total", counter, meters.evicted_flows,
            "Directions that were forgotten for want of room.");
    out.begin("rdma_ack_latency_seconds", histogram,
              "From a request passing the capture point to its answer passing it.");
    out.add(meters.ack_latencies);

    const auto labels = [](const analysis::Meters::CommandClass& kind) {
        return Exposition::Labels{{"protocol", name(kind.first)}, {"operation", kind.second}};
    };
    out.begin("rdma_command_latency_seconds", histogram,
              "From a storage command to its reply. It needs -s commands.");
    for (const auto& [kind, commands] : meters.commands) out.add(commands.latencies, labels(kind));
    out.begin("rdma_command_errors_total", counter,
              "Replies to storage commands with any status but success.");
    for (const auto& [kind, commands] : meters.commands) out.add(commands.errors, labels(kind));
}

void add_faults(Exposition& out, const WatchCounts& counts) {
    out.begin("rdma_faults_total", counter, "Faults, as --events tells of them.");
    for (const auto& [kind, faults] : counts.faults) out.add(faults.count, {{"kind", name(kind)}});
    out.begin("rdma_last_fault_timestamp_seconds", gauge, "When the latest fault happened; 0 if none has.");
    for (const auto& [kind, faults] : counts.faults)
        out.add(seconds(faults.last_time), {{"kind", name(kind)}});
    out.begin("rdma_link_up", gauge, "Whether the port's link is up.");
    for (const WatchCounts::Link& link : counts.links) out.add(link.is_up ? 1 : 0, {{"port", link.port}});
    out.begin("rdma_link_downs_total", counter, "How often the port's link was found down.");
    for (const WatchCounts::Link& link : counts.links) out.add(link.downs, {{"port", link.port}});
}

void add_capture(Exposition& out, const analysis::Meters& meters, const WatchCounts& counts,
                 const Statistics& statistics) {
    const capture::FeedCounts& feed = statistics.feed;
    add_one(out, "rdma_capture_received_packets_total", counter, feed.received,
            "Packets that the capture received, RDMA or not.");
    out.begin("rdma_capture_dropped_packets_total", counter,
              "Packets that the capture lost. A place that nothing counts is left out.");
    if (feed.source.ring) out.add(*feed.source.ring, {{"place", "adapter_ring"}});
    out.add(feed.source.failed.oversize, {{"place", "oversize"}});
    out.add(feed.source.failed.errors, {{"place", "completion_errors"}});
    out.add(feed.buffer_drops, {{"place", "buffer"}});
    out.add(statistics.output_drops, {{"place", "output"}});
    add_one(out, "rdma_capture_drops_known", gauge, feed.source.ring ? 1 : 0,
            "Whether the drops of the adapter's ring are counted.");
    add_one(out, "rdma_capture_drops_are_upper_bound", gauge, feed.source.ring_is_upper_bound ? 1 : 0,
            "Whether the port's other QPs share that count.");
    add_one(out, "rdma_capture_missed_packets_total", counter, meters.missed_packets,
            "Packets that arrived, by their PSNs, and that the capture did not see.");
    out.begin("rdma_capture_port_discards_total", counter,
              "Packets that the port itself discarded, if it counts them.");
    if (statistics.port_discards) out.add(*statistics.port_discards);
    add_one(out, "rdma_capture_buffer_fill_ratio", gauge, statistics.backlog,
            "How full the fullest buffer is.");
    add_one(out, "rdma_capture_triggers_total", counter,
            statistics.recorder ? statistics.recorder->triggers : 0, "Triggers of the flight recorder.");
    add_one(out, "rdma_capture_lost_events_total", counter, counts.lost_events,
            "Lines of --events that could not be written.");
    add_one(out, "rdma_capture_running", gauge, counts.is_running ? 1 : 0, "0 once the capture has ended.");
    add_one(out, "rdma_capture_start_timestamp_seconds", gauge, seconds(counts.start_time),
            "When the counters were 0.");
    add_one(out, "rdma_capture_update_timestamp_seconds", gauge, seconds(capture::system_time()),
            "When this file was written.");
}

}  // namespace

void add_metrics(Exposition& out, const analysis::Meters& meters, const WatchCounts& counts,
                 const Statistics& statistics) {
    add_traffic(out, meters);
    add_faults(out, counts);
    add_capture(out, meters, counts, statistics);
}

}  // namespace rdmascope::extcap
