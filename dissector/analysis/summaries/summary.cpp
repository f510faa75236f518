#include "dissector/analysis/summaries/summary.hpp"

#include <utility>

namespace rdmascope::analysis {
namespace {

bool may_be_same(const Party& one, const Party& other) {
    return one.address == other.address && (!one.qpn || !other.qpn || one.qpn == other.qpn);
}

/// A mirror may leave out the tag, so only two tags that differ tell connections apart.
bool may_be_one_tenant(const ConnectionSummary& one, const ConnectionSummary& other) {
    const bool swapped = has_ends_swapped(one, other);
    const auto differ = [](const End& ours, const End& theirs) {
        if (!ours.envelope || !theirs.envelope) return false;
        const Envelope &left = *ours.envelope, &right = *theirs.envelope;
        return (left.vlan && right.vlan && left.vlan != right.vlan) ||
               (left.vni != 0 && right.vni != 0 && left.vni != right.vni);
    };
    return !differ(one.a, swapped ? other.b : other.a) && !differ(one.b, swapped ? other.a : other.b);
}

template <class Value>
void take_if_unknown(std::optional<Value>& ours, const std::optional<Value>& theirs) {
    if (!ours) ours = theirs;
}

void merge_end(End& end, const End& later) {
    end += later;
    take_if_unknown(end.qpn, later.qpn);
    take_if_unknown(end.inner_address, later.inner_address);
    take_if_unknown(end.envelope, later.envelope);
    take_if_unknown(end.unknown_opcode, later.unknown_opcode);
    if (end.limits == CmLimits{}) end.limits = later.limits;
    if (end.opening == Opening{}) end.opening = later.opening;
    take_if_unknown(end.disconnect_time, later.disconnect_time);
    end.most_messages_in_flight = std::max(end.most_messages_in_flight, later.most_messages_in_flight);
    end.largest_delivered = std::max(end.largest_delivered, later.largest_delivered);
    end.largest_response = std::max(end.largest_response, later.largest_response);
    end.last_time = std::max(end.last_time, later.last_time);
    end.troubles.merge(later.troubles);
    end.time.merge(later.time);
    if (later.shortest_round_trip)
        end.shortest_round_trip =
            std::min(*later.shortest_round_trip, end.shortest_round_trip.value_or(latest_time));
    if (later.request_packets != 0) end.next_psn = later.next_psn;
    end.lacks_payload |= later.lacks_payload;
    if (later.upper) end.upper.edit().merge(*later.upper);
}

void merge_connection(ConnectionSummary& connection, const ConnectionSummary& later) {
    const bool swapped = has_ends_swapped(connection, later);
    merge_end(connection.a, swapped ? later.b : later.a);
    merge_end(connection.b, swapped ? later.a : later.b);
    connection.pairing = std::max(connection.pairing, later.pairing);
    connection.close_reason = later.close_reason;
    take_if_unknown(connection.path_mtu, later.path_mtu);
    connection.latencies.merge(later.latencies);
    if (connection.first_frame == 0) connection.first_frame = later.first_frame;
    connection.last_frame = std::max(connection.last_frame, later.last_frame);
    connection.last_time = std::max(connection.last_time, later.last_time);
}

void merge_totals(Totals& totals, const Totals& later) {
    if (totals.rdma_packets == 0) totals.time.from = later.time.from;
    totals.add_counts(later);
    totals.recorded_faults.merge(later.recorded_faults);
}

/// For two lists that are in the order of `key`.
template <class Item, class Key, class Merge>
void merge_sorted(std::vector<Item>& items, const std::vector<Item>& later, Key key, Merge merge) {
    for (const Item& item : later) {
        const auto at = std::ranges::lower_bound(items, std::invoke(key, item), {}, key);
        if (at != items.end() && std::invoke(key, *at) == std::invoke(key, item)) {
            merge(*at, item);
        } else {
            items.insert(at, item);
        }
    }
}

}  // namespace

Traffic& Traffic::operator+=(const Traffic& other) {
    packets += other.packets;
    request_packets += other.request_packets;
    responses += other.responses;
    bytes += other.bytes;
    for (std::size_t i = 0; i < operations.size(); ++i) operations[i] += other.operations[i];
    return *this;
}

Traffic& Traffic::operator-=(const Traffic& other) {
    const auto take = [](std::uint64_t& count, std::uint64_t part) { count -= std::min(count, part); };
    take(packets, other.packets);
    take(request_packets, other.request_packets);
    take(responses, other.responses);
    take(bytes, other.bytes);
    for (std::size_t i = 0; i < operations.size(); ++i) take(operations[i], other.operations[i]);
    return *this;
}

void HandshakeSummary::add(const Event& event, const event::CmStep& step) {
    if (step.type == wire::CmType::req) {
        if (requests.when) requests.lose({requests.when->to, event.time});
        requests.add(event.time, event.frame);
        service_id = step.service_id;
    } else if (step.type == wire::CmType::mra) {
        is_pending |= !step.from_active_side;
    } else if (step.type == wire::CmType::rej && rejects.count == 0) {
        rejects.add(event.time, event.frame);
        reject_reason = step.reject_reason;
        rejected_by_active = step.from_active_side;
    } else if (step.type >= wire::CmType::rep) {
        answered = true;
    }
}

void PauseSummary::add(const Event& event, const event::Paused& pause) {
    paused.add(pause.held.from, event.frame);
    paused.lose(pause.held);
    const Interval unbroken{pause.since, pause.held.to};
    if (unbroken.length() > paused.longest_wait.length()) paused.longest_wait = unbroken;
    if (pause.silent) silent = add_time(silent, pause.held.length());
    at_most |= pause.at_most;
}

void absorb(PauseSummary& pause, const PauseSummary& other) {
    pause.silent = add_time(pause.silent, other.silent);
    pause.at_most |= other.at_most;
    take_if_unknown(pause.host, other.host);
}

void Totals::add_counts(const Totals& other) {
    time.to = std::max(time.to, other.time.to);
    rdma_packets += other.rdma_packets;
    flags.add(other.flags);
    evicted_flows += other.evicted_flows;
    evicted_missed_packets += other.evicted_missed_packets;
    omissions += other.omissions;
    triggers += other.triggers;
    for (std::size_t i = 0; i < foreign_count; ++i) foreign_packets[i] += other.foreign_packets[i];
    if (other.stranger && (!stranger || other.stranger->packets > stranger->packets))
        stranger = other.stranger;
}

void Totals::forget(const ConnectionSummary& connection) {
    evicted_flows += std::max(1, (connection.a.packets != 0) + (connection.b.packets != 0));
    evicted_missed_packets += connection.missed_packets();
}

bool has_ends_swapped(const ConnectionSummary& one, const ConnectionSummary& other) {
    return !may_be_same(one.a, other.a) || !may_be_same(one.b, other.b);
}

void ConnectionIndex::add(ConnectionSummary& connection) {
    for (const auto& [end, other] :
         {std::pair(&connection.a, &connection.b), std::pair(&connection.b, &connection.a)}) {
        if (end->qpn) by_end_.emplace(std::tuple(other->address, end->address, *end->qpn), &connection);
    }
}

std::vector<ConnectionSummary*> ConnectionIndex::find(const ConnectionSummary& like) const {
    // QP numbers that are reused without end must not make each search long.
    constexpr std::size_t most_found = 64;
    std::vector<ConnectionSummary*> found;
    for (const auto& [end, other] : {std::pair(&like.a, &like.b), std::pair(&like.b, &like.a)}) {
        if (!end->qpn) continue;
        auto [at, last] = by_end_.equal_range({other->address, end->address, *end->qpn});
        for (std::size_t tried = 0; at != last && tried < most_found; ++at, ++tried) {
            const ConnectionSummary& one = *at->second;
            const bool same =
                !has_ends_swapped(one, like) || (may_be_same(one.a, like.b) && may_be_same(one.b, like.a));
            if (same && one.transport == like.transport && one.is_tracked() == like.is_tracked() &&
                may_be_one_tenant(one, like))
                found.push_back(at->second);
        }
    }
    return found;
}

void Summary::merge(Summary later) {
    merge_totals(totals, later.totals);
    std::uint32_t next_stream = connections.empty() ? 0 : connections.back().stream + 1;
    connections.reserve(connections.size() + later.connections.size());
    const auto is_open = [](const ConnectionSummary* one) {
        return one->close_reason <= CloseReason::omission;
    };
    ConnectionIndex index;
    for (ConnectionSummary& connection : connections) {
        if (is_open(&connection)) index.add(connection);
    }
    std::map<std::uint32_t, std::uint32_t> streams;
    for (ConnectionSummary& connection : later.connections) {
        const std::vector<ConnectionSummary*> found = index.find(connection);
        if (const auto same = std::ranges::find_if(found, is_open); same != found.end()) {
            streams[connection.stream] = (*same)->stream;
            merge_connection(**same, connection);
        } else {
            streams[std::exchange(connection.stream, next_stream)] = next_stream;
            connections.push_back(std::move(connection));
            ++next_stream;
        }
    }
    for (HandshakeSummary& handshake : later.handshakes) {
        const auto found = handshake.stream ? streams.find(*handshake.stream) : streams.end();
        handshake.stream = found != streams.end() ? std::optional(found->second) : std::nullopt;
        handshakes.push_back(handshake);
    }
    merge_sorted(
        hosts, later.hosts, [](const HostSummary& host) { return host.address; },
        [](HostSummary& host, const HostSummary& other) {
            host.has_good_icrc |= other.has_good_icrc;
            host.unproven_icrcs.merge(other.unproven_icrcs);
        });
    merge_sorted(
        pauses, later.pauses, [](const PauseSummary& one) { return std::pair(one.port, one.priority); },
        [](PauseSummary& one, const PauseSummary& other) {
            one.paused.merge(other.paused);
            absorb(one, other);
        });
    merge_sorted(turns, later.turns, &HostTurns::address,
                 [](HostTurns& one, const HostTurns& other) { one.merge(other); });
    merge_sorted(notices, later.notices, &NoticeSummary::key,
                 [](NoticeSummary& one, const NoticeSummary& other) {
                     one.notices.merge(other.notices);
                     one.matched += other.matched;
                 });
}

void Summary::renumber_frames(const std::function<FrameNumber(FrameNumber)>& change) {
    const auto frame = [&](FrameNumber& number) { number = number == 0 ? 0 : change(number); };
    const auto tally = [&](Tally& one) {
        for (FrameNumber number : std::exchange(one.frames, {})) {
            frame(number);
            one.cite(number);
        }
    };
    const auto request = [&](RequestFacts& one) {
        frame(one.first_frame);
        frame(one.latest_frame);
    };
    for (ConnectionSummary& connection : connections) {
        frame(connection.first_frame);
        frame(connection.last_frame);
        for (Boxed<UpperLayerSummary>* upper : {&connection.a.upper, &connection.b.upper}) {
            if (!*upper) continue;
            for (StatusSummary& status : (*upper)->statuses) tally(status.replies);
            for (DelaySummary& delay : (*upper)->delays) tally(delay.commands);
            for (SlowCommand& slow : (*upper)->slowest) {
                frame(slow.frame);
                frame(slow.reply_frame);
            }
        }
        for (Troubles* troubles : {&connection.a.troubles, &connection.b.troubles}) {
            for (const auto& entry : troubles->tallies()) tally(troubles->edit(entry.first));
            if (!troubles->has_details()) continue;
            TroubleDetails& details = troubles->edit_details();
            tally(details.latest_retries);
            tally(details.answered_retries.retries);
            if (details.unanswered) request(details.unanswered->request);
            if (details.fatal_nak && details.fatal_nak->request) request(*details.fatal_nak->request);
        }
    }
    for (const auto& entry : totals.recorded_faults.tallies())
        tally(totals.recorded_faults.edit(entry.first));
    for (HostSummary& host : hosts) tally(host.unproven_icrcs);
    for (HandshakeSummary& handshake : handshakes) {
        tally(handshake.requests);
        tally(handshake.rejects);
    }
    for (HostTurns& host : turns) {
        for (Gap& gap : host.recent) frame(gap.frame);
        frame(host.open.frame);
    }
    for (PauseSummary& pause : pauses) tally(pause.paused);
    for (NoticeSummary& notice : notices) tally(notice.notices);
}

void Summary::keep_connections(std::size_t count) {
    if (connections.size() <= count) return;
    const auto worth = [](const ConnectionSummary& one) {
        const auto has_failed = [](const End& end) {
            return end.troubles.details().fatal_nak || end.troubles.details().unanswered;
        };
        return std::tuple(has_failed(one.a) || has_failed(one.b),
                          one.a.troubles.time_lost() + one.b.troubles.time_lost(), one.is_troubled(),
                          one.a.packets + one.b.packets, one.stream);
    };
    const auto cut = connections.begin() + static_cast<std::ptrdiff_t>(count);
    std::ranges::nth_element(connections, cut, std::greater(), worth);
    std::for_each(cut, connections.end(), [&](const ConnectionSummary& one) { totals.forget(one); });
    connections.erase(cut, connections.end());
    std::ranges::sort(connections, {}, &ConnectionSummary::stream);
}

}  // namespace rdmascope::analysis
