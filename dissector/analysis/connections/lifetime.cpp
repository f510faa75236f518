// Flows coming and going: their first packets, the passing of time, closing, and the summary of them all.
#include <utility>

#include "dissector/analysis/connections/description.hpp"
#include "dissector/analysis/connections/tracker.hpp"

namespace rdmascope::analysis {
namespace {

/// Stragglers and repeated CM messages come within this time of a connection's end.
constexpr Nanoseconds ended_lifetime = 10 * second;
/// A live connection may rest, as through a checkpoint. If it goes on after this, it counts as a new one.
constexpr Nanoseconds idle_lifetime = 30 * 60 * second;

std::array<Flow*, 2> both_sides(Flow& flow) { return {&flow, flow.peer}; }

Nanoseconds last_time_of(const Flow& flow) {
    return std::max(flow.last_time, flow.peer != nullptr ? flow.peer->last_time : 0);
}

enum class Health : std::uint8_t { clean, flagged, faulty };

/// Every connection of a capture may have ECN marks, copies or missed packets. They must not crowd out a
/// fault.
Health health_of(const Troubles& one, const Troubles& other) {
    const auto has_fault = [](const Troubles& troubles) {
        return troubles.has_details() || troubles.time_lost() != 0 ||
               troubles.sum({Flag::nak_seq, Flag::nak_rnr, Flag::nak_fatal, Flag::bad_icrc, Flag::psn_reuse,
                             Flag::bad_opcode_sequence, Flag::bad_length, Flag::unexpected_ack})
                       .count != 0;
    };
    if (one.empty() && other.empty()) return Health::clean;
    return has_fault(one) || has_fault(other) ? Health::faulty : Health::flagged;
}

}  // namespace

Flow& Tracker::create(const FlowKey& key, const Step& step) {
    Flow& flow = table_.create(key, step);
    flow.epoch = totals_.omissions;
    flow.requester.mtu().assume(options_.path_mtu.value_or(0));
    look_again(flow, add_time(step.now, options_.stall_threshold));
    return flow;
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
        side->requester.tell_last_events(was_cut_off ? CloseReason::omission : reason, now, last);
        last.push_back({event::Closed{reason}, now});
        for (const Event& event : last) publish(side, event);

        side->epoch = totals_.omissions;
        side->requester.forget();
        side->unpaired_responses.reset();
        side->run = {};
    }
    if (reason == CloseReason::omission) {
        for (Flow* side : both_sides(flow)) {
            if (side != nullptr) side->copies = {};
        }
        return;
    }
    const Flow& leader = leads(flow) ? flow : *flow.peer;
    if (const auto stream = table_.stream_of(leader.id))
        closed_.emplace_back(describe(leader, *stream)).close_reason = reason;
    for (Flow* side : both_sides(flow)) {
        if (side == nullptr) continue;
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

void Tracker::look_again(Flow& flow, Nanoseconds when) {
    if (flow.next_look != 0 && flow.next_look <= when) return;
    flow.next_look = when;
    looks_.emplace(when, flow.id);
    next_look_ = looks_.top().first;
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
    next_look_ = looks_.empty() ? latest_time : looks_.top().first;
    table_.free_closed();
}

void Tracker::look_at(Flow& flow, Nanoseconds now) {
    const Nanoseconds last_request = flow.timing().last_request();
    const Nanoseconds silent_from = add_time(last_request, options_.stall_threshold);
    if (flow.space().has_requests() && silent_from > now) return look_again(flow, silent_from);
    if (flow.space().has_requests() && !std::exchange(flow.run.silence_told, true)) {
        release_held(flow);
        const bool awaits_answer = flow.requester.answers().any && !flow.space().all_acknowledged();
        publish(&flow, {event::Silence{last_request, awaits_answer}, silent_from, 0, flow.run.last_frame});
    }
    const Nanoseconds expiry =
        add_time(last_time_of(flow), flow.life == Life::ended ? ended_lifetime : idle_lifetime);
    expiry <= now ? close(flow, CloseReason::expired) : look_again(flow, expiry);
}

/// Forgets a quarter of all connections: the healthy before the troubled, then the dead before the live, and
/// then the longest idle.
void Tracker::evict() {
    using Worth = std::tuple<Health, bool, FrameNumber>;
    const auto worth_of_closed = [](const ConnectionSummary& one) {
        return Worth{health_of(one.a.troubles, one.b.troubles), false, one.last_frame};
    };
    const auto worth_of_flow = [](const Flow& flow) {
        const Flow& peer = flow.peer != nullptr ? *flow.peer : flow;
        return Worth{health_of(flow.troubles, peer.troubles), flow.life == Life::live,
                     std::max(flow.last_frame, peer.last_frame)};
    };
    std::vector<Worth> worths;
    worths.reserve(closed_.size() + table_.size());
    for (const ConnectionSummary& connection : closed_) worths.push_back(worth_of_closed(connection));
    for (const auto& flow : table_.flows()) worths.push_back(worth_of_flow(*flow));
    const auto cut = worths.begin() + static_cast<std::ptrdiff_t>(worths.size() / 4);
    std::ranges::nth_element(worths, cut);

    const auto forget = [&](const ConnectionSummary& connection) {
        if (worth_of_closed(connection) > *cut) return false;
        totals_.forget(connection);
        return true;
    };
    std::erase_if(closed_, forget);
    std::vector<Flow*> chosen;
    for (const auto& flow : table_.flows()) {
        if (leads(*flow) && worth_of_flow(*flow) <= *cut) chosen.push_back(flow.get());
    }
    for (Flow* flow : chosen) {
        const std::size_t before = closed_.size();
        close(*flow, CloseReason::evicted);
        if (closed_.size() != before && forget(closed_.back())) closed_.pop_back();
    }
}

Summary Tracker::summary() const {
    Summary all{.totals = totals_, .pauses = pauses_.summaries(totals_.time.to, requests_)};
    // Nothing marks what a recorder left out after its last window.
    const CloseReason reason =
        totals_.omissions + totals_.triggers != 0 ? CloseReason::omission : CloseReason::end_of_capture;
    // Connections are large, so they are put in order before they are made.
    std::vector<std::tuple<std::uint32_t, const Flow*, const ConnectionSummary*>> order;
    for (const ConnectionSummary& connection : closed_)
        order.emplace_back(connection.stream, nullptr, &connection);
    for (const auto& flow : table_.flows()) {
        if (const auto stream = table_.stream_of(flow->id); stream && leads(*flow))
            order.emplace_back(*stream, flow.get(), nullptr);
    }
    std::ranges::stable_sort(order, {}, [](const auto& entry) { return std::get<0>(entry); });
    all.connections.reserve(order.size());
    Events last;
    for (const auto& [stream, leader, closed] : order) {
        ConnectionSummary& connection =
            all.connections.emplace_back(closed != nullptr ? *closed : describe(*leader, stream));
        if (closed != nullptr) continue;
        connection.close_reason = reason;
        for (const Flow* side : {leader, static_cast<const Flow*>(leader->peer)}) {
            if (side == nullptr) continue;
            last = side->jump ? side->jump->held : Events();
            side->requester.tell_last_events(reason, totals_.time.to, last);
            for (const Event& event : last)
                (connection.a.flow == side->id ? connection.a : connection.b).troubles.add(event);
        }
    }
    for (const auto& [address, host] : table_.hosts()) {
        if (host->summary.unproven_icrcs.count != 0) all.hosts.push_back(host->summary);
    }
    std::ranges::sort(all.hosts, {}, &HostSummary::address);
    for (const auto& [key, handshake] : handshakes_.all()) {
        if (handshake.summary.is_troubled())
            all.handshakes.emplace_back(handshake.summary).stream = table_.stream_of(handshake.flow);
    }
    return all;
}

}  // namespace rdmascope::analysis
