// The summary of all connections, as if the capture ended here.
#include "dissector/analysis/connections/description.hpp"
#include "dissector/analysis/connections/tracker.hpp"

namespace rdmascope::analysis {
namespace {

CloseReason reason_of_end(const Totals& totals) {
    // Nothing marks what a recorder left out after its last window.
    return totals.omissions + totals.triggers != 0 ? CloseReason::omission : CloseReason::end_of_capture;
}

/// In the order of their streams. It calls describe_live(flow, stream) for each live connection, and then
/// done(flow).
std::vector<ConnectionSummary> list_connections(std::vector<FlowTable::Connection> live,
                                                const std::vector<ConnectionSummary>& closed,
                                                const auto& describe_live, const auto& done) {
    // Connections are large, so they are put in order before they are made.
    std::vector<std::pair<std::uint32_t, const ConnectionSummary*>> earlier;
    earlier.reserve(closed.size());
    for (const ConnectionSummary& connection : closed) earlier.emplace_back(connection.stream, &connection);
    std::ranges::sort(earlier);
    constexpr auto stream_of = &FlowTable::Connection::stream;
    if (!std::ranges::is_sorted(live, {}, stream_of)) std::ranges::sort(live, {}, stream_of);

    std::vector<ConnectionSummary> all;
    reserve_in_huge_pages(all, live.size() + closed.size());
    auto next = earlier.begin();
    visit_connections(live, [&](const FlowTable::Connection& connection) {
        if (connection.stream) {
            for (; next != earlier.end() && next->first < *connection.stream; ++next)
                all.push_back(*next->second);
            all.push_back(describe_live(*connection.flow, *connection.stream));
        }
        done(*connection.flow);
    });
    for (; next != earlier.end(); ++next) all.push_back(*next->second);
    return all;
}

}  // namespace

ConnectionSummary Tracker::describe_at_end(const Flow& flow, std::uint32_t stream) const {
    ConnectionSummary connection = describe(leads(flow) ? flow : *flow.peer, stream, pauses_.silent_time());
    connection.close_reason = reason_of_end(totals_);
    for (const Flow* side : {&flow, static_cast<const Flow*>(flow.peer)}) {
        if (side == nullptr) continue;
        Events last = side->jump ? side->jump->held : Events();
        tell_last_events(*side, connection.close_reason, totals_.time.to, last);
        End& end = connection.a.flow == side->id ? connection.a : connection.b;
        for (const Event& event : last) {
            period_.add(event, end.troubles);
            period_.add(event, end.upper);
        }
    }
    return connection;
}

void Tracker::add_to_meters(const Flow& flow, Meters& meters) {
    meters.bytes += flow.traffic.bytes;
    meters.missed_packets += flow.troubles[Trouble::missed_packets].count;
    meters.time_lost = add_time(meters.time_lost, flow.troubles.time_lost());
    meters.ack_latencies.merge(flow.latencies);
    if (flow.upper && flow.upper->summary) meters.add_commands(*flow.upper->summary);
}

Meters Tracker::meters() const {
    Meters all = forgotten_.meters;
    visit_connections(table_.connections(), [&](const FlowTable::Connection& connection) {
        add_to_meters(*connection.flow, all);
        if (connection.flow->peer != nullptr) add_to_meters(*connection.flow->peer, all);
    });
    all.packets = totals_.rdma_packets;
    all.flags = totals_.flags;
    all.flows = table_.size();
    all.evicted_flows = totals_.evicted_flows;
    return all;
}

Summary Tracker::summary() const {
    const auto describe_live = std::bind_front(&Tracker::describe_at_end, this);
    return summary_with(list_connections(table_.connections(), closed_, describe_live, [](const Flow&) {}),
                        handshakes_.troubled(table_));
}

/// Each flow is destroyed while it is still in the cache.
Summary Tracker::finish() {
    if (options_.on_event)
        std::ranges::for_each(pauses_.still_open(totals_.time.to, requests_), options_.on_event);
    std::vector<HandshakeSummary> handshakes = handshakes_.troubled(table_);
    pairer_.drop_listings();
    looks_ = {};
    std::vector<FlowTable::Connection> live = table_.connections();
    table_.abandon_flows();
    const auto describe_live = std::bind_front(&Tracker::describe_at_end, this);
    const auto destroy = [&](Flow& flow) {
        if (flow.peer != nullptr) table_.destroy(*flow.peer);
        table_.destroy(flow);
    };
    return summary_with(list_connections(std::move(live), closed_, describe_live, destroy),
                        std::move(handshakes));
}

Summary Tracker::summary_with(std::vector<ConnectionSummary> connections,
                              std::vector<HandshakeSummary> handshakes) const {
    Summary all{.totals = totals_,
                .connections = std::move(connections),
                .handshakes = std::move(handshakes),
                .pauses = pauses_.summaries(totals_.time.to, requests_),
                .unlisted_connections = forgotten_.connections,
                .unlisted_troubles = forgotten_.troubles};
    for (const auto& [address, host] : table_.hosts()) {
        if (host->summary.unproven_icrcs.count != 0) all.hosts.push_back(host->summary);
    }
    std::ranges::sort(all.hosts, {}, &HostSummary::address);
    // Across an omission, the gaps would be the recorder's.
    if (totals_.omissions == 0) all.turns = list_turns(table_, watched_until());
    other_traffic_.complete(all);
    period_.trim(all);
    return all;
}

}  // namespace rdmascope::analysis
