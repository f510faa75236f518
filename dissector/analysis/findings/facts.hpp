// The facts behind each kind of finding. wording/ turns them into sentences.
#pragma once

#include "dissector/analysis/job/stragglers.hpp"
#include "dissector/analysis/summaries/summary.hpp"

namespace rdmascope::analysis::facts {

/// Losses of one kind of packet, by where they were.
struct Losses {
    std::uint64_t near_sender = 0;
    std::uint64_t near_receiver = 0;
    std::uint64_t somewhere = 0;

    std::uint64_t all() const { return near_sender + near_receiver + somewhere; }
};

struct Loss {
    Losses requests;
    Losses responses;
    std::uint64_t unexplained_rounds = 0;
    std::uint64_t resent_packets = 0;
    std::uint64_t request_packets = 0;
    Nanoseconds time_lost = 0;
};

struct UnreliableLoss {
    std::uint64_t gaps = 0;
    std::uint64_t packets = 0;
};

struct WaitingMessages {
    std::uint32_t count = 0;
    /// The sender never had more in flight.
    bool queue_was_full = false;
};

/// What is known of a sender's ACK timer.
struct Timer {
    /// These two are exponents.
    std::optional<std::uint8_t> set_by_cm;
    /// The one that the even waits fit.
    std::optional<std::uint8_t> implied;
    EvenWaits even_waits;
};

struct Timeouts {
    std::uint64_t count = 0;
    Nanoseconds time_lost = 0;
    /// What had passed the capture point, if it was the same each time.
    event::Timeout::Passed passed = event::Timeout::Passed::unknown;
    WaitingMessages waiting;
    Timer timer;
    /// The recording ends, or leaves packets out, before it shows an answer.
    bool outcome_left_out = false;
};

struct NoResponse {
    /// What CM's disconnect adds.
    enum class Disconnect : std::uint8_t { none, by_sender, by_receiver, by_receiver_before_retries };

    event::Unanswered last;
    WaitingMessages waiting;
    Timer timer;
    std::optional<std::uint8_t> retry_count;
    Disconnect disconnect = Disconnect::none;
    bool answers_may_be_out_of_view = false;
    /// A fatal NAK came after the retries.
    bool was_refused_late = false;
    /// Nothing was ever answered on this path, and the packets cannot pass a router.
    bool has_last_hop_limit = false;
};

struct BlackHole {
    enum class Failing : std::uint8_t {
        /// It passed the capture point.
        request,
        /// It never reached the capture point, while smaller ones behind it did.
        unseen_request,
        /// Responses that passed the capture point, and were asked for again and again.
        responses,
        unseen_responses,
    };
    Failing failing{};
    event::Unanswered last;
    std::uint32_t largest_delivered = 0;
    /// Nothing shows that the path still worked afterwards.
    bool may_be_outage = false;
};

struct NotReady {
    enum class Ending : std::uint8_t { accepted, still_refused, cm_limit_reached, sender_gave_up };

    std::uint64_t naks = 0;
    std::optional<std::uint8_t> timer;
    Nanoseconds time_lost = 0;
    Ending ending = Ending::accepted;
    /// For the last message, unless that was accepted.
    std::uint32_t last_naks = 0;
    std::optional<std::uint8_t> rnr_retry_count;
};

struct Stall {
    std::uint64_t count = 0;
    Nanoseconds time_lost = 0;
    bool answers_seen = false;
};

struct RemoteError {
    std::optional<event::FatalNak> nak;
    /// Set if the NAK may be for one READ or atomic too many.
    bool may_be_depth = false;
    std::optional<std::uint8_t> fetch_limit;
};

struct Violations {
    std::vector<std::pair<Flag, std::uint64_t>> packets;
};

struct Corruption {
    std::uint64_t packets = 0;
    /// The host has no right ICRC at all. That points to the capture, unless its packets are not accepted.
    bool all_wrong = false;
    bool is_unheard = false;
    /// The other host's packets are in the capture, and none has a wrong ICRC.
    bool peer_is_sound = false;
};

struct Reordering {
    std::uint64_t packets = 0;
    std::uint64_t naks = 0;
};

struct Duplication {
    std::uint64_t copies = 0;
    bool mirrored = false;
};

struct Congestion {
    std::uint64_t marks = 0;
    std::uint64_t cnps = 0;
    std::uint64_t packets = 0;
    /// From the first CNP to the last.
    Nanoseconds cnp_time = 0;
};

struct Pause {
    /// Those of one port.
    std::vector<PauseSummary> queues;
    Nanoseconds silent = 0;
    /// The connections whose longest wait it covers.
    std::size_t covered = 0;
};

struct ConnectFailure {
    HandshakeSummary handshake;
};

struct CaptureLoss {
    std::uint64_t missed_packets = 0;
    std::uint64_t packets = 0;
    std::optional<std::uint64_t> reported_drops;
};

/// The capture has only a small share of a sender's packets.
struct Sample {
    std::uint64_t one_in = 0;
};

struct OneSided {
    enum class Lacks : std::uint8_t { answers, requests };
    Lacks lacks{};
    std::uint64_t packets = 0;
    std::uint64_t unfilled_psns = 0;
    /// The same hosts have answers in view on other connections.
    bool others_are_answered = false;
};

/// A trigger's comment tells of a fault whose packets the recording lacks.
struct Recorded {
    std::uint64_t triggers = 0;
    bool names_connection = true;
};

/// A router's or a switch's own word.
struct Dropped {
    NoticeSummary notice;
    /// The capture has the connection.
    bool is_in_capture = false;
    /// Of the sender's packets, at the capture point.
    std::optional<std::uint8_t> hop_limit;
    /// The hop limit was high enough for any path without a loop.
    bool may_be_loop = false;
};

/// Both ends send, neither is answered, and their packets differ in a setting that must agree.
struct SettingsMismatch {
    enum class Setting : std::uint8_t { roce_version, p_key, vlan };

