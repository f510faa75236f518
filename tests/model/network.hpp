// Runs a scenario: two hosts, the link between them, and a point on it where packets can be seen.
#pragma once

#include <vector>

#include "tests/model/endpoint.hpp"

namespace rdmascope::model {

enum class Fault : std::uint8_t { none, lost, too_large, delayed, copied, corrupted };

struct Transmission {
    Packet packet;
    std::size_t connection = 0;
    int host = 0;
    Fault fault = Fault::none;
    /// Whether the fault struck between the sender and the capture point.
    bool before_tap = false;

    /// The host whose PSNs it carries.
    int requester() const { return packet.role == Role::request ? host : 1 - host; }
};

struct Sighting {
    Nanoseconds time = 0;
    std::size_t serial = 0;
};

struct History {
    /// By serial.
    std::vector<Transmission> sent;
    /// What passed the capture point, in order.
    std::vector<Sighting> passed;
    bool retries_exceeded = false;
};

/// For Role::management: "REQ", "REP" and so on.
std::string_view cm_name(const Packet& packet);

History simulate(const Scenario& scenario);

}  // namespace rdmascope::model
