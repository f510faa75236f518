// What happened to the packets between two capture points, as plain values.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "dissector/analysis/findings/finding.hpp"
#include "dissector/analysis/frame.hpp"
#include "dissector/cli/io/capture_summary.hpp"

namespace rdmascope::cli {

/// How many packets, of both captures together, are searched for a packet's partner.
inline constexpr std::size_t window_size = 400'000;

/// 0 is the first file, A; 1 is B.
using Point = std::uint8_t;
constexpr Point other(Point point) { return point ^ 1; }

/// What shows which point a direction's packets pass first.
enum class Basis : std::uint8_t { assumed, retransmissions, other_traffic, timing, hop_limit };

struct Delay {
    analysis::Nanoseconds min = 0;
    analysis::Nanoseconds p50 = 0;
    analysis::Nanoseconds p99 = 0;
};

/// The packets from one host to another.
struct Direction {
    wire::Address from;
    wire::Address to;
    /// The point nearer the sender.
    Point upstream = 0;
    Basis basis = Basis::assumed;
    /// From one point to the other, if the fastest packets are as fast one way as the other.
    std::optional<Delay> delay;
    /// Whether a capture has every packet twice, as from a mirror of two ports.
    std::array<bool, 2> mirrored{};
    std::uint64_t matched = 0;
    std::uint64_t lost = 0;
};

enum class Fate : std::uint8_t {
    lost,
    /// Absent downstream, where the capture is known to miss packets, and with nothing to tell which it was.
    uncertain,
    reordered,
    copied,
    corrupted,
    remarked,
};
inline constexpr std::array fates{Fate::lost,   Fate::uncertain, Fate::reordered,
                                  Fate::copied, Fate::corrupted, Fate::remarked};

constexpr std::string_view name(Fate fate) {
    constexpr std::array names{"lost", "uncertain", "reordered", "copied", "corrupted", "remarked"};
    return names[static_cast<std::size_t>(fate)];
}

struct ListedPacket {
    /// At the point nearer the sender, and at the other; 0 where it is not there.
    analysis::FrameNumber frame = 0;
    analysis::FrameNumber downstream_frame = 0;
    std::uint32_t direction = 0;
    std::uint32_t qpn = 0;
    std::uint32_t psn = 0;
    std::uint8_t opcode = 0;
    /// DSCP and ECN at the same two points.
    std::uint8_t traffic_class = 0;
    std::uint8_t downstream_traffic_class = 0;
    /// Of a loss: the receiver asked for this very packet, or the sender went back to it.
    bool is_proven = false;
};

/// Counts every packet, and lists the first of them.
struct PacketList {
    std::uint64_t count = 0;
    std::vector<ListedPacket> packets;
};

struct CapturePoint {
    CaptureSummary capture;
    bool has_rdma = true;
    /// Packets that passed this point and are not in its capture.
    std::uint64_t missed = 0;
    /// In this capture, at a time that the other does not cover.
    std::uint64_t outside = 0;
    /// In this capture, on flows of which the other has nothing.
    std::uint64_t elsewhere = 0;
    /// In this capture, and perhaps in the other too, but further away than the matcher's window reaches.
    std::uint64_t beyond_window = 0;

    /// Whether the absence of a packet from this capture proves nothing.
    bool misses_packets() const {
        return !has_rdma || missed != 0 || capture.reported_drops.value_or(0) != 0;
    }
};

struct Comparison {
    std::array<CapturePoint, 2> points;
    /// B's clock minus A's, at the first packets that both have.
    analysis::Nanoseconds clock_offset = 0;
    /// Without traffic both ways, the offset includes the delay.
    bool offset_includes_delay = false;
    /// How much faster B's clock runs, if that stands out from the jitter.
    std::optional<double> drift_ppm;
    /// The step of the timestamps, if it is coarser than a microsecond.
    std::optional<analysis::Nanoseconds> clock_tick;
    std::vector<Direction> directions;
    std::uint64_t matched = 0;
    /// Matched packets that are whole in both captures, so that corruption would show.
    std::uint64_t icrc_checked = 0;
    std::array<PacketList, fates.size()> lists;

    bool window_exceeded() const { return points[0].beyond_window + points[1].beyond_window != 0; }
    /// Nothing if no packet came to harm. A copy or a new DSCP or ECN mark is no harm.
    std::optional<analysis::Severity> severity() const {
        if (list(Fate::lost).count + list(Fate::corrupted).count != 0) return analysis::Severity::error;
        if (list(Fate::uncertain).count + list(Fate::reordered).count != 0)
            return analysis::Severity::warning;
        return std::nullopt;
    }
    /// False if the window was exceeded, or if most packets of each capture could not be looked for in the
    /// other.
    bool is_judged() const {
        const std::uint64_t judged = matched + list(Fate::lost).count + list(Fate::uncertain).count;
        const auto passed_over = [](const CapturePoint& point) { return point.outside + point.elsewhere; };
        return !window_exceeded() && judged > std::min(passed_over(points[0]), passed_over(points[1]));
    }
    PacketList& list(Fate fate) { return lists[static_cast<std::size_t>(fate)]; }
    const PacketList& list(Fate fate) const { return lists[static_cast<std::size_t>(fate)]; }
};

}  // namespace rdmascope::cli
