// What the rules conclude, as plain values. Everything after the rules is built from these alone.
//
// An event is never changed. When later packets explain it better, a Correction takes it back.
#pragma once

#include <array>
#include <optional>
#include <variant>
#include <vector>

#include "dissector/analysis/frame.hpp"
#include "dissector/wire/cm.hpp"
#include "dissector/wire/drop_reason.hpp"
#include "dissector/wire/iwarp.hpp"
#include "dissector/wire/storage.hpp"

namespace rdmascope::analysis {

/// Along the way of the packet in question: a response travels towards the requester.
enum class Side : std::uint8_t { before_capture_point, after_capture_point, unknown };

enum class CloseReason : std::uint8_t {
    end_of_capture,
    /// The recorder left packets out. The connection goes on, but what was in flight is unknown.
    omission,
    /// Its QP numbers have passed to a new connection.
    restart,
    /// It had ended, or had been idle for a long time.
    expired,
    /// It made room for others.
    evicted,
};

/// A request packet, as far as the capture shows it.
struct RequestFacts {
    FrameNumber first_frame = 0;
    FrameNumber latest_frame = 0;
    wire::Operation operation{};
    /// From the IP header, GRH or LRH on.
    std::uint32_t size = 0;
    std::optional<wire::RemoteMemory> remote;

    bool operator==(const RequestFacts&) const = default;
};

/// How a message that failed differs from those that were acknowledged just before it.
struct Novelty {
    /// As many as are remembered.
    std::uint32_t messages_before = 0;
    /// It takes several packets, and each of those took one.
    bool is_first_long = false;
    /// None of those had its operation.
    bool is_first_of_operation = false;

    bool operator==(const Novelty&) const = default;
};

/// The latest waits between the retries of one PSN, as far back as they are equally long.
struct EvenWaits {
    /// Some adapters begin with short waits of their own, and repeat each once. So it takes three to show a
    /// timer.
    static constexpr std::uint32_t fewest_for_timer = 3;

    std::uint32_t count = 0;
    Nanoseconds length = 0;

    bool shows_timer() const { return count >= fewest_for_timer; }
    bool operator==(const EvenWaits&) const = default;
};

/// Who held a slow command up.
enum class Delay : std::uint8_t {
    server,
    network,
    client,
    /// The server was silent for about its QP timeout. So its reply may have been lost on the way to the
    /// capture point.
    server_or_lost_reply,
};

namespace event {

/// Frames that have these flags.
struct Flagged {
    Flags flags;
    std::uint64_t frames = 1;
};

struct Loss {
    enum class Of : std::uint8_t { request, response };
    Of of = Of::request;
    Side side = Side::unknown;
};

struct Reordering {
    enum class Sign : std::uint8_t { late_packet, nak };
    Sign sign = Sign::late_packet;
};

/// An RNR NAK.
struct NotReady {
    std::uint8_t timer = 0;
};

/// The sender went back, and the capture does not show why.
struct Unexplained {};

/// A round of retransmission that the timer began.
struct Timeout {
    /// What had passed the capture point while the sender waited.
    enum class Passed : std::uint8_t {
        answer,
        /// The answers to all that the connection has ever sent. A new connection that begins with the same
        /// PSN looks just the same.
        every_answer,
        part_of_request,
        whole_request,
        unknown,
    };
    Passed passed = Passed::unknown;
    /// Empty if the recorder left out its beginning.
    Interval wait;
    /// 1 for the first retry of a PSN, and counting up while nothing is acknowledged.
    std::uint32_t attempt = 1;
    std::uint32_t messages_waiting = 0;
    /// The silence was too long for any other cause. Otherwise the timer is only the best explanation.
    bool certain = false;
    /// The shortest wait of the flow's timeouts before this one, or 0. A Correction goes back to it.
    Nanoseconds shortest_before = 0;
    EvenWaits even_waits;
    /// How many tries in a row had their answer pass the capture point before the next.
    std::uint32_t answered_tries = 0;
    wire::Operation operation{};
};

/// Why a sender goes back.
using Cause = std::variant<Unexplained, Loss, Reordering, NotReady, Timeout>;

/// A round of retransmission began, for a cause that an earlier event has told.
struct Resend {
    Cause cause;
    Interval wait;
};

/// Takes back the event that had this cause, and the frames that this event has.
struct Correction {
    Cause cause;
    /// That of the Resend that followed from it, if there was one.
    Interval wait;
};

/// The answers to a retransmission show that the packet was really lost, and not only late.
struct LossConfirmed {};

struct FatalNak {
    std::uint8_t code = 0;
    std::uint32_t psn = 0;
    /// The first packet of the message.
    std::optional<RequestFacts> request;

