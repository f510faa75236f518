// All that is known of a capture, as plain data: bounded, mergeable, and fit to be stored in a file.
// An empty optional means unknown.
#pragma once

#include <functional>
#include <map>
#include <tuple>

#include "dissector/analysis/summaries/boxed.hpp"
#include "dissector/analysis/summaries/host_turns.hpp"
#include "dissector/analysis/summaries/latency.hpp"
#include "dissector/analysis/summaries/settings.hpp"
#include "dissector/analysis/summaries/time_split.hpp"
#include "dissector/analysis/summaries/troubles.hpp"
#include "dissector/analysis/summaries/upper_layer.hpp"

namespace rdmascope::analysis {

/// What one flow sent. Copies are not counted.
struct Traffic {
    std::uint64_t packets = 0;
    /// Datagrams count as requests.
    std::uint64_t request_packets = 0;
    std::uint64_t responses = 0;
    /// Payload, READ responses included, counted once however often it was resent.
    std::uint64_t bytes = 0;
    /// Messages that it started, indexed by wire::Operation.
    std::array<std::uint64_t, wire::request_operation_count> operations{};

    Traffic& operator+=(const Traffic& other);
    /// A count stops at 0.
    Traffic& operator-=(const Traffic& other);
    bool operator==(const Traffic&) const = default;
};

/// Who one end of a connection is.
struct Party {
    wire::Address address;
    std::optional<std::uint32_t> qpn;
    /// The IP address above IPoIB.
    std::optional<wire::Address> inner_address;

    /// In place of the QP number, for iWARP.
    std::optional<std::uint16_t> tcp_port;

    bool operator==(const Party&) const = default;
};

/// The two ends that an event is about.
struct Ends {
    Party sender;
    Party receiver;

    bool operator==(const Ends&) const = default;
};

/// One end of a connection, and what it sent.
struct End : Party, Traffic {
    /// The flow of the packets from this end; 0 if it sent none.
    FlowId flow = 0;
    /// Known once its requests have been answered in view.
    std::optional<std::uint32_t> most_messages_in_flight;
    /// The size of its largest request that is known to have arrived, and the payload of its largest
    /// response.
    std::uint32_t largest_delivered = 0;
    std::uint32_t largest_response = 0;
    /// Of its latest packet.
    Nanoseconds last_time = 0;
    /// Of its first request; or else of its first READ response, ACK or other packet, in this order.
    std::optional<Envelope> envelope;
    CmLimits limits;
    Opening opening;
    /// Its first opcode that the analysis does not know.
    std::optional<std::uint8_t> unknown_opcode;
    /// Set if it sent the first DREQ.
    std::optional<Nanoseconds> disconnect_time;
    /// The flags on its packets, and what became of its requests.
    Troubles troubles;
    TimeSplit time;
    /// Of its requests.
    std::optional<Nanoseconds> shortest_round_trip;
    std::uint32_t next_psn = 0;
    /// Only in a job: that round trip was measured on its own host, so it includes its own link.
    bool is_timed_at_home = false;
    /// The capture cut off payloads that may have been storage commands or NCCL's.
    bool lacks_payload = false;
    Boxed<UpperLayerSummary> upper;

    bool is_storage_client() const { return upper && upper->is_storage(); }
    bool was_answered() const { return most_messages_in_flight.has_value(); }
    bool operator==(const End&) const = default;
};

/// How the two directions were found to belong together.
enum class Pairing : std::uint8_t { none, provisional, established, cm };

/// Packets that one capture of a job has, and the next on their way lacks.
struct LossBetweenPoints {
    wire::Address from;
    wire::Address to;
    std::uint64_t packets = 0;
    /// The names of the two captures. The second is empty if the packets passed the last one too.
    std::string seen_at;
    std::string missing_at;

    bool operator==(const LossBetweenPoints&) const = default;
};

/// For a troubled connection of a job. This is not stored in files.
struct PointsOfView {
    /// The capture that its frames, times and sides are from.
    std::string point;
    std::vector<LossBetweenPoints> losses;

