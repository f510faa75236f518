#pragma once

#include <optional>
#include <vector>

#include "dissector/analysis/time.hpp"
#include "dissector/wire/address.hpp"

namespace rdmascope::analysis {

/// What the user asks for. A connection must match each list that is not empty, at either end.
struct Selection {
    std::vector<std::uint32_t> qpns;
    std::vector<wire::Subnet> hosts;
    std::vector<std::uint32_t> streams;
    /// Each of these must be one of its ends.
    std::vector<wire::Address> ends;
    /// An end whose QP number is unknown matches too. That is the end whose requests were never answered.
    bool admits_unknown_qpn = false;
    /// The summary is of one part of the capture's time: see Engine::limit_to().
    bool has_period = false;

    bool picks_connections() const {
        return !qpns.empty() || !hosts.empty() || !streams.empty() || !ends.empty();
    }
    bool empty() const { return !picks_connections() && !has_period; }
};

}  // namespace rdmascope::analysis