    Novelty novelty;
    /// For a READ or an atomic: how many were outstanding when it was sent, itself included. Else 0.
    std::uint32_t fetches_outstanding = 0;

    bool operator==(const FatalNak&) const = default;
};

/// A requester has now been silent for Options::stall_threshold.
struct Silence {
    Nanoseconds since = 0;
    bool awaits_answer = false;
};

/// A steady sender went on after a silence that nothing on the wire explains.
struct Stall {
    Interval wait;
};

/// PSNs that arrived and are not in the capture. Negative if some have come after all.
struct MissedPackets {
    std::int64_t packets = 0;
    /// They may have been sent before the capture began, or stand elsewhere in it.
    bool doubtful = false;
};

/// On closing: PSNs that were skipped, and neither seen later nor acknowledged.
struct UnfilledGaps {
    std::uint64_t psns = 0;
};

/// On closing: the sender had gone back to a PSN, or had been asked to, and had not got past it.
struct Unanswered {
    /// Of earlier requests on the connection.
    enum class Answers : std::uint8_t { seen, out_of_view, never };
    /// What the capture has of the packet that waits for its answer.
    enum class Awaited : std::uint8_t { seen, missing, answered_here, unknown };

    CloseReason reason{};
    Answers answers{};
    Awaited awaited = Awaited::unknown;
    std::uint32_t psn = 0;
    std::uint32_t rounds = 0;
    /// Those of them that the timer began.
    std::uint32_t timeouts = 0;
    std::uint32_t messages_waiting = 0;
    /// For a packet that is missing, only the frame that showed the gap.
    RequestFacts request;
    /// The size of the smallest request that followed it, or 0.
    std::uint32_t smallest_follower = 0;
    /// A sequence NAK asked for it, so a later packet arrived.
    bool nak_asked_for_it = false;
    /// The capture went on for longer than the next retry would have taken.
    bool gave_up = false;

    /// From the first transmission to the latest retry.
    Nanoseconds duration = 0;
    EvenWaits even_waits;
    Novelty novelty;

    bool operator==(const Unanswered&) const = default;
};

/// On closing: the latest word on the oldest request was an RNR NAK.
struct StillRefused {
    /// For this PSN.
    std::uint32_t naks = 0;
    /// Since the latest, if the sender did not try again.
    std::optional<Nanoseconds> silence;

    bool operator==(const StillRefused&) const = default;
};

/// On closing: the sender began one message again and again, and got no further.
struct Livelock {
    std::uint32_t psn = 0;
    std::uint32_t restarts = 0;
    /// How many of its packets the receiver has ever accepted.
    std::uint32_t furthest = 0;
    Nanoseconds duration = 0;

    bool operator==(const Livelock&) const = default;
};

/// On closing: requests have been unanswered for long, and the sender has not repeated them.
struct NeverResent {
    /// What shows that the receiver lacks them.
    enum class Sign : std::uint8_t {
        none,
        /// They followed a packet that drew a NAK, and the sender repeated only that.
        behind_nak,
        /// A sequence NAK asked for the first of them.
        unheeded_nak,
    };

    Sign sign = Sign::none;
    std::uint32_t psn = 0;
    std::uint32_t messages = 0;
    Interval wait;
    /// The sender's QP or CM sent something long afterwards.
    bool sender_lived_on = false;
    /// The first of them never passed the capture point, and its retransmissions may be lost in the same way.
    bool first_is_missing = false;

    bool operator==(const NeverResent&) const = default;
};

/// On closing: each earlier SEND drew a SEND in reply. The last was acknowledged, and has long had no reply.
struct NoReply {
    std::uint64_t earlier_replies = 0;
    std::uint64_t open_calls = 0;
    Interval wait;

    bool operator==(const NoReply&) const = default;
};

/// A router or a switch says that it dropped an RDMA packet.
struct DropNotice {
    enum class Means : std::uint8_t { icmp, sflow };

    Means means = Means::icmp;
    wire::Address reporter;
    wire::DropReason reason{};
    /// From ICMP, for a packet that was too big.
    std::optional<std::uint32_t> mtu;
    /// From sFlow: the ifIndex of each port, or 0.
    std::uint32_t input_port = 0;
    std::uint32_t output_port = 0;

