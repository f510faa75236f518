// What --self-test learns from a sniffer's packets.
#pragma once

#include <array>
#include <chrono>
#include <optional>

#include "capture/verbs/sniffer.hpp"
#include "dissector/analysis/report.hpp"
#include "dissector/wire/parser.hpp"

namespace rdmascope::extcap::health {

/// RDMA packets, by whose MAC address they carry.
struct DirectionCounts {
    std::uint64_t packets = 0;
    /// RC or XRC, and so part of an exchange that has two directions.
    std::uint64_t reliable = 0;
    std::uint64_t good_icrcs = 0;
    std::uint64_t bad_icrcs = 0;
};

struct LengthCounts {
    /// Packets whose end the adapter did not deliver, and whose length agrees with their headers.
    std::uint64_t cut_and_right = 0;
    std::uint64_t wrong = 0;
    /// Of the first wrong one.
    std::uint32_t reported = 0;
    std::uint32_t by_headers = 0;
};

/// A packet arrives after the last poll that found nothing, and before the poll that finds it. How far its
/// timestamp lies outside that span is an error of the clock, however late this process was.
struct ClockErrors {
    std::int64_t ahead = 0;
    std::int64_t behind = 0;
    /// The shortest span from a timestamp to its poll; a lag that is smaller than this would go unseen.
    std::optional<std::int64_t> resolution;

    /// Until its first correction the clock runs for a second at its nominal rate, perhaps 100 ppm off.
    static constexpr std::int64_t tolerance = 250'000;
    bool drifted() const { return std::max(ahead, behind) > tolerance; }
};

struct Observation {
    double seconds = 0;
    std::uint64_t frames = 0;
    DirectionCounts sent;
    DirectionCounts received;
    /// Between other hosts; on InfiniBand, all.
    DirectionCounts other;
    LengthCounts lengths;
    ClockErrors clock;
    /// How long the ring was left alone so that it would overflow; empty if the traffic was too light for
    /// that.
    std::optional<std::chrono::nanoseconds> stall;
    capture::SourceDrops drops;
    analysis::Report analysis;
    std::vector<capture::SourceEvent> events;

    std::uint64_t rdma_packets() const { return sent.packets + received.packets + other.packets; }
};

/// The ring is left alone for at most this share of the run.
inline constexpr double longest_stall = 0.4;

enum class Overflow : std::uint8_t { once, never };

/// Reads a started sniffer with one queue on the calling thread, and stops it.
Observation observe(capture::verbs::Sniffer& sniffer, const capture::verbs::Port& port,
                    const wire::Parser& parser, std::chrono::duration<double> duration, Overflow overflow);

}  // namespace rdmascope::extcap::health
