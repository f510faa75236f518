// The part of a capture that the summary is to cover. The engine still follows all the rest.
#pragma once

#include "dissector/analysis/connections/flow_table.hpp"

namespace rdmascope::analysis {

class Period {
public:
    /// All of the capture.
    Period() = default;
    explicit Period(Interval times) : times_(times), phase_(Phase::before) {}

    bool contains(Nanoseconds time) const { return time >= times_.from && time <= times_.to; }
    /// When turn() is next due.
    Nanoseconds next_turn() const {
        return phase_ == Phase::before   ? times_.from
               : phase_ == Phase::within ? add_time(times_.to, 1)
                                         : latest_time;
    }
    /// Before the first frame of the period, and before the first after it. It notes where each flow stands.
    void turn(const FlowTable& table, FrameNumber last_frame, PausedTime paused);

    /// Folds the event into `troubles`, if it is about the period.
    void add(const Event& event, Troubles& troubles) const {
        if (phase_ == Phase::endless || admits(event, troubles)) troubles.add(event);
    }
    /// A command belongs to the period if it was open at any time in it.
    void add(const Event& event, Boxed<UpperLayerSummary>& upper) const {
        if (!UpperLayerSummary::counts(event)) return;
        const auto* command = event.as<event::Command>();
        const Interval time = command != nullptr ? command->time : Interval{event.time, event.time};
        if (time.from <= times_.to && time.to >= times_.from) upper.edit().add(event);
    }
    /// Takes out the traffic from before and after, and the connections that have nothing left.
    void trim(Summary& summary) const;

private:
    enum class Phase : std::uint8_t { endless, before, within, after };

    struct Mark {
        Traffic traffic;
        Nanoseconds last_time = 0;
        LatencyHistogram latencies;
        TimeSplit time;
    };

    bool admits(const Event& event, const Troubles& troubles) const;
    void trim(ConnectionSummary& connection) const;

    Interval times_{0, latest_time};
    Phase phase_ = Phase::endless;
    /// The last frame before it, and its own last.
    FrameNumber frame_before_ = ~FrameNumber{0};
    FrameNumber last_frame_ = ~FrameNumber{0};
    boost::unordered_flat_map<FlowId, Traffic> at_start_;
    boost::unordered_flat_map<FlowId, Mark> at_end_;
    std::vector<HostTurns> turns_at_end_;
};

}  // namespace rdmascope::analysis
