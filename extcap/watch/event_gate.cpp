#include "extcap/watch/event_gate.hpp"

namespace rdmascope::extcap {
namespace {

using namespace std::chrono_literals;

/// By then the fault's packet is in its file, and its QP's owner has been looked up.
constexpr auto single_wait = 400ms;
/// With the other delays, no fault waits for more than a second.
constexpr std::chrono::nanoseconds storm_wait = 800ms;
/// The allowance grows by one in this time. It is longer than storm_wait, so that a storm stays one.
constexpr double allowance_period = 2 * analysis::second;
constexpr std::size_t most_connections = 1000;

void note_connection(FaultEvent& event, const analysis::Fault& fault) {
    if (fault.ends && event.connections.size() < most_connections)
        event.connections.emplace(fault.ends->receiver.address, fault.ends->receiver.qpn.value_or(0));
}

}  // namespace

/// It goes by the packets' clock, so that a file gives the events that its capture would have.
bool EventGate::add(const PostedFault& posted, Clock::time_point now) {
    const analysis::Nanoseconds time = posted.fault.event.time;
    OfKind& kind = state_of(posted.fault.kind);
    if (FaultEvent* storm = kind.storm;
        storm != nullptr && time - storm->fault.event.time < storm_wait.count()) {
        storm->count += posted.count;
        storm->last_time = std::max(storm->last_time, posted.last_time);
        storm->fault.severity = std::max(storm->fault.severity, posted.fault.severity);
        note_connection(*storm, posted.fault);
        return false;
    }
    const auto calm = static_cast<double>(analysis::elapsed(std::exchange(kind.counted_until, time), time));
    kind.allowance = std::min(kind.allowance + calm / allowance_period, most_single_events);
    const bool is_storm = kind.allowance < 1;
    kind.allowance = is_storm ? 0 : kind.allowance - 1;
    FaultEvent& event =
        waiting_.emplace_back(FaultEvent{posted, {}, now + (is_storm ? storm_wait : single_wait)});
    note_connection(event, posted.fault);
    kind.storm = is_storm ? &event : nullptr;
    return true;
}

std::vector<FaultEvent> EventGate::take_due(Clock::time_point now) {
    std::vector<FaultEvent> due;
    waiting_.remove_if([&](FaultEvent& event) {
        if (event.due > now) return false;
        if (FaultEvent*& storm = state_of(event.fault.kind).storm; storm == &event) storm = nullptr;
        due.push_back(std::move(event));
        return true;
    });
    return due;
}

}  // namespace rdmascope::extcap
