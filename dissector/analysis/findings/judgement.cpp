#include "dissector/analysis/findings/judgement.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include "dissector/analysis/findings/rules.hpp"
#include "dissector/analysis/findings/verdict.hpp"
#include "dissector/analysis/memory/pages.hpp"

namespace rdmascope::analysis {
namespace {

using Kind = FindingKind;

/// What went each way between the two hosts of each connection.
class Paths {
public:
    explicit Paths(const Summary& summary) {
        boost::unordered_flat_map<Hosts, std::uint32_t, wire::AddressHash> numbers;
        std::vector<Hosts> hosts;
        reserve_in_huge_pages(hosts, summary.connections.size());
        for (const ConnectionSummary& one : summary.connections)
            hosts.emplace_back(one.a.address, one.b.address);
        routes_.reserve(hosts.size());
        for (const auto& [a, b] : hosts) {
            const std::uint32_t first =
                2 * numbers.try_emplace(std::minmax(a, b), numbers.size()).first->second;
            routes_.push_back({first + (a > b), first + (b > a)});
        }
        reserve_in_huge_pages(facts_, 2 * numbers.size());
        facts_.resize(2 * numbers.size());
        for (std::size_t i = 0; i < routes_.size(); ++i) {
            const ConnectionSummary& connection = summary.connections[i];
            load_after(i);
            add(facts_[routes_[i].out], connection, connection.a, summary.hosts);
            add(facts_[routes_[i].back], connection, connection.b, summary.hosts);
        }
    }
    /// By a connection's place in the summary: from its `a` to its `b`, and the other way.
    const PathFacts& out(std::size_t connection) const { return facts_[routes_[connection].out]; }
    const PathFacts& back(std::size_t connection) const { return facts_[routes_[connection].back]; }
    /// For a walk through the connections. Starts to load the facts of a later one.
    void load_after(std::size_t connection) const {
        constexpr std::size_t ahead = 8;
        if (connection + ahead >= routes_.size()) return;
        prefetch_object(out(connection + ahead));
        prefetch_object(back(connection + ahead));
    }

private:
    using Hosts = std::pair<wire::Address, wire::Address>;
    struct Route {
        std::uint32_t out;
        std::uint32_t back;
    };

    static void add(PathFacts& path, const ConnectionSummary& connection, const End& from,
                    const std::vector<HostSummary>& hosts) {
        const auto host = std::ranges::lower_bound(hosts, from.address, {}, &HostSummary::address);
        path.has_good_icrc = host == hosts.end() || host->address != from.address || host->has_good_icrc;
        if (connection.transport == wire::Transport::ud) return;
        path.largest_delivered = std::max(path.largest_delivered, from.largest_delivered);
        path.largest_response = std::max(path.largest_response, from.largest_response);
        path.requests += from.request_packets;
        path.responses += from.responses;
        if (from.responses != 0) path.last_answer = std::max(path.last_answer, from.last_time);
        path.reorderings +=
            from.troubles[Trouble::late_packet].count + from.troubles[Trouble::reordering_nak].count;
        if (connection.pairing != Pairing::none) return;
        path.unpaired_requests += from.request_packets;
        path.unpaired_responses += from.responses;
    }