    Setting setting{};
    Envelope sender;
    Envelope receiver;
};

struct PsnMismatch {
    std::uint32_t sent = 0;
    std::uint32_t expected = 0;
    /// Otherwise the receiver acknowledges the requests as repeats.
    bool by_nak = false;
    /// The sender is ahead by so few PSNs that those packets may be lost before the capture point, each time.
    bool may_be_loss = false;
};

struct NeverResent {
    event::NeverResent left;
    CmLimits limits;
};

struct Livelock {
    event::Livelock livelock;
};

struct IgnoredAnswers {
    AnsweredRetries answered;
    /// No QP's timer retries so often, so the sender did not just wait in vain.
    bool exceeds_retry_limit = false;
};

struct NoReply {
    event::NoReply silence;
    bool caller_disconnected = false;
    bool server_disconnected = false;
};

/// Connections that run side by side between two hosts have one UDP source port.
struct SharedPort {
    std::uint64_t connections = 0;
    std::uint16_t port = 0;
};

/// sFlow's samples of one direction. With a flag, those of them that have it.
struct SflowSamples {
    std::uint64_t samples = 0;
    std::uint32_t rate = 0;
    std::optional<Flag> flag;
    std::uint64_t flagged = 0;
};

struct MpaReject {};

struct Terminated {
    event::Terminated terminated;
};

/// The sender is the client.
struct SlowServer {
    struct Operation {
        std::uint16_t operation = 0;
        std::uint64_t slow = 0;
        std::uint64_t all = 0;
        std::uint64_t unanswered = 0;
        Nanoseconds longest = 0;
        std::optional<Latency> latency;
    };

    wire::StorageProtocol protocol{};
    /// The costliest first.
    std::vector<Operation> operations;
    std::optional<Nanoseconds> ack_time;
    /// A lost reply would look the same for some of them.
    bool fits_timer = false;
};

struct CommandErrors {
    wire::StorageProtocol protocol{};
    /// The commonest first.
    std::vector<StatusSummary> failures;
    /// Of the operations that have failures.
    std::uint64_t commands = 0;
};

/// The sender is the host.
struct Straggler {
    /// What NCCL's clear-to-send adds.
    enum class Role : std::uint8_t { unknown, late_sender, late_receiver };

    Lateness lateness;
    std::size_t hosts = 0;
    std::uint64_t rounds = 0;
    Nanoseconds time = 0;
    std::vector<std::uint32_t> ranks;
    Role role = Role::unknown;
    /// Only a mirror shows it, and may lack some of its traffic.
    bool is_mirrored = false;
};

struct Hang {
    std::size_t hosts = 0;
    Nanoseconds silence = 0;
    Nanoseconds usual_gap = 0;
    std::vector<std::uint32_t> ranks;
};

struct SlowPath {
    /// Its `member` is null.
    SlowLink link;
    std::size_t hosts = 0;
};

using Any = std::variant<Loss, UnreliableLoss, Timeouts, NoResponse, BlackHole, NotReady, Stall, RemoteError,
                         Violations, Corruption, Reordering, Duplication, Congestion, Pause, ConnectFailure,
                         CaptureLoss, Sample, OneSided, Recorded, Dropped, SettingsMismatch, PsnMismatch,
                         NeverResent, Livelock, IgnoredAnswers, NoReply, SharedPort, SflowSamples, MpaReject,
                         Terminated, SlowServer, CommandErrors, Straggler, Hang, SlowPath>;

/// What sets the failing traffic apart from the healthy.
struct Contrast {
    enum class Attribute : std::uint8_t {
        network,
        p_key,
        link_local,
        vlan,
        vni,
        dscp,
        priority,
        ecn,
        hop_limit,
        source_port,
        size,
        long_messages,
        operation,
    };

    struct Difference {
        /// For a tag that is absent.
        static constexpr std::int64_t none = -1;

        Attribute attribute{};
        /// That of all the troubled connections. For the size, the least.
        std::int64_t value = 0;
        /// Those of the healthy ones that differ, ascending.
        std::vector<std::int64_t> others;
        /// How many healthy ones differ, and how many do not.
        std::size_t unlike = 0;
        std::size_t alike = 0;
    };

    std::size_t troubled = 0;
    std::vector<Difference> differences;
    /// For a connection that gets no answer: the receiver's other connections that it went on answering.
    std::size_t still_answered = 0;
    /// None of them has its UDP source port.
    bool has_own_port = false;
    /// The failed message, beside the same connection's earlier ones.
    Novelty novelty;
    wire::Operation operation{};
};

}  // namespace rdmascope::analysis::facts
