// Notices a steady sender that falls silent while the rest of its host goes on.
#pragma once

#include "dissector/analysis/frame.hpp"

namespace rdmascope::analysis {

/// When a host sent requests, over all its connections. A break is half of the threshold for a stall.
struct HostActivity {
    Nanoseconds last_request = 0;
    /// When it last went on after a break of its own.
    Nanoseconds resumed = 0;

    void note(Nanoseconds now, Nanoseconds stall_threshold) {
        if (now - last_request > stall_threshold >> 1) resumed = now;
        last_request = now;
    }
    bool went_on_during(Interval silence, Nanoseconds stall_threshold) const {
        return resumed <= silence.from && silence.to - last_request <= stall_threshold / 2;
    }
};

/// A stretch of requests without a long silence.
struct SteadyRun {
    Nanoseconds since = 0;
    std::uint64_t messages = 0;
    FrameNumber last_frame = 0;

    /// A burst, or a message now and then, is not steady: silence after it is no surprise.
    bool was_steady_before(Interval silence) const {
        constexpr std::uint64_t fewest_messages = 10;
        constexpr Nanoseconds longest_silence_in_runs = 64, shortest_silence_in_messages = 20;
        const Nanoseconds length = elapsed(since, silence.from);
        return messages >= fewest_messages && length >= silence.length() / longest_silence_in_runs &&
               length / static_cast<Nanoseconds>(messages) <= silence.length() / shortest_silence_in_messages;
    }
};

}  // namespace rdmascope::analysis