    std::vector<Route> routes_;
    std::vector<PathFacts> facts_;
};

bool has_host(const Selection& selection, const wire::Address& address) {
    return std::ranges::find(selection.hosts, address) != selection.hosts.end();
}

bool is_selected(const ConnectionSummary& connection, const Selection& selection) {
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

/// For a summary whose connections have been selected.
bool is_selected(const HandshakeSummary& handshake, const Summary& summary, const Selection& selection) {
    const bool by_host = selection.qpns.empty() &&
                         (has_host(selection, handshake.active) || has_host(selection, handshake.passive));
    return selection.empty() || by_host ||
           (handshake.stream && std::ranges::binary_search(summary.connections, *handshake.stream, {},
                                                           &ConnectionSummary::stream));
}

/// Knock-on effects go under their causes, the most remote first.
void find_causes(Case& found) {
    const auto events = [&](Kind kind) {
        return found.find(kind) != nullptr ? found.find(kind)->evidence.count : 0;
    };
    const Conclusion* loss = found.find(Kind::network_loss);
    const bool doubtful_loss = loss != nullptr && loss->confidence == Confidence::possible;
    const Conclusion* reordering = found.find(Kind::reordering);
    const bool harmful_reordering = reordering != nullptr && reordering->severity != Severity::info;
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
void doubt(Conclusion& conclusion) {
    constexpr std::array inferred{Kind::network_loss,      Kind::timeout,      Kind::no_response,
                                  Kind::mtu_black_hole,    Kind::sender_stall, Kind::reordering,
                                  Kind::protocol_violation};
    if (std::ranges::find(inferred, conclusion.kind) != inferred.end())
        conclusion.confidence = std::min(conclusion.confidence, Confidence::likely);
}

/// A provisional pairing cannot be wrong if the two hosts have no other flows.
bool is_surely_paired(const ConnectionSummary& connection, const PathFacts& out, const PathFacts& back) {
    const auto is_all = [](const End& end, const PathFacts& path) {
        return end.request_packets == path.requests && end.responses == path.responses;
    };
    return connection.pairing >= Pairing::established ||
           (connection.pairing == Pairing::provisional && is_all(connection.a, out) &&
            is_all(connection.b, back));
}

Case examine(const ConnectionSummary& connection, const PathFacts& out, const PathFacts& back,
             bool capture_is_partial) {
    const bool whole = !capture_is_partial && is_surely_paired(connection, out, back);
    const std::array<Direction, 2> directions{{{connection, connection.a, connection.b, out, back, whole},
                                               {connection, connection.b, connection.a, back, out, whole}}};
    Case found;
    if (connection.is_troubled()) {
        for (const auto rule :
             {examine_path, examine_silence, examine_endpoints, examine_congestion, examine_triggers}) {
            for (const Direction& direction : directions) rule(direction, found);
        }
    }
    for (const Direction& direction : directions) examine_coverage(direction, found);
    const bool partial =
        !whole || found.find(Kind::one_sided_capture) != nullptr || found.find(Kind::capture_loss) != nullptr;
    if (partial) std::ranges::for_each(found.conclusions, doubt);
    find_causes(found);
    return found;
}

/// Counts the packets that could not be judged, by why.
class Obstacles {
public:
    void add(const ConnectionSummary& connection, const Case& found) {
        const std::uint64_t packets = connection.a.packets + connection.b.packets;
        packets_ += packets;
        if (found.find(Kind::capture_loss) != nullptr || connection.missed_packets() > packets) {
            count(Obstacle::sample) += packets;
        } else if (found.find(Kind::one_sided_capture) != nullptr) {
            count(Obstacle::one_direction) += packets;
        } else {
            for (const End* end : {&connection.a, &connection.b}) {
                const std::uint64_t known =
                    end->request_packets + end->responses + end->troubles[Flag::cnp].count;
                count(Obstacle::unknown_opcodes) += end->packets - std::min(known, end->packets);
            }
        }
    }
    /// The largest, if together they hide most of the packets.
    std::optional<Obstacle> main() const {
        if ((counts_[0] + counts_[1] + counts_[2]) * 2 <= packets_) return std::nullopt;
        return static_cast<Obstacle>(std::ranges::max_element(counts_) - counts_.begin());
    }

private:
    std::uint64_t& count(Obstacle obstacle) { return counts_.at(static_cast<std::size_t>(obstacle)); }

    std::uint64_t packets_ = 0;
    std::array<std::uint64_t, 3> counts_{};
};

bool is_alarm(const Conclusion& conclusion) {
    return conclusion.severity != Severity::info || std::ranges::any_of(conclusion.effects, is_alarm);
}

}  // namespace

Judgement judge(Summary& summary, const CaptureFacts& facts, const Selection& selection) {
    const Paths paths(summary);
    const bool has_omissions = facts.has_unseen_omissions || summary.totals.omissions != 0;
    // A capture that misses packets of one connection misses those of others too.
    const bool is_partial = facts.reported_drops > 0U || has_omissions ||
                            std::ranges::any_of(summary.connections, [](const ConnectionSummary& one) {
                                return one.missed_packets() != 0;
                            });

    Judgement judgement;
    std::vector<Conclusion>& conclusions = judgement.conclusions;
    facts::CaptureLoss loss{.reported_drops = facts.reported_drops};
    Tally loss_shown_by;
    std::uint64_t doubtful_misses = 0;
    Obstacles obstacles;
    for (std::size_t i = 0; i < summary.connections.size(); ++i) {
        const ConnectionSummary& connection = summary.connections[i];
        paths.load_after(i);
        if (!is_selected(connection, selection)) continue;
        Case found = examine(connection, paths.out(i), paths.back(i), is_partial);
        obstacles.add(connection, found);
        judgement.missed_packets += connection.missed_packets();
        loss.packets += connection.a.packets + connection.b.packets;
        // A sample has its own finding.
        if (connection.missed_packets() != 0 && found.find(Kind::capture_loss) == nullptr) {
            loss.missed_packets += connection.missed_packets();
            for (const End* end : {&connection.a, &connection.b}) {
                loss_shown_by.count += end->troubles[Flag::missed_by_capture].count;
                loss_shown_by.cite(end->troubles[Trouble::missed_packets]);
                doubtful_misses += end->troubles[Trouble::doubtful_miss].count;
            }
        }
        std::ranges::move(found.conclusions, std::back_inserter(conclusions));
    }
    if (selection.empty()) {
        loss.packets = summary.totals.rdma_packets;
        loss.missed_packets += summary.totals.evicted_missed_packets;
        judgement.missed_packets += summary.totals.evicted_missed_packets;
    } else {
        std::erase_if(summary.connections,
                      [&](const ConnectionSummary& one) { return !is_selected(one, selection); });
    }
    for (const HandshakeSummary& handshake : summary.handshakes) {
        if (is_selected(handshake, summary, selection)) conclusions.push_back(examine_handshake(handshake));
    }
    for (const HostSummary& host : summary.hosts) {
        if (!host.has_good_icrc && (selection.empty() || has_host(selection, host.address)))
            conclusions.push_back(all_icrcs_wrong(host));
    }
    const bool selects_nothing = !selection.empty() && summary.connections.empty();
    if (!selects_nothing) {
        examine_pauses(summary, conclusions);
        if (selection.empty()) examine_unplaced_triggers(summary.totals.recorded_faults, conclusions);
        if (!loss_shown_by.when && summary.totals.rdma_packets != 0) loss_shown_by.cover(summary.totals.time);
        // Where packets overtake each other, a gap in responses that no later frame confirms shows nothing.
        if (loss_shown_by.frames.empty() && summary.totals.evicted_missed_packets == 0 &&
            summary.totals.flags[Flag::out_of_order] != 0)
            loss.missed_packets = 0;
        if (auto conclusion = examine_capture_loss(loss, loss_shown_by, doubtful_misses))
            conclusions.push_back(std::move(*conclusion));
    }
    rank(conclusions);

    const bool has_rdma = summary.totals.rdma_packets != 0;
    judgement.obstacle = selects_nothing && has_rdma ? Obstacle::empty_selection
                         : has_omissions             ? Obstacle::omissions
                                                     : obstacles.main();
    judgement.outcome = std::ranges::any_of(conclusions, is_alarm) ? Outcome::problems
                        : judgement.obstacle                       ? Outcome::not_judged
                        : has_rdma                                 ? Outcome::healthy
                                                                   : Outcome::no_rdma;
    return judgement;
}

}  // namespace rdmascope::analysis
