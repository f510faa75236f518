// Notices a steady sender that falls silent while the rest of its host goes on.
#pragma once

#include <cstdint>
#include <optional>

#include "dissector/analysis/sequence/psn.hpp"

namespace rdmascope::analysis {

/// When a host sent requests, over all its connections.
struct HostActivity {
    Nanoseconds last_request = 0;
    /// When it last went on after a break of its own.
    Nanoseconds resumed = 0;

    void note(Nanoseconds now, Nanoseconds stall_threshold) {
        if (now - last_request > stall_threshold / 2) resumed = now;
        last_request = now;
    }
};

/// A stretch of requests without a long silence.
struct Run {
    Nanoseconds since = 0;
    std::uint64_t messages = 0;
    FrameNumber last_frame = 0;

    /// A burst, or a message now and then, is not steady: silence after it is no surprise.
    bool was_steady(Nanoseconds until, Nanoseconds silence) const {
        const Nanoseconds length = elapsed(since, until);
        return messages >= 10 && length >= silence / 64 &&
               length / static_cast<Nanoseconds>(messages) <= silence / 20;
    }
};

}  // namespace rdmascope::analysis
