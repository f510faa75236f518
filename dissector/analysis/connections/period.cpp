#include "dissector/analysis/connections/period.hpp"
#include "dissector/analysis/connections/description.hpp"

namespace rdmascope::analysis {

void Period::turn(const FlowTable& table, FrameNumber last_frame, PausedTime paused) {
    const bool begins = phase_ == Phase::before;
    phase_ = begins ? Phase::within : Phase::after;
    (begins ? frame_before_ : last_frame_) = last_frame;
    if (begins) {
        for (const auto& [address, host] : table.hosts()) host->turns = {};
    } else {
        turns_at_end_ = list_turns(table, times_.to);
    }
    for (const FlowTable::Connection& connection : table.connections()) {
        for (Flow* flow : {connection.flow, connection.flow->peer}) {
            if (flow == nullptr) continue;
            if (begins) {
                at_start_[flow->id] = flow->traffic;
                flow->latencies = {};
                if (flow->pace != nullptr) flow->pace->restart(times_.from, flow->surroundings(paused));
            } else {
                at_end_[flow->id] = {flow->traffic, flow->last_time, flow->latencies,
                                     flow->time_split(paused)};
            }
        }
    }
}

bool Period::admits(const Event& event, const Troubles& troubles) const {
    const auto overlaps = [&](Interval time) { return time.from <= times_.to && time.to >= times_.from; };
    const auto lasting = [&](Nanoseconds duration) { return overlaps({event.time - duration, event.time}); };
    return std::visit(
        Cases{[&](const event::Correction&) {
                  const FrameNumber frame = event.frame != 0 ? event.frame : event.context;
                  return frame > frame_before_ && frame <= last_frame_;
              },
              [&](const event::Resend& one) { return overlaps(one.wait) && troubles.has(one.cause); },
              [&](const event::UnfilledGaps&) { return troubles[Flag::psn_gap].count != 0; },
              [&](const event::Unanswered& one) { return lasting(one.duration); },
              [&](const event::Livelock& one) { return lasting(one.duration); },
              [&](const event::NeverResent& one) { return overlaps(one.wait); },
              [&](const event::NoReply& one) { return overlaps(one.wait); },
              [&](const auto&) { return contains(event.time); }},
        event.what);
}

void Period::trim(ConnectionSummary& connection) const {
    const bool lies_outside =
        phase_ == Phase::before || connection.first_frame > last_frame_ || connection.last_time < times_.from;
    const bool outlasts = at_end_.contains(connection.a.flow) || at_end_.contains(connection.b.flow);
    if (outlasts) connection.latencies = {};
    for (End* end : {&connection.a, &connection.b}) {
        Traffic& traffic = *end;
        if (const auto mark = at_end_.find(end->flow); mark != at_end_.end()) {
            traffic = mark->second.traffic;
            end->last_time = mark->second.last_time;
            end->time = mark->second.time;
            connection.latencies.merge(mark->second.latencies);
        } else if (outlasts) {
            traffic = {};
            end->last_time = 0;
            end->time = {};
        }
        if (const auto mark = at_start_.find(end->flow); mark != at_start_.end()) traffic -= mark->second;
        if (lies_outside) traffic = {};
    }
    connection.first_time = std::max(connection.first_time, times_.from);
    if (outlasts) connection.last_time = std::max(connection.a.last_time, connection.b.last_time);
    connection.last_time = std::max(connection.first_time, connection.last_time);
}

void Period::trim(Summary& summary) const {
    if (phase_ == Phase::endless) return;
    for (ConnectionSummary& connection : summary.connections) {
        if (connection.is_tracked()) trim(connection);
    }
    std::erase_if(summary.connections, [](const ConnectionSummary& one) {
        return one.a.packets + one.b.packets == 0 && !one.is_troubled();
    });
    std::erase_if(summary.handshakes, [&](const HandshakeSummary& one) {
        Tally all = one.requests;
        all.merge(one.rejects);
        return !all.when || all.when->from > times_.to || all.when->to < times_.from;
    });
    if (phase_ != Phase::within) summary.turns = turns_at_end_;
    Interval& time = summary.totals.time;
    time = {std::max(time.from, times_.from), std::min(time.to, times_.to)};
}

}  // namespace rdmascope::analysis
