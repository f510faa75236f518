// Flows coming and going: their first packets, the passing of time, and closing.
#include <utility>

#include "dissector/analysis/connections/description.hpp"
#include "dissector/analysis/connections/tracker.hpp"
#include "dissector/analysis/connections/waits.hpp"

namespace rdmascope::analysis {
namespace {

/// Stragglers and repeated CM messages come within this time of a connection's end.
constexpr Nanoseconds ended_lifetime = 10 * second;
/// A live connection may rest, as through a checkpoint. If it goes on after this, it counts as a new one.
constexpr Nanoseconds idle_lifetime = 30 * 60 * second;
/// Without CM, nothing on the wire ends a connection. An endless analysis would hold too many dead ones.
constexpr Nanoseconds endless_idle_lifetime = 3 * 60 * second;

std::array<Flow*, 2> both_sides(Flow& flow) { return {&flow, flow.peer}; }

Nanoseconds last_time_of(const Flow& flow) {
    return std::max(flow.last_time, flow.peer != nullptr ? flow.peer->last_time : 0);
}

}  // namespace

Flow& Tracker::create(const FlowKey& key, const Step& step) {
    Flow& flow = table_.create(key, step);
    tenants_.note(key.tenant);
    flow.epoch = totals_.omissions;
    flow.requester.mtu().assume(options_.path_mtu.value_or(0));
    look_again(flow, add_time(step.now, options_.stall_threshold));
    return flow;
}

void Tracker::tell_last_events(const Flow& flow, CloseReason reason, Nanoseconds now, Events& events) const {
    flow.requester.tell_last_events(reason, now, events);
    tell_open_waits(flow, reason, std::max(now, latest_other_frame_), events);
    tell_open_commands(flow, reason, events);
}

/// The one way in which a connection, or what is known of it, ends. It gives the last events of both sides.
void Tracker::close(Flow& flow, CloseReason reason) {
    assert(flow.life != Life::closed);
    const Nanoseconds now = std::max(totals_.time.to, advanced_to_);
    for (Flow* side : both_sides(flow)) {
        if (side == nullptr) continue;
        release_held(*side);
        side->jump.reset();
        Events last;
        const bool was_cut_off = side->epoch != static_cast<std::uint32_t>(totals_.omissions);
        tell_last_events(*side, was_cut_off ? CloseReason::omission : reason, now, last);
        last.push_back({event::Closed{reason}, now});
        for (const Event& event : last) publish(side, event);
    }
    for (Flow* side : both_sides(flow)) {
        if (side == nullptr) continue;
        side->epoch = totals_.omissions;
        side->requester.forget();
        side->unpaired_responses.reset();
        side->run = {};
        side->silence_told = false;
        if (Commands* commands = side->commands()) commands->forget_open();
    }
    if (reason == CloseReason::omission) {
        for (Flow* side : both_sides(flow)) {
            if (side != nullptr) side->copies = {};
        }
        return;
    }
    const Flow& leader = leads(flow) ? flow : *flow.peer;
    if (const auto stream = table_.stream_of(leader.id))
        closed_.emplace_back(describe(leader, *stream, pauses_.silent_time())).close_reason = reason;
    for (Flow* side : both_sides(flow)) {
        if (side == nullptr) continue;
        if (options_.is_endless) add_to_meters(*side, forgotten_.meters);
        side->life = Life::closed;
        pairer_.withdraw(*side);
        table_.remove(*side);
    }
}

void Tracker::mark_ended(Flow& flow) {
    for (Flow* side : both_sides(flow)) {
        if (side != nullptr) side->life = Life::ended;
    }
    look_again(flow, add_time(totals_.time.to, ended_lifetime));
}

void Tracker::plan_next_look() {
    next_look_ = std::min(looks_.empty() ? latest_time : looks_.top().first, period_.next_turn());
}

void Tracker::limit_to(Interval period) {
    period_ = Period(period);
    plan_next_look();
}

void Tracker::look_again(Flow& flow, Nanoseconds when) {
    if (flow.next_look != 0 && flow.next_look <= when) return;
    flow.next_look = when;
    looks_.emplace(when, flow.id);
    plan_next_look();
}

void Tracker::advance(Nanoseconds now) {
    advanced_to_ = now = std::min(now, latest_time - 1);
    while (!looks_.empty() && looks_.top().first <= now) {
        const auto [when, id] = looks_.top();
        looks_.pop();
        // A flow that was to be looked at sooner has left its earlier entry behind.
        Flow* flow = table_.find(id);
        if (flow == nullptr || flow->next_look != when) continue;
        flow->next_look = 0;
        look_at(*flow, now);
    }
    plan_next_look();
    table_.free_closed();
    if (options_.is_endless) forget_closed();
}

void Tracker::look_at(Flow& flow, Nanoseconds now) {
    const Nanoseconds last_request = flow.timing().last_request();
    const Nanoseconds silent_from = add_time(last_request, options_.stall_threshold);
    if (flow.space().has_requests() && silent_from > now) return look_again(flow, silent_from);
    if (flow.space().has_requests() && !std::exchange(flow.silence_told, true)) {
        release_held(flow);
        const bool awaits_answer = flow.requester.answers().any && !flow.space().all_acknowledged();
        publish(&flow, {event::Silence{last_request, awaits_answer}, silent_from, 0, flow.run.last_frame});
    }
    const Nanoseconds lifetime = flow.life == Life::ended ? ended_lifetime
                                 : options_.is_endless    ? endless_idle_lifetime
                                                          : idle_lifetime;
    const Nanoseconds expiry = add_time(last_time_of(flow), lifetime);
    expiry <= now ? close(flow, CloseReason::expired) : look_again(flow, expiry);
}

}  // namespace rdmascope::analysis
