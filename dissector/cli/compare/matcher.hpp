// The second pass: finds each packet of one capture in the other, within a window that slides over both.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "dissector/cli/compare/alignment.hpp"

namespace rdmascope::cli {

/// What a packet does in its requester's sequence.
enum class Role : std::uint8_t { none, request, data_response, ack, sequence_nak, other_nak, management };

/// A packet at one point.
struct Sighting {
    /// Equal for the same packet at the other point and, where IP IDs are constant, for its retransmissions.
    std::uint64_t identity = 0;
    analysis::FrameNumber frame = 0;
    Time time = 0;
    /// These two are from this capture's own analysis, and hold unless `role` is none.
    /// A management message has a hash of its name for a PSN.
    std::int64_t relative_psn = 0;
    analysis::FlowId requester = 0;
    std::uint32_t path = 0;
    std::uint32_t qpn = 0;
    std::uint32_t psn = 0;
    Point point = 0;
    Role role = Role::none;
    std::uint8_t opcode = 0;
    std::uint8_t traffic_class = 0;
    wire::Icrc icrc = wire::Icrc::unchecked;
    /// From well before the other capture's first frame, or well after its last.
    bool is_outside = false;
};

/// A sighting that has left the window.
struct Outcome {
    Sighting sighting;
    /// The same packet at the other point; 0 if it is not there.
    analysis::FrameNumber partner_frame = 0;
    /// Without a partner: the time of a sighting at this point that has the same identity and a partner.
    std::optional<Time> twin_time;
    std::uint8_t partner_traffic_class = 0;
    wire::Icrc partner_icrc = wire::Icrc::unchecked;
    /// It arrived well before it was sent: each capture has missed another of two identical packets.
    bool is_mismatched = false;
};

class Matcher {
public:
    /// Packets of both captures together. One that takes longer than these to cross is not matched.
    static constexpr std::size_t window_size = 400'000;

    /// Follows each path's lag in `paths`, which may grow.
    explicit Matcher(std::vector<Path>& paths) : paths_(paths) {}

    /// Sightings come by time, those of each point in their file's order.
    void push(const Sighting& sighting);
    std::size_t size() const { return window_.size(); }
    /// Decides on the oldest sighting, and removes it.
    Outcome pop();

private:
    /// Counts sightings from 1 as they enter; 0 is none.
    using Place = std::uint64_t;
    struct Entry {
        Outcome outcome;
        Place next = 0;
        bool has_absorbed_copy = false;
    };
    /// The undecided sightings with one identity at one point, oldest first.
    struct Queue {
        Place head = 0;
        Place tail = 0;
        /// Those that are not outside.
        std::uint32_t count = 0;
    };

    Entry& at(Place place) { return window_[place - first_place_]; }
    Entry& dequeue(Queue& queue);
    bool heads_belong_together(Point oldest, const std::array<Queue, 2>& queues);
    void pair_heads(std::array<Queue, 2>& queues);

    std::vector<Path>& paths_;
    std::deque<Entry> window_;
    Place first_place_ = 1;
    boost::unordered_flat_map<std::uint64_t, std::array<Queue, 2>> undecided_;
    /// The two lags before the latest, by path.
    std::vector<std::optional<std::array<Time, 2>>> earlier_lags_;
};

}  // namespace rdmascope::cli
