// The way of an event: into its flow's summary, and to the listener.
#include <utility>

#include "dissector/analysis/connections/tracker.hpp"

namespace rdmascope::analysis {
namespace {

/// Whether a new connection on the same QP numbers would make the event untrue.
bool rests_on_old_psns(const Event& event) {
    return event.as<event::Acknowledged>() == nullptr && event.as<event::CmStep>() == nullptr &&
           event.as<event::CongestionSignal>() == nullptr && event.as<event::RecordedFault>() == nullptr &&
           event.as<event::CommandSent>() == nullptr && !UpperLayerSummary::counts(event);
}

/// A long round of retransmission takes one place.
bool join_to_last(Events& held, const Event& event) {
    auto* last = held.empty() ? nullptr : std::get_if<event::Flagged>(&held.back().what);
    const auto* next = event.as<event::Flagged>();
    if (last == nullptr || next == nullptr || last->flags != next->flags) return false;
    last->frames += next->frames;
    return true;
}

}  // namespace

void Tracker::publish(Flow* flow, Event event) {
    if (flow != nullptr) {
        event.flow = flow->id;
        note_for_commands(*flow, event);
        if (flow->jump && rests_on_old_psns(event)) {
            Events& held = flow->jump->held;
            if (!join_to_last(held, event)) held.push_back(event);
            if (held.size() > Jump::most_held_events) release_held(*flow);
            return;
        }
        period_.add(event, flow->troubles);
        if (flow->upper) period_.add(event, flow->upper->summary);
    }
    if (options_.on_event) options_.on_event(event);
}

void Tracker::publish_about(const Ends& ends, const Event& event) {
    flowless_ends_ = &ends;
    publish(nullptr, event);
    flowless_ends_ = nullptr;
}

std::optional<Ends> Tracker::ends_of(const Event& event) const {
    if (const Flow* flow = table_.find(event.flow))
        return Ends{{flow->key.source, table_.source_qp_of(flow->id)},
                    {flow->key.destination, flow->key.qpn}};
    return flowless_ends_ != nullptr ? std::optional(*flowless_ends_) : std::nullopt;
}

void Tracker::publish_pending(Flow* flow) {
    for (const Event& event : events_) publish(flow, event);
    events_.clear();
}

void Tracker::release_held(Flow& flow) {
    if (!flow.jump) return;
    std::unique_ptr<Jump> jump = std::move(flow.jump);
    for (const Event& event : std::exchange(jump->held, {})) publish(&flow, event);
    flow.jump = std::move(jump);
}

void Tracker::tell_flags(Flow& flow, const Step& step) {
    const Flags flags = step.result.flags;
    publish(&flow, {event::Flagged{flags}, step.now, step.frame});
    if (!flags.any_of({Flag::ecn_ce, Flag::cnp})) return;
    note_congestion(flow);
    if (!options_.on_event) return;
    // A CNP speaks of the packets that go the other way.
    const Flag signal = flags.has(Flag::cnp) ? Flag::cnp : Flag::ecn_ce;
    const Flow* sender = signal == Flag::cnp ? flow.peer : &flow;
    const event::CongestionSignal so_far{flow.troubles[signal].count,
                                         sender != nullptr ? sender->traffic.packets : 0};
    publish(&flow, {so_far, step.now, step.frame});
}

}  // namespace rdmascope::analysis
