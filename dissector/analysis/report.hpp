// The analysis of a whole capture, as plain values. An empty optional means unknown.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dissector/analysis/frame.hpp"

namespace rdmascope::analysis {

/// From a request passing the capture point to its answer passing it.
struct Latency {
    std::uint64_t samples = 0;
    Nanoseconds min = 0;
    Nanoseconds p50 = 0;
    Nanoseconds p90 = 0;
    Nanoseconds p99 = 0;
    Nanoseconds max = 0;

    bool operator==(const Latency&) const = default;
};

/// One end of a connection, and what it sent.
struct End {
    wire::Address address;
    std::optional<std::uint32_t> qpn;
    /// The IP address above IPoIB.
    std::optional<wire::Address> inner_address;
    /// The flow of the packets from this end; 0 if it sent none.
    FlowId flow = 0;
    std::uint64_t packets = 0;
    /// Payload that it sent, READ responses included, counted once however often it was resent.
    std::uint64_t bytes = 0;
    std::uint64_t request_packets = 0;
    /// Messages that it started, indexed by wire::Operation.
    std::array<std::uint64_t, wire::request_operation_count> operations{};

    bool operator==(const End&) const = default;
};

/// How the two directions were found to belong together.
enum class Pairing : std::uint8_t { none, provisional, established, cm };

struct Connection {
    std::uint32_t stream = 0;
    wire::Transport transport = wire::Transport::unknown;
    wire::Network network = wire::Network::roce_v2;
    Pairing pairing = Pairing::none;
    /// `a` sent the first request that was seen.
    End a;
    End b;
    std::optional<std::uint32_t> path_mtu;
    std::optional<std::uint32_t> max_messages_in_flight;
    std::optional<Latency> ack_latency;
    FrameNumber first_frame = 0;
    FrameNumber last_frame = 0;
    Nanoseconds first_time = 0;
    Nanoseconds last_time = 0;
    FlagCounts flags;
    std::uint64_t missed_packets = 0;
    /// Spent recovering, waiting or stalled.
    Nanoseconds time_lost = 0;

    /// Payload bits per second, both ways, from the first packet to the last.
    std::optional<double> goodput() const;
    /// Retransmissions as a share of request packets, 0 to 1.
    std::optional<double> retransmitted_share() const;
    std::uint64_t naks() const;
    /// A display filter for both directions, on Wireshark's own fields.
    std::string filter() const;
    bool operator==(const Connection&) const = default;
};

enum class FindingKind : std::uint8_t {
    network_loss,
    timeout,
    no_response,
    mtu_black_hole,
    receiver_not_ready,
    sender_stall,
    remote_error,
    corruption,
    reordering,
    duplication,
    protocol_violation,
    congestion,
    pause,
    connect_failure,
    capture_loss,
    one_sided_capture,
};
enum class Severity : std::uint8_t { info, warning, error };
enum class Confidence : std::uint8_t { possible, likely, proven };

struct Interval {
    Nanoseconds from = 0;
    Nanoseconds to = 0;

    bool operator==(const Interval&) const = default;
};

/// Its text is ours alone: nothing in it is copied from a packet but numbers and addresses.
struct Finding {
    FindingKind kind{};
    Severity severity = Severity::info;
    Confidence confidence = Confidence::possible;
    /// The connections that it speaks of: none for the capture as a whole, several only in the verdict.
    std::vector<std::uint32_t> streams;
    /// The first few frames that show it, ascending.
    std::vector<FrameNumber> frames;
    /// A cause's includes that of its effects, and a shared cause's is summed over its connections.
    std::optional<Nanoseconds> time_lost;
    /// The longest wait, where the trouble is a wait.
    std::optional<Interval> longest_wait;
    std::string summary;
    /// The host or stretch of path to suspect.
    std::string suspect;
    std::string advice;
    /// On a knock-on effect: the index of its cause in the same list, which comes before it.
    std::optional<std::size_t> caused_by;

    /// A display filter for the evidence frames; needs no plugin.
    std::string filter() const;
    bool operator==(const Finding&) const = default;
};

struct Report {
    std::uint64_t rdma_packets = 0;
    /// PSNs that were acknowledged, or otherwise delivered, and that the capture never saw.
    std::uint64_t missed_packets = 0;
    /// Connections forgotten to stay within Options::max_flows. Their frames are in `totals`.
    std::uint64_t evicted_flows = 0;
    FlagCounts totals;
    /// Worst first.
    std::vector<Connection> connections;
    /// One per cause and connection, ranked; each cause is followed by its effects.
    std::vector<Finding> findings;
    /// The same for a person: a cause that connections share is told once. Empty if all is well.
    std::vector<Finding> verdict;

    bool operator==(const Report&) const = default;
};

std::string_view name(Pairing pairing);
std::string_view name(FindingKind kind);
std::string_view name(Severity severity);
std::string_view name(Confidence confidence);

}  // namespace rdmascope::analysis
