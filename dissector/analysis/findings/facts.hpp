// The facts behind each kind of finding. wording/ turns them into sentences.
#pragma once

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
};

struct UnreliableLoss {
    std::uint64_t packets = 0;
};

struct WaitingMessages {
    std::uint32_t count = 0;
    /// The sender never had more in flight.
    bool queue_was_full = false;
};

struct Timeouts {
    std::uint64_t count = 0;
    Nanoseconds time_lost = 0;
    /// What had passed the capture point, if it was the same each time.
    event::Timeout::Passed passed = event::Timeout::Passed::unknown;
    WaitingMessages waiting;
    /// The exponent of the QP's timeout: from CM, and the highest that the shortest wait allows.
    std::optional<std::uint8_t> set_by_cm;
    std::optional<std::uint8_t> at_most;
    /// The recording ends, or leaves packets out, before it shows an answer.
    bool outcome_left_out = false;
};

struct NoResponse {
    event::Unanswered last;
    Nanoseconds time_lost = 0;
    WaitingMessages waiting;
    std::optional<std::uint8_t> retry_count;
    bool answers_may_be_out_of_view = false;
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
};

struct NotReady {
    std::uint64_t naks = 0;
    std::optional<std::uint8_t> timer;
    bool still_refused = false;
};

struct Stall {
    std::uint64_t count = 0;
    Nanoseconds time_lost = 0;
    bool answers_seen = false;
};

struct RemoteError {
    std::optional<event::FatalNak> nak;
};

struct Violations {
    std::vector<std::pair<Flag, std::uint64_t>> packets;
};

struct Corruption {
    std::uint64_t packets = 0;
    /// The host has no right ICRC at all, which points to the capture.
    bool all_wrong = false;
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
    Nanoseconds duration = 0;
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
    std::uint64_t unfilled_psns = 0;
};

/// A trigger's comment tells of a fault whose packets the recording lacks.
struct Recorded {
    std::uint64_t triggers = 0;
    bool names_connection = true;
};

using Any = std::variant<Loss, UnreliableLoss, Timeouts, NoResponse, BlackHole, NotReady, Stall, RemoteError,
                         Violations, Corruption, Reordering, Duplication, Congestion, Pause, ConnectFailure,
                         CaptureLoss, Sample, OneSided, Recorded>;

}  // namespace rdmascope::analysis::facts
