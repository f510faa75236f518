// The two halves of an RC queue pair, after chapter 9.7 of the InfiniBand Architecture Specification.
// The adapter polls each for a packet whenever it can send one.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>

#include "tests/model/scenario.hpp"

namespace rdmascope::model {

enum class Role : std::uint8_t {
    request,
    /// A READ response or an atomic ACK.
    data,
    ack,
    sequence_nak,
    rnr_nak,
    fatal_nak,
    cnp,
    management,
    /// A PFC or pause frame. It has no draft and belongs to no connection.
    pause,
};

/// A packet, with what only its sender knows.
struct Packet {
    testing::Draft draft;
    Role role = Role::request;
    Position position = 0;
    /// The PSNs that a request uses.
    Position span = 1;
    /// A request that was sent before, or the answer to one.
    bool resent = false;
    /// An answer that the responder gave before.
    bool replayed = false;
    /// Numbers the rounds of retransmission that the timer began; 0 for any other packet.
    std::uint32_t timer_round = 0;
    /// Counts its sender's requests, or its sender's data packets.
    std::uint32_t ordinal = 0;
    /// Its index among all packets of the run.
    std::size_t serial = 0;
    /// The serial of the request that a data packet answers, or that showed a sequence NAK's hole.
    std::size_t provoked_by = 0;
    Misdeed misdeed = Misdeed::none;
    /// Of a pause frame; 0 ends the pause.
    std::uint16_t quanta = 0;
    bool per_priority = false;
};

class Requester {
public:
    Requester(const Adapter& adapter, const Work& work, Nanoseconds start);

    std::optional<Packet> poll(Nanoseconds now);
    void receive(const Packet& response, Nanoseconds now);
    /// When to poll again, if nothing arrives first.
    Nanoseconds wake_time() const;
    bool retries_exceeded() const { return retries_ > adapter_.retry_count; }
    bool finished() const { return stopped() || oldest_ == work_.end(); }

private:
    bool stopped() const { return refused_ || retries_exceeded(); }
    bool has_room() const;
    Packet request_at(Position position, bool ask_for_ack, Nanoseconds now);
    void expire();
    void go_back();
    void complete_up_to(Position limit, Nanoseconds now);

    const Adapter& adapter_;
    const Work& work_;
    Nanoseconds start_;
    Position next_ = 0;
    Position frontier_ = 0;
    /// Everything before it is complete.
    Position oldest_ = 0;
    /// Just past the latest packet that asked for an answer.
    Position awaited_ = 0;
    /// With out-of-order placement: how far any response has acknowledged.
    Position acknowledged_ = 0;
    /// Data that has arrived and is not yet complete.
    std::set<Position> fetched_;
    /// With selective repeat: the one packet to send again.
    std::optional<Position> hole_;
    /// The PSN that the next packet uses again.
    std::optional<Position> reused_;
    Nanoseconds timer_ = never;
    Nanoseconds rnr_until_ = 0;
    int retries_ = 0;
    /// Has gone back, and has made no progress since.
    bool recovering_ = false;
    bool refused_ = false;
    std::uint32_t timer_rounds_ = 0;
    bool in_timer_round_ = false;
    std::uint32_t sent_ = 0;
};

class Responder {
public:
    /// `work` is the peer's; `sender` is this end.
    Responder(const Adapter& adapter, const Work& work, const testing::Sender& sender)
        : adapter_(adapter), work_(work), sender_(sender) {}

    std::optional<Packet> poll(Nanoseconds now);
    void receive(const Packet& request, Nanoseconds now);
    void notify_congestion() { queue_.push_front({.draft = sender_.cnp(), .role = Role::cnp}); }
    Nanoseconds wake_time() const { return ack_due_; }

private:
    bool execute(const Packet& request, Nanoseconds now);
    void send_unexpected_ack();
    void repeat(const Packet& request);
    void fetch(const Packet& request, bool replayed);
    void report_hole(const Packet& request);
    void acknowledge() { respond(Role::ack, expected_ - 1, sender_.ack(psn(expected_ - 1))); }
    Packet& respond(Role role, Position position, const testing::Draft& draft);
    std::uint32_t psn(Position position) const { return work_.first_psn + position; }

    const Adapter& adapter_;
    const Work& work_;
    const testing::Sender& sender_;
    Position expected_ = 0;
    std::uint32_t msn_ = 0;
    /// What came after a hole, unless the adapter goes back N.
    std::map<Position, Packet> kept_;
    std::deque<Packet> queue_;
    bool nak_sent_ = false;
    bool failed_ = false;
    int refusals_ = 0;
    int acks_owed_ = 0;
    Nanoseconds ack_due_ = never;
    std::uint32_t data_sent_ = 0;
};

}  // namespace rdmascope::model
