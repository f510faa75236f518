// A seeded connection at hardware timing, which its window, a link or its application limits.
#pragma once

#include <cstdint>

namespace rdmascope::model {

/// Prints each run that is judged wrongly, and a count. Returns whether none is, and few are unknown.
bool check_limits(std::uint64_t first_seed, std::uint64_t runs);

}  // namespace rdmascope::model
