// Whether a packet comes too soon after an identical one to be a retransmission.
#pragma once

#include "dissector/analysis/sequence/step.hpp"
#include "dissector/analysis/sequence/timing.hpp"

namespace rdmascope::analysis {

enum class Likeness : std::uint8_t {
    original,
    copy,
    /// Too early in the flow to tell. It is set aside with no flag, as the lesser risk.
    maybe_copy,
};

/// For a packet with the same headers as one that passed `lag` ago.
inline Likeness judge_lag(Nanoseconds lag, const Timing& timing, Mirrored mirrored) {
    using namespace threshold;
    const auto copy_if = [](bool condition) { return condition ? Likeness::copy : Likeness::original; };
    // Where copies are expected, time only has to rule out the absurd.
    if (mirrored == Mirrored::yes)
        return copy_if(lag / absurd_lag <= std::max(shortest_silence, timing.round_trip()));
    if (timing.is_coarse() && lag <= timing.tick())
        return mirrored == Mirrored::unknown ? Likeness::maybe_copy : Likeness::original;
    if (timing.knows_round_trip() && lag <= timing.soonest_reaction()) return Likeness::copy;
    if (timing.knows_round_trip() &&
        (mirrored == Mirrored::no || lag > timing.round_trip() * longest_copy_lag))
        return Likeness::original;
    if (mirrored == Mirrored::no) return copy_if(lag < back_to_back);
    return lag < shortest_silence ? Likeness::copy
           : lag < mirror_lag     ? Likeness::maybe_copy
                                  : Likeness::original;
}

}  // namespace rdmascope::analysis
