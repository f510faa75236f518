// Numbers the flows of both captures, so that what is kept of each needs no search.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <cstdint>
#include <optional>
#include <vector>

#include "dissector/wire/packet.hpp"

namespace rdmascope::cli {

/// A path keeps the packets of one flow in order. Requests, responses and CNPs to one QP may travel in
/// different priorities, and so overtake each other: each kind is a flow of its own.
class Flows {
public:
    static constexpr std::size_t max_flows = 1'000'000;

    struct Flow {
        wire::Address from;
        wire::Address to;
        /// Left to the caller.
        std::optional<std::uint32_t> path;
    };

    /// Counted from 0. Throws past max_flows.
    std::uint32_t number_of(const wire::Packet& packet);
    Flow& operator[](std::uint32_t number) { return flows_[number]; }

private:
    boost::unordered_flat_map<std::uint64_t, std::uint32_t> numbers_;
    std::vector<Flow> flows_;
};

}  // namespace rdmascope::cli
