// One sentence for a fault, at the moment when it happens.
#pragma once

#include "dissector/analysis/findings/fault_watch.hpp"

namespace rdmascope::analysis {

/// It holds nothing from a capture but numbers and addresses.
std::string describe(const Fault& fault);

/// "192.0.2.1 QP 0x2d". A QP number that is unknown is left out.
std::string party_name(const Party& party);

}  // namespace rdmascope::analysis
