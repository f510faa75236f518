#include "dissector/cli/html/wait_log.hpp"

#include <algorithm>
#include <utility>

namespace rdmascope::cli {
namespace {

using namespace analysis;

constexpr std::size_t most_waits_per_flow = 32;
constexpr std::size_t most_pauses = 1000;

}  // namespace

void WaitLog::add(const Event& event) {
    std::visit(Cases{[&](const event::Timeout& one) {
                         add_wait(event, FindingKind::timeout, one.wait, one.attempt > 1);
                     },
                     [&](const event::Resend& one) {
                         if (!std::holds_alternative<event::NotReady>(one.cause)) return;
                         // The tries follow each other, with only a round trip between their waits.
                         const std::span<const Wait> earlier = waits_of(event.flow);
                         add_wait(
                             event, FindingKind::receiver_not_ready, one.wait,
                             !earlier.empty() && one.wait.from - earlier.back().time.to < one.wait.length());
                     },
                     [&](const event::Stall& one) { add_wait(event, FindingKind::sender_stall, one.wait); },
                     [&](const event::Correction& one) {
                         if (const auto* timeout = std::get_if<event::Timeout>(&one.cause))
                             take_back(event.flow, timeout->wait);
                     },
                     [&](const event::Paused& one) {
                         add_pause({one.held, one.held.length(), event.frame, one.at_most});
                     },
                     [](const auto&) {}},
               event.what);
}

void WaitLog::add_wait(const Event& event, FindingKind kind, Interval time, bool goes_on) {
    if (time.length() <= 0) return;
    std::vector<Wait>& waits = waits_[event.flow];
    if (goes_on && !waits.empty() && waits.back().kind == kind) {
        waits.back().time.to = std::max(waits.back().time.to, time.to);
        return;
    }
    if (waits.size() == most_waits_per_flow)
        waits.erase(std::ranges::min_element(waits, {}, [](const Wait& one) { return one.time.length(); }));
    waits.push_back({kind, time, event.frame});
}

void WaitLog::take_back(FlowId flow, Interval time) {
    const auto found = waits_.find(flow);
    if (found == waits_.end() || found->second.empty() || found->second.back().time.to != time.to) return;
    Interval& last = found->second.back().time;
    last.to = time.from;
    if (last.length() <= 0) found->second.pop_back();
}

void WaitLog::add_pause(const PauseBand& pause) {
    if (pause.held <= 0) return;
    if (!pauses_.empty() && pause.time.from - pauses_.back().time.to <= pause_gap_) {
        PauseBand& last = pauses_.back();
        // Several ports and priorities may be paused at once, and a pause is told when it ends.
        const Nanoseconds added =
            elapsed(pause.time.from, last.time.from) + elapsed(last.time.to, pause.time.to);
        last.held += std::min(pause.held, added);
        last.time = {std::min(last.time.from, pause.time.from), std::max(last.time.to, pause.time.to)};
        last.at_most |= pause.at_most;
        return;
    }
    pauses_.push_back(pause);
    if (pauses_.size() <= most_pauses) return;
    pause_gap_ = std::max(add_time(pause_gap_, pause_gap_), microsecond);
    for (const PauseBand& one : std::exchange(pauses_, {})) add_pause(one);
}

std::span<const Wait> WaitLog::waits_of(FlowId flow) const {
    const auto found = waits_.find(flow);
    return found == waits_.end() ? std::span<const Wait>() : found->second;
}

}  // namespace rdmascope::cli
