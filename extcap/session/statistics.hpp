// What became of every packet of a capture, for people and for scripts.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "capture/pipeline/feed.hpp"
#include "extcap/select/flight_recorder.hpp"

namespace rdmascope::extcap {

struct InterfaceCounts {
    std::string name;
    capture::FeedCounts counts;
    /// Empty with one queue.
    std::vector<std::uint64_t> received_by_queue;
};

/// At the end, received = written + filtered + omitted() + buffer and output drops.
struct Statistics {
    /// `filtered` includes what --qp left out.
    capture::FeedCounts feed;
    /// Or printed.
    std::uint64_t written = 0;
    /// Analysed for --events or --metrics, with no -w to take them.
    std::uint64_t only_watched = 0;
    std::uint64_t output_drops = 0;
    /// No part of the drops: see PortDiscards.
    std::optional<std::uint64_t> port_discards;
    std::uint64_t files = 0;
    /// Empty without --trigger.
    std::optional<FlightRecorder::Counts> recorder;
    bool live = false;
    double seconds = 0;
    /// How full the buffer is, from 0 to 1.
    double backlog = 0;
    /// Only at the end.
    std::vector<InterfaceCounts> interfaces;
    /// Why the capture ended early, or empty.
    std::string failure;

    std::uint64_t omitted() const { return only_watched + (recorder ? recorder->left_out : 0); }
    std::uint64_t known_drops() const { return feed.known_drops() + output_drops; }
};

/// "0", "at most 1,200", "unknown" or "at least 35".
std::string dropped_text(const Statistics& statistics);
/// "adapter ring 1,200, oversize 0, buffer 35".
std::string places_text(const Statistics& statistics);
/// "1,234,567".
std::string with_commas(std::uint64_t number);

std::string to_json(const Statistics& statistics);

}  // namespace rdmascope::extcap