    bool operator==(const PointsOfView&) const = default;
};

struct ConnectionSummary {
    std::uint32_t stream = 0;
    wire::Transport transport = wire::Transport::unknown;
    wire::Network network = wire::Network::roce_v2;
    Pairing pairing = Pairing::none;
    CloseReason close_reason = CloseReason::end_of_capture;
    /// `a` sent the first request that was seen.
    End a;
    End b;
    std::optional<std::uint32_t> path_mtu;
    /// Set if only sFlow samples show the connection. Each stands for so many packets.
    std::optional<std::uint32_t> sflow_rate;
    LatencyHistogram latencies;
    FrameNumber first_frame = 0;
    FrameNumber last_frame = 0;
    Nanoseconds first_time = 0;
    Nanoseconds last_time = 0;

    Boxed<PointsOfView> views;

    /// Whether its PSNs were followed.
    bool is_tracked() const { return !sflow_rate && transport != wire::Transport::iwarp; }
    bool has_troubled_commands() const {
        return (a.upper && a.upper->is_troubled()) || (b.upper && b.upper->is_troubled());
    }
    bool is_troubled() const { return !a.troubles.empty() || !b.troubles.empty() || has_troubled_commands(); }
    std::uint64_t missed_packets() const {
        return a.troubles[Trouble::missed_packets].count + b.troubles[Trouble::missed_packets].count;
    }
    bool operator==(const ConnectionSummary&) const = default;
};

struct HostSummary {
    wire::Address address;
    bool has_good_icrc = false;
    /// Wrong ICRCs from before the first right one.
    Tally unproven_icrcs;

    bool operator==(const HostSummary&) const = default;
};

/// One CM exchange.
struct HandshakeSummary {
    /// The side that sent the REQ, and the other.
    wire::Address active;
    wire::Address passive;
    std::optional<std::uint32_t> stream;
    /// The REQs, and the time from the first to the last.
    Tally requests;
    Tally rejects;
    std::optional<std::uint16_t> reject_reason;
    bool rejected_by_active = false;
    bool answered = false;
    /// An MRA shows that the REQ arrived, and that the application had not decided yet.
    bool is_pending = false;
    std::uint64_t service_id = 0;
    /// The REQs that began anew under another communication ID.
    std::uint32_t new_ids = 0;

    void add(const Event& event, const event::CmStep& step);
    /// Whether the active side stopped waiting. It tells the other by a REJ.
    bool has_given_up() const { return rejected_by_active && reject_reason == wire::reject_reason::timeout; }
    bool is_troubled() const { return rejects.count != 0 || requests.count > 1; }
    bool operator==(const HandshakeSummary&) const = default;
};

/// One priority of one port.
struct PauseSummary {
    std::array<std::uint8_t, 6> port{};
    std::uint8_t priority = 0;
    /// The frames that asked for a pause, the time paused, and the longest unbroken pause.
    Tally paused;
    /// The part of that time in which no request passed the capture point.
    Nanoseconds silent = 0;
    bool at_most = false;
    /// The host that sends from the port's MAC address, if the capture shows one.
    std::optional<wire::Address> host;

    void add(const Event& event, const event::Paused& pause);
    bool operator==(const PauseSummary&) const = default;
};

/// The packets from one host to one QP that a router or a switch dropped for one reason, by its own word.
struct NoticeSummary {
    wire::Address source;
    wire::Address destination;
    /// An ICMP error may quote no more than the UDP header.
    std::optional<std::uint32_t> qpn;
    std::uint16_t source_port = 0;
    bool is_response = false;
    /// Of the first packet, from the IP header on.
    std::uint32_t size = 0;
    event::DropNotice notice;
    Tally notices;
    /// How many of them name a PSN that the capture shows to be lost or sent again.
    std::uint64_t matched = 0;

