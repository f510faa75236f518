// A jump in the PSNs that may turn out to be a new connection on the same QP numbers.
#pragma once

#include "dissector/analysis/sequence/psn.hpp"
#include "dissector/analysis/summaries/summary.hpp"

namespace rdmascope::analysis {

/// Only the MSN of the next response can tell. Until then the requester's events wait here: if the connection
/// is new, they were not true.
struct Jump {
    static constexpr std::size_t most_held_events = 64;

    Psn psn = 0;
    /// One past the highest old PSN that has been sent since.
    Psn reached = 0;
    /// The next new PSN just before the jump.
    Psn next_before = 0;
    FrameNumber frame = 0;
    Nanoseconds time = 0;
    /// The flow's packet before it.
    FrameNumber previous_frame = 0;
    Nanoseconds previous_time = 0;
    Traffic before;
    /// The bytes and messages since then that were not counted, because they were taken for repeats.
    Traffic repeated;
    Events held;
};

}  // namespace rdmascope::analysis
