#include "dissector/analysis/findings/summary.hpp"

#include <algorithm>
#include <utility>

#include "dissector/analysis/findings/description.hpp"
#include "dissector/analysis/findings/rules.hpp"
#include "dissector/analysis/findings/verdict.hpp"

namespace rdmascope::analysis {
namespace {

using Kind = FindingKind;

class Paths {
public:
    explicit Paths(const FlowTable& table) {
        for (const auto& flow : table.flows()) {
            PathFacts& path = paths_[{flow->key.source, flow->key.destination}];
            const std::uint64_t requests = flow->requester.request_packets();
            path.largest_delivered = std::max(path.largest_delivered, flow->requester.largest_delivered());
            path.largest_response = std::max(path.largest_response, flow->largest_response);
            path.requests += requests;
            path.responses += flow->responses;
            if (flow->peer != nullptr) continue;
            path.unpaired_requests += requests;
            path.unpaired_responses += flow->responses;
        }
    }
    const PathFacts& between(const End& from, const End& to) const {
        const auto found = paths_.find({from.address, to.address});
        return found == paths_.end() ? none_ : found->second;
    }

private:
    boost::unordered_flat_map<FlowKey, PathFacts, KeyHash> paths_;
    PathFacts none_;
};

bool has_host(const Selection& selection, const wire::Address& address) {
    return std::ranges::find(selection.hosts, address) != selection.hosts.end();
}

bool is_selected(const Connection& connection, const Selection& selection) {
    const auto has_qp = [&](const End& end) {
        return std::ranges::find(selection.qpns, end.qpn) != selection.qpns.end();
    };
    const auto is_host = [&](const End& end) {
        return has_host(selection, end.address) ||
               (end.inner_address && has_host(selection, *end.inner_address));
    };
    return (selection.qpns.empty() || has_qp(connection.a) || has_qp(connection.b)) &&
           (selection.hosts.empty() || is_host(connection.a) || is_host(connection.b));
}

/// Knock-on effects go under their causes, the most remote first.
void find_causes(Case& found) {
    const auto events = [&](Kind kind) { return found.find(kind) != nullptr ? found.find(kind)->events : 0; };
    const Draft* loss = found.find(Kind::network_loss);
    const bool doubtful_loss = loss != nullptr && loss->finding.confidence == Confidence::possible;
    const Draft* reordering = found.find(Kind::reordering);
    const bool harmful_reordering = reordering != nullptr && reordering->finding.severity != Severity::info;
    for (const Kind effect : {Kind::network_loss, Kind::timeout, Kind::no_response})
        found.subordinate(effect, Kind::mtu_black_hole);
    // More timeouts than losses are an outage of their own.
    if (events(Kind::network_loss) >= events(Kind::timeout))
        found.subordinate(Kind::timeout, Kind::network_loss);
    if (events(Kind::corruption) >= events(Kind::network_loss))
        found.subordinate(Kind::network_loss, Kind::corruption);
    if (doubtful_loss && harmful_reordering) found.subordinate(Kind::network_loss, Kind::reordering);
    found.subordinate(Kind::remote_error, Kind::protocol_violation);
}

/// These rest on what the capture does not show, and so are only as good as the capture.
void doubt(Finding& finding) {
    constexpr std::array inferred{Kind::network_loss,      Kind::timeout,      Kind::no_response,
                                  Kind::mtu_black_hole,    Kind::sender_stall, Kind::reordering,
                                  Kind::protocol_violation};
    if (std::ranges::find(inferred, finding.kind) == inferred.end()) return;
    finding.confidence = finding.confidence == Confidence::proven ? Confidence::likely : Confidence::possible;
}

std::vector<Draft> examine(const Connection& connection, const Flow& leader, const Paths& paths,
                           bool drops_reported) {
    const bool a_leads = connection.a.flow == leader.id;
    const Flow* from_a = a_leads ? &leader : leader.peer;
    const Flow* from_b = a_leads ? leader.peer : &leader;
    const PathFacts &out = paths.between(connection.a, connection.b),
                    &back = paths.between(connection.b, connection.a);
    const std::array<Direction, 2> directions{
        {{connection, connection.a, connection.b, from_a, from_b, out, back},
         {connection, connection.b, connection.a, from_b, from_a, back, out}}};
    Case found;
    if (!leader.evidence().empty() || (leader.peer != nullptr && !leader.peer->evidence().empty())) {
        for (const auto rule : {examine_path, examine_silence, examine_endpoints, examine_congestion}) {
            for (const Direction& direction : directions) rule(direction, found);
        }
    }
    for (const Direction& direction : directions) examine_sides(direction, found);

    const bool partial =
        drops_reported || connection.missed_packets > 0 || found.find(Kind::one_sided_capture) != nullptr;
    for (Draft& draft : found.drafts()) {
        draft.finding.streams = {connection.stream};
        draft.path = std::minmax(connection.a.address, connection.b.address);
        if (partial) doubt(draft.finding);
    }
    find_causes(found);
    return std::move(found.drafts());
}

void examine_handshakes(const Tracker& tracker, const Report& report, const Selection& selection,
                        std::vector<Draft>& drafts) {
    std::vector<std::uint32_t> selected;
    if (!selection.empty()) {
        for (const Connection& connection : report.connections) selected.push_back(connection.stream);
        std::ranges::sort(selected);
    }
    for (const auto& [key, handshake] : tracker.handshakes().all()) {
        std::optional<Draft> draft = examine_handshake(handshake);
        const std::optional<std::uint32_t> stream = tracker.table().stream_of(handshake.flow);
        const bool by_host = selection.qpns.empty() && (has_host(selection, handshake.active) ||
                                                        has_host(selection, handshake.passive));
        if (!draft ||
            !(selection.empty() || by_host || (stream && std::ranges::binary_search(selected, *stream))))
            continue;
        if (stream) draft->finding.streams = {*stream};
        draft->path = std::minmax(handshake.active, handshake.passive);
        drafts.push_back(std::move(*draft));
    }
}

void examine_hosts(const FlowTable& table, const Selection& selection, std::vector<Draft>& drafts) {
    std::vector<std::pair<FrameNumber, wire::Address>> failing;
    for (const auto& [address, host] : table.hosts()) {
        const bool selected = selection.empty() || has_host(selection, address);
        if (selected && !host->has_good_icrc && host->unproven_icrcs.count > 0)
            failing.emplace_back(host->unproven_icrcs.kept[0], address);
    }
    std::ranges::sort(failing);
    for (const auto& [frame, address] : failing)
        drafts.push_back(all_icrcs_wrong(address, *table.hosts().at(address)));
}

void sort_worst_first(Report& report) {
    boost::unordered_flat_map<std::uint32_t, Severity> worst;
    for (const Finding& finding : report.findings) {
        for (const std::uint32_t stream : finding.streams)
            worst[stream] = std::max(worst[stream], finding.severity);
    }
    // Connections are large, so their order is found on small keys.
    std::vector<std::tuple<int, Nanoseconds, std::int64_t, std::uint32_t, std::size_t>> order;
    order.reserve(report.connections.size());
    for (const Connection& connection : report.connections) {
        const auto found = worst.find(connection.stream);
        const std::uint64_t trouble = connection.flags[Flag::retransmission] + connection.naks();
        order.emplace_back(found == worst.end() ? 0 : -static_cast<int>(found->second), -connection.time_lost,
                           -static_cast<std::int64_t>(trouble), connection.stream, order.size());
    }
    if (std::ranges::is_sorted(order)) return;
    std::ranges::sort(order);
    // Each cycle of the permutation is walked once.
    for (std::size_t start = 0; start < order.size(); ++start) {
        for (std::size_t at = start;;) {
            const std::size_t from = std::exchange(std::get<4>(order[at]), at);
            if (from == start || from == at) break;
            std::swap(report.connections[at], report.connections[from]);
            at = from;
        }
    }
}

}  // namespace

Report summarise(const Tracker& tracker, const CaptureFacts& facts, const Selection& selection) {
    const Totals& totals = tracker.totals();
    const FlowTable& table = tracker.table();
    Report report{.rdma_packets = totals.rdma_packets, .evicted_flows = totals.evicted_flows};
    Coverage coverage{.reported_drops = facts.reported_drops};
    const Paths paths(table);
    std::vector<Draft> drafts;
    const auto is_connection = [](const auto& flow) { return flow->has_stream && leads(*flow); };
    if (selection.empty()) report.connections.reserve(std::ranges::count_if(table.flows(), is_connection));
    for (const auto& flow : table.flows()) {
        if (!is_connection(flow)) continue;
        const Connection connection =
            describe(*flow, table.stream_of(flow->id).value_or(0), totals.last_time);
        if (!is_selected(connection, selection)) continue;
        report.connections.push_back(connection);
        report.totals.add(connection.flags);
        coverage.missed_packets += connection.missed_packets;
        coverage.packets += connection.a.packets + connection.b.packets;
        for (const Flow* side : {flow.get(), flow->peer}) {
            if (side != nullptr && connection.missed_packets > 0)
                coverage.shown_by.merge(side->evidence()[Flag::missed_by_capture]);
        }
        std::ranges::move(examine(connection, *flow, paths, facts.reported_drops > 0U),
                          std::back_inserter(drafts));
    }
    if (selection.empty()) {
        report.totals = totals.flags;
        coverage.packets = totals.rdma_packets;
        coverage.missed_packets += totals.evicted_missed_packets;
    }
    report.missed_packets = coverage.missed_packets;

    examine_handshakes(tracker, report, selection, drafts);
    examine_hosts(table, selection, drafts);
    if (selection.empty() || !report.connections.empty()) {
        examine_pauses(tracker.pauses(), elapsed(totals.first_time, totals.last_time), drafts);
        if (auto draft = examine_coverage(coverage)) drafts.push_back(std::move(*draft));
    }
    rank(drafts);
    report.verdict = flatten(merge_shared(drafts));
    report.findings = flatten(std::move(drafts));
    sort_worst_first(report);
    return report;
}

}  // namespace rdmascope::analysis