    auto key() const {
        return std::tuple(source, destination, qpn, qpn ? 0 : source_port, is_response, notice.means,
                          notice.reporter, notice.reason, notice.output_port);
    }
    bool operator==(const NoticeSummary&) const = default;
};

/// Traffic without a BTH that is RDMA, or may be.
enum class Foreign : std::uint8_t { ultra_ethernet, mrc, esp, psp };
inline constexpr std::size_t foreign_count = static_cast<std::size_t>(Foreign::psp) + 1;

/// A kind of frame that the analysis cannot look into. RDMA may hide there.
struct Stranger {
    enum class Kind : std::uint8_t { ether_type, gre_type, ip_protocol, udp_port, sflow, ipoib };

    Kind kind{};
    std::uint16_t number = 0;
    std::uint64_t packets = 0;

    bool operator==(const Stranger&) const = default;
};

/// Counts over the whole capture. They include the connections that were forgotten.
struct Totals {
    std::uint64_t rdma_packets = 0;
    FlagCounts flags;
    /// From the first RDMA packet to the last frame.
    Interval time;
    /// Flows that were forgotten to stay within a limit, and the packets that the capture missed on them.
    std::uint64_t evicted_flows = 0;
    std::uint64_t evicted_missed_packets = 0;
    /// Places where a recorder left packets out, and its triggers. Nothing is known of what it left out.
    std::uint64_t omissions = 0;
    std::uint64_t triggers = 0;
    /// By FindingKind: what triggers' comments tell of, and no connection in the file can be named for.
    Troubles recorded_faults;

    /// By Foreign.
    std::array<std::uint64_t, foreign_count> foreign_packets{};
    /// The commonest, in a capture without RDMA.
    std::optional<Stranger> stranger;

    /// Also takes the later end of `time`. Its start and `recorded_faults` are the caller's to merge, as they
    /// depend on whether the other part came later or at the same time.
    void add_counts(const Totals& other);
    void forget(const ConnectionSummary& connection);
    bool operator==(const Totals&) const = default;
};

struct Summary {
    Totals totals;
    /// In the order of their streams.
    std::vector<ConnectionSummary> connections;
    /// Only those with a wrong ICRC, in the order of their addresses.
    std::vector<HostSummary> hosts;
    /// Only the troubled ones.
    std::vector<HandshakeSummary> handshakes;
    /// In the order of port and priority.
    std::vector<PauseSummary> pauses;
    /// In the order of their keys.
    std::vector<NoticeSummary> notices;
    /// Of the hosts that both send and receive requests, in the order of their addresses.
    std::vector<HostTurns> turns;
    /// It was made from many hosts' captures. `turns` then has only hosts whose traffic one of them has
    /// whole.
    bool is_job = false;
    /// What an endless analysis no longer lists: closed connections, and anything that had trouble.
    std::uint64_t unlisted_connections = 0;
    std::uint64_t unlisted_troubles = 0;

    /// `later` covers the time after this one. A connection that was open at the end of this one, and that
    /// `later` has too, becomes one. The others get the next free stream numbers.
    void merge(Summary later);
    /// Replaces each frame number by what `change` returns. 0 drops it.
    void renumber_frames(const std::function<FrameNumber(FrameNumber)>& change);
    /// Forgets connections until `count` are left: the healthy before the troubled, and the smallest first.
    void keep_connections(std::size_t count);

    bool operator==(const Summary&) const = default;
};

/// Takes in what another summary has under the same key, but for the tally.
void absorb(PauseSummary& pause, const PauseSummary& other);

/// Finds a connection by its hosts and QPs.
class ConnectionIndex {
public:
    void add(ConnectionSummary& connection);
    /// Those that have the same QP at one end, and no other QP at the other end.
    std::vector<ConnectionSummary*> find(const ConnectionSummary& like) const;

private:
    std::multimap<std::tuple<wire::Address, wire::Address, std::uint32_t>, ConnectionSummary*> by_end_;
};

/// For connections that the index has matched: whether the `a` of one is the `b` of the other.
bool has_ends_swapped(const ConnectionSummary& one, const ConnectionSummary& other);

}  // namespace rdmascope::analysis
