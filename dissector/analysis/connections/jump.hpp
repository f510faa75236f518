// A jump in the PSNs that may turn out to be a new connection on the same QP numbers.
#pragma once

#include <deque>

#include "dissector/analysis/sequence/psn.hpp"
#include "dissector/analysis/sequence/step.hpp"
#include "dissector/analysis/summaries/summary.hpp"

namespace rdmascope::analysis {

/// Only the MSN of the next response can tell. Until then the requester's events wait here: if the connection
/// is new, they were not true.
struct Jump {
    static constexpr std::size_t most_held_events = 64, most_requests = 256;

    /// The first PSN since the jump, and one past the highest.
    Psn psn = 0;
    Psn reached = 0;
    bool after_silence = false;
    FrameNumber frame = 0;
    Nanoseconds time = 0;
    /// The flow as it was before.
    FrameNumber previous_frame = 0;
    Nanoseconds previous_time = 0;
    Traffic before;
    /// What a new connection would have sent since, and its latest requests.
    Traffic since;
    std::deque<KeptPacket> requests;
    Events held;
};

}  // namespace rdmascope::analysis