    bool operator==(const DropNotice&) const = default;
};

/// An iWARP side refuses the connection.
struct MpaReject {};

/// An iWARP side ends the connection, because of what the other has sent.
struct Terminated {
    wire::Terminate terminate;
    /// The other side's latest message.
    std::optional<wire::Operation> request;
    /// Set if that was its first, and MPA had agreed on another as the sign that it is ready to receive.
    std::optional<wire::Operation> agreed_first;

    bool operator==(const Terminated&) const = default;
};

/// The response in `frame` covers the request in `context`. Only with Options::tell_acknowledgements.
struct Acknowledged {
    bool completes_message = false;
};

/// An ECN mark or a CNP, with the counts so far on the way that it speaks of.
struct CongestionSignal {
    std::uint64_t signals = 0;
    std::uint64_t packets = 0;
};

/// The time that a pause frame held, told when it has ended.
struct Paused {
    static constexpr std::uint8_t whole_link = 8;

    std::array<std::uint8_t, 6> port{};
    std::uint8_t priority = 0;
    Interval held;
    /// When the unbroken pause began that this one is part of.
    Nanoseconds since = 0;
    /// No request passed the capture point meanwhile.
    bool silent = false;
    /// The link's speed is unknown, so the pause may have ended sooner.
    bool at_most = false;
};

struct CmStep {
    wire::CmType type{};
    bool from_active_side = false;
    /// A REQ that was sent before.
    bool repeated = false;
    std::optional<std::uint16_t> reject_reason;
    /// Of a REQ.
    std::uint64_t service_id = 0;
};

/// A storage command has passed. Only with Options::tell_acknowledgements.
struct CommandSent {
    wire::StorageProtocol protocol{};
    std::uint16_t operation = 0;
};

/// A storage command is over, or the capture is. The event's `context` is the command, and `frame` its reply.
struct Command {
    enum class Reply : std::uint8_t {
        seen,
        never,
        /// The capture may have missed it, or has ended too soon to tell.
        unknown,
        /// It stays open by design, so its time says nothing.
        not_due,
    };

    wire::StorageProtocol protocol{};
    std::uint16_t operation = 0;
    Reply reply = Reply::seen;
    std::optional<std::uint32_t> status;
    /// Up to the reply, or to the end of the wait for it.
    Interval time;
    /// Set if it took longer than Options::slow_command.
    std::optional<Delay> cause;
    /// The fault on the network that held it, if one did.
    std::optional<FindingKind> fault;
    /// It took so much longer that it matters even if it is the only one.
    bool is_far_too_slow = false;

    bool operator==(const Command&) const = default;
};

/// NCCL has sent the data that a clear-to-send asked for. The event's flow is the receiver's.
struct ClearedData {
    std::uint32_t senders_rank = 0;
    /// From the data before it to the clear-to-send.
    Nanoseconds receiver_took = 0;
};

/// A trigger's comment says that the recorder saw this fault here.
struct RecordedFault {
    FindingKind kind{};
};

struct Closed {
    CloseReason reason{};
};

}  // namespace event

struct Event {
    using What =
        std::variant<event::Flagged, event::Loss, event::Reordering, event::NotReady, event::Unexplained,
                     event::Resend, event::Correction, event::LossConfirmed, event::Timeout, event::FatalNak,
                     event::Silence, event::Stall, event::MissedPackets, event::UnfilledGaps,
                     event::Unanswered, event::Acknowledged, event::CongestionSignal, event::Paused,
                     event::CmStep, event::RecordedFault, event::Closed, event::StillRefused, event::Livelock,
                     event::NeverResent, event::NoReply, event::DropNotice, event::MpaReject,
                     event::Terminated, event::CommandSent, event::Command, event::ClearedData>;

    What what;
    Nanoseconds time = 0;
    /// The frame that shows it, and an earlier one that helps to see it. 0 is none.
    FrameNumber frame = 0;
    FrameNumber context = 0;
    /// The flow whose requests it is about; for flags, the flow of the frame. 0 for a frame without a BTH.
    FlowId flow = 0;

    template <class Kind>
    const Kind* as() const {
        return std::get_if<Kind>(&what);
    }
    static What of(const event::Cause& cause) {
        return std::visit([](const auto& one) { return What(one); }, cause);
    }
};

using Events = std::vector<Event>;

/// Joins lambdas into one visitor for std::visit.
template <class... Lambdas>
struct Cases : Lambdas... {
    using Lambdas::operator()...;
};
template <class... Lambdas>
Cases(Lambdas...) -> Cases<Lambdas...>;

}  // namespace rdmascope::analysis
