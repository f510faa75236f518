// Sums over all connections since the capture began, for a monitoring system. They have a fixed size.
#pragma once

#include <map>

#include "dissector/analysis/summaries/summary.hpp"

namespace rdmascope::analysis {

struct Meters {
    struct Commands {
        std::uint64_t errors = 0;
        LatencyHistogram latencies;
    };
    /// The protocol, and "read", "write", "flush" or "other".
    using CommandClass = std::pair<wire::StorageProtocol, std::string>;

    std::uint64_t packets = 0;
    FlagCounts flags;
    /// Payload, counted once however often it was resent.
    std::uint64_t bytes = 0;
    /// PSNs that arrived, and that the capture did not see.
    std::uint64_t missed_packets = 0;
    /// It falls when later packets explain a wait better.
    Nanoseconds time_lost = 0;
    LatencyHistogram ack_latencies;
    std::map<CommandClass, Commands> commands;
    /// Directions of connections: those that are followed now, and those that were forgotten for want of
    /// room.
    std::uint64_t flows = 0;
    std::uint64_t evicted_flows = 0;

    void add_commands(const UpperLayerSummary& upper);
    /// Takes in those of another engine.
    void merge(const Meters& other);
};

}  // namespace rdmascope::analysis
