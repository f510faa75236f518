// Pairs a storage client's commands with their replies, and says who held up each slow one.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "dissector/analysis/sequence/step.hpp"

namespace rdmascope::analysis {

class Commands {
public:
    /// What the transport knows of the connection now.
    struct Transport {
        Nanoseconds slow_command = 0;
        /// See Pace::busy_time(). It is the sum of both ends'.
        Nanoseconds busy = 0;
        /// See PausedTime.
        Nanoseconds paused = 0;
        /// From the capture point to each end and back, together.
        Nanoseconds round_trip = 0;
        /// The server's QP timeout, or 0 if it is unknown.
        Nanoseconds servers_timer = 0;
        /// When the server sent its latest request before this moment.
        Nanoseconds server_sent = 0;
        /// Whether an end has retried, and still waits for an ACK.
        bool is_stuck = false;
    };

    /// A time in which the transport did not get on.
    struct Hold {
        Interval time;
        Delay by{};
        std::optional<FindingKind> fault;
    };

    explicit Commands(wire::StorageProtocol protocol) : protocol_(protocol) {}

    wire::StorageProtocol protocol() const { return protocol_; }
    /// Whether the traffic is of this protocol for certain.
    bool is_sure() const { return is_sure_; }

    void take_command(const wire::StorageMessage& message, const Transport& transport, Step& step);
    /// False if no open command has its ID.
    bool take_reply(const wire::StorageMessage& message, const Transport& transport, Step& step);
    void note_hold(const Hold& hold);
    /// The capture may lack replies from before now.
    void doubt_until(Nanoseconds now) { doubted_until_ = std::max(doubted_until_, now); }
    /// For the commands that are still open. Without `until`, it is unknown how long they waited.
    void tell_open(std::optional<Nanoseconds> until, const Transport& transport, Events& events) const;
    void forget_open() { open_ = {}; }

private:
    static constexpr std::size_t most_open = 4096, most_holds = 32;

    struct Open {
        Nanoseconds time = 0;
        FrameNumber frame = 0;
        std::uint16_t operation = 0;
        /// As they stood at that time.
        std::uint64_t replies = 0;
        std::uint64_t others_open = 0;
        Nanoseconds busy = 0;
        Nanoseconds paused = 0;
    };

    Event conclude(const Open& open, event::Command::Reply reply, Nanoseconds now,
                   const Transport& transport) const;
    Hold find_delay(const Open& open, Nanoseconds now, const Transport& transport) const;
    void make_room(const Transport& transport, Step& step);

    wire::StorageProtocol protocol_;
    bool is_sure_ = false;
    bool is_nvme_admin_queue_ = false;
    Nanoseconds doubted_until_ = -1;
    std::uint64_t replies_ = 0;
    boost::unordered_flat_map<std::uint64_t, Open> open_;
    /// The latest, in the order of their starts.
    std::vector<Hold> holds_;
};

}  // namespace rdmascope::analysis
