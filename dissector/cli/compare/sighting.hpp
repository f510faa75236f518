// A packet at one capture point, and what the search for it at the other point found.
#pragma once

#include <cstdint>
#include <optional>

#include "dissector/cli/compare/alignment.hpp"
#include "dissector/cli/compare/choose.hpp"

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
    /// See Flows.
    std::uint32_t flow = 0;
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
    bool is_after_omission = false;
};

/// Counts sightings from 1 as they enter the window; 0 is none.
using Place = std::uint64_t;

/// A sighting that has left the window.
struct Outcome {
    const Sighting& sighting;
    Place place = 0;
    /// The same packet at the other point; 0 if it is not there.
    analysis::FrameNumber partner_frame = 0;
    /// Without a partner: the time of a sighting at this point that has the same identity and a partner.
    std::optional<Time> twin_time;
    std::uint8_t partner_traffic_class = 0;
    wire::Icrc partner_icrc = wire::Icrc::unchecked;
    /// It arrived well before it was sent: each capture has missed another of two identical packets.
    bool is_mismatched = false;
    /// Without a partner: the window did not cover the whole time in which one could be.
    bool is_beyond_window = false;
};

}  // namespace rdmascope::cli
