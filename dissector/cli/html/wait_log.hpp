// The times in which a requester waited, or a port was paused, for the plots.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <span>
#include <vector>

#include "dissector/analysis/events/event.hpp"

namespace rdmascope::cli {

/// From the last progress to the next, however many tries lie between.
struct Wait {
    analysis::FindingKind kind{};
    analysis::Interval time;
    /// The frame that ended its first try, or 0.
    analysis::FrameNumber frame = 0;
};

/// One unbroken pause, of any port and priority. In a capture with very many, several that are close.
struct PauseBand {
    analysis::Interval time;
    /// The part of it in which some port was paused.
    analysis::Nanoseconds held = 0;
    analysis::FrameNumber frame = 0;
    /// See event::Paused.
    bool at_most = false;
};

class WaitLog {
public:
    void add(const analysis::Event& event);

    /// The longest few, in the order of time.
    std::span<const Wait> waits_of(analysis::FlowId flow) const;
    std::span<const PauseBand> pauses() const { return pauses_; }

private:
    void add_wait(const analysis::Event& event, analysis::FindingKind kind, analysis::Interval time,
                  bool goes_on = false);
    void take_back(analysis::FlowId flow, analysis::Interval time);
    void add_pause(const PauseBand& pause);

    boost::unordered_flat_map<analysis::FlowId, std::vector<Wait>> waits_;
    std::vector<PauseBand> pauses_;
    /// Pauses that are no further apart are joined.
    analysis::Nanoseconds pause_gap_ = 0;
};

}  // namespace rdmascope::cli
