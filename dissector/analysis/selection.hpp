#pragma once

#include <cstdint>
#include <vector>

#include "dissector/wire/address.hpp"

namespace rdmascope::analysis {

/// What --qp and --host ask for. A connection must match each list that is not empty, at either end.
struct Selection {
    std::vector<std::uint32_t> qpns;
    std::vector<wire::Address> hosts;

    bool empty() const { return qpns.empty() && hosts.empty(); }
};

}  // namespace rdmascope::analysis
