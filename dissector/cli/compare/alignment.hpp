// From the packets that both captures have: how their clocks relate, and which point is nearer which host.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "dissector/cli/compare/anchors.hpp"
#include "dissector/cli/compare/comparison.hpp"

namespace rdmascope::cli {

/// Nanoseconds on A's clock since the first anchor.
using Time = double;

struct Clocks {
    /// Each clock's reading at the first anchor.
    std::array<analysis::Nanoseconds, 2> origin{};
    /// What is left of B's lead after that, and how it grows per nanosecond.
    double offset = 0;
    double drift = 0;
    /// The step of the coarser clock, if packets are seen to share a timestamp; else 0.
    analysis::Nanoseconds tick = 0;

    /// Coarser than a pcap timestamp, and so perhaps than the way between the points.
    bool is_coarse() const { return tick > 1000; }

    Time time(Point point, analysis::Nanoseconds reading) const {
        const auto since = static_cast<double>(reading - origin[point]);
        return point == 0 ? since : (since - offset) / (1 + drift);
    }
};

/// A direction, with what is needed to match its packets.
struct Path {
    Direction direction;
    /// The usual time at B minus the time at A.
    Time lag = 0;
    /// How far lags scatter: most of them, and nearly all. Never finer than a pcap timestamp, or than
    /// the clocks' tick.
    Time jitter = 1000;
    Time spread = 1000;
    /// Whether a retransmission can be told from a copy by its IP ID.
    bool ids_vary = false;
};

struct Alignment {
    Clocks clocks;
    bool offset_includes_delay = true;
    std::vector<Path> paths;
    /// The point that each host is nearer, where that is known.
    std::map<wire::Address, Point> nearer;

    /// Orients a direction by what is known of its hosts, if anything is.
    void orient_by_hosts(Direction& direction) const;
};

Alignment align(std::span<const Anchor> anchors);

}  // namespace rdmascope::cli
