#include "dissector/analysis/findings/judgement.hpp"

#include "dissector/analysis/findings/contrast.hpp"
#include "dissector/analysis/findings/disagreements.hpp"
#include "dissector/analysis/findings/notices.hpp"
#include "dissector/analysis/findings/rules.hpp"
#include "dissector/analysis/findings/selecting.hpp"
#include "dissector/analysis/findings/verdict.hpp"

namespace rdmascope::analysis {
namespace {

using Kind = FindingKind;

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

bool is_alarm(const Conclusion& conclusion) {
    return conclusion.severity != Severity::info || std::ranges::any_of(conclusion.effects, is_alarm);
}

std::vector<wire::Address> busiest_hosts(const Summary& summary) {
    std::map<wire::Address, std::uint64_t> packets;
    for (const ConnectionSummary& one : summary.connections) {
        for (const End* end : {&one.a, &one.b}) packets[end->address] += one.a.packets + one.b.packets;
    }
    std::vector<wire::Address> hosts;
    hosts.reserve(packets.size());
    for (const auto& entry : packets) hosts.push_back(entry.first);
    std::ranges::stable_sort(hosts, std::greater(),
                             [&](const wire::Address& host) { return packets.at(host); });
    return hosts;
}

/// One pass over a summary.
class Judge {
public:
    Judge(const Summary& summary, const CaptureFacts& facts, const Selection& selection)
        : summary_(summary),
          selection_(selection),
          has_omissions_(facts.has_unseen_omissions || summary.totals.omissions != 0),
          // A capture that misses packets of one connection misses those of others too.
          is_partial_(facts.reported_drops > 0U || has_omissions_ ||
                      std::ranges::any_of(summary.connections, &ConnectionSummary::missed_packets)),
          loss_{.reported_drops = facts.reported_drops} {}

    Judgement run() && {
        for (std::size_t i = 0; i < summary_.connections.size(); ++i) {
            paths_.load_after(i);
            if (is_selected(summary_.connections[i], selection_)) take_connection(i);
        }
        examine_what_has_no_connection();
        examine_hosts();
        if (!selection_.picks_connections()) obstacles_.add_foreign(summary_.totals);
        judgement_.unjudged = obstacles_.all();
        judgement_.judged_connections = obstacles_.judged_connections();
        const bool is_empty =
            selected_.empty() && judgement_.conclusions.empty() && judgement_.unjudged.empty();
        if (!is_empty || !selection_.picks_connections()) examine_capture();
        rank(judgement_.conclusions);
        tell_verdict();
        decide_outcome(is_empty && !selection_.empty());
        return std::move(judgement_);
    }

private:
    Case examine(const std::array<Direction, 2>& directions) const {
        const ConnectionSummary& connection = directions[0].connection;
        Case found;
        const auto apply = [&](const auto& rule) {
            for (const Direction& direction : directions) rule(direction, found);
        };
        if (!connection.is_tracked()) {
            apply(examine_untracked);
            return found;
        }
        if (connection.is_troubled()) {
            for (const auto rule : {examine_path, examine_silence, examine_black_hole, examine_progress,
                                    examine_endpoints, examine_congestion, examine_storage})
                apply(rule);
        }
        apply(examine_coverage);
        if (!directions[0].is_whole || found.find(Kind::one_sided_capture) != nullptr ||
            found.find(Kind::capture_loss) != nullptr)
            std::ranges::for_each(found.conclusions, doubt);
        apply(std::bind_front(&Disagreements::examine, &disagreements_));
        apply(std::bind_front(&NoticeBook::examine, &notices_));
        if (connection.is_troubled()) apply(examine_triggers);
        if (found.conclusions.size() > 1) find_causes(found);
        return found;
    }

    void take_connection(std::size_t place) {
        const ConnectionSummary& connection = summary_.connections[place];
        const PathFacts &out = paths_.out(place), &back = paths_.back(place);
        const bool whole = !is_partial_ && is_surely_paired(connection, out, back);
        const std::array<Direction, 2> directions{
            {{connection, connection.a, connection.b, out, back, whole},
             {connection, connection.b, connection.a, back, out, whole}}};
        Case found = examine(directions);
        selected_.push_back(connection.stream);
        obstacles_.add(directions[0], found);
        count_missed_packets(connection, found);
        if (out.only_source_port && out.udp_senders >= fewest_for_shared_port &&
            connection.a.request_packets != 0 && connection.transport != wire::Transport::ud)
            sharing_a_port_[{connection.a.address, connection.b.address, *out.only_source_port}].push_back(
                &connection);
        if (const Conclusion* damage = found.find(Kind::corruption);
            damage != nullptr && damage->severity == Severity::error)
            unheard_hosts_.insert(damage->blames.hosts.begin(), damage->blames.hosts.end());
        std::ranges::move(found.conclusions, std::back_inserter(judgement_.conclusions));
    }

    void count_missed_packets(const ConnectionSummary& connection, const Case& found) {
        loss_.packets += connection.a.packets + connection.b.packets;
        // A receiver that expects a later PSN acknowledges packets that were never sent.
        if (connection.missed_packets() == 0 || found.find(Kind::psn_mismatch) != nullptr) return;
        judgement_.missed_packets += connection.missed_packets();
        // A sample has its own finding.
        if (found.find(Kind::capture_loss) != nullptr) return;
        loss_.missed_packets += connection.missed_packets();
        for (const End* end : {&connection.a, &connection.b}) {
            loss_shown_by_.count += end->troubles[Flag::missed_by_capture].count;
            loss_shown_by_.cite(end->troubles[Trouble::missed_packets]);
            doubtful_misses_ += end->troubles[Trouble::doubtful_miss].count;
        }
    }

    void examine_what_has_no_connection() {
        std::vector<Conclusion>& conclusions = judgement_.conclusions;
        for (const HandshakeSummary& handshake : summary_.handshakes) {
            if ((handshake.stream && std::ranges::binary_search(selected_, *handshake.stream)) ||
                is_selected({handshake.active}, {handshake.passive}, selection_))
                conclusions.push_back(examine_handshake(handshake));
        }
        const Selection by_host{.hosts = selection_.hosts};
        for (const HostSummary& host : summary_.hosts) {
            const bool is_asked_for =
                !selection_.picks_connections() ||
                (!by_host.empty() && is_selected({host.address}, {host.address}, by_host));
            if (!host.has_good_icrc && is_asked_for && !selected_.empty() &&
                !unheard_hosts_.contains(host.address))
                conclusions.push_back(all_icrcs_wrong(host));
        }
        for (const auto& [key, connections] : sharing_a_port_) {
            if (auto conclusion = examine_shared_port(connections, std::get<2>(key)))
                conclusions.push_back(std::move(*conclusion));
        }
        notices_.examine_unclaimed(selection_, conclusions);
    }

    /// All hosts are compared, also if only some are selected.
    void examine_hosts() {
        judgement_.job = examine_jobs(summary_, loss_.reported_drops.value_or(0));
        const auto is_asked_for = [&](std::uint32_t stream) {
            return std::ranges::binary_search(selected_, stream);
        };
        for (Conclusion& conclusion : std::exchange(judgement_.job.conclusions, {})) {
            if (std::ranges::any_of(conclusion.streams, is_asked_for))
                judgement_.conclusions.push_back(std::move(conclusion));
        }
    }

    /// Pauses, and what the capture lacks.
    void examine_capture() {
        const Totals& totals = summary_.totals;
        examine_pauses(summary_, judgement_.conclusions);
        if (selection_.empty()) {
            examine_unplaced_triggers(totals.recorded_faults, judgement_.conclusions);
            loss_.packets = totals.rdma_packets;
            loss_.missed_packets += totals.evicted_missed_packets;
            judgement_.missed_packets += totals.evicted_missed_packets;
        }
        if (!loss_shown_by_.when && totals.rdma_packets != 0) loss_shown_by_.cover(totals.time);
        // Where packets overtake each other, a gap in responses that no later frame confirms shows nothing.
        if (loss_shown_by_.frames.empty() && totals.evicted_missed_packets == 0 &&
            totals.flags[Flag::out_of_order] != 0)
            loss_.missed_packets = 0;
        if (auto conclusion = examine_capture_loss(loss_, loss_shown_by_, doubtful_misses_))
            judgement_.conclusions.push_back(std::move(*conclusion));
    }

    void tell_verdict() {
        // Each comparison reads all connections, and a person reads only the first few entries.
        constexpr std::size_t most_contrasts = 8;
        std::vector<Conclusion>& verdict = judgement_.verdict = merge_shared(judgement_.conclusions);
        for (Conclusion& entry : std::span(verdict).first(std::min(verdict.size(), most_contrasts)))
            entry.contrast = find_contrast(entry, summary_.connections);
    }

    void decide_outcome(bool selects_nothing) {
        const bool has_rdma = summary_.totals.rdma_packets != 0 || !summary_.connections.empty();
        if (selects_nothing && has_rdma) {
            judgement_.obstacle = Obstacle::empty_selection;
            judgement_.hosts = busiest_hosts(summary_);
        } else if (has_omissions_) {
            judgement_.obstacle = Obstacle::omissions;
        } else if (obstacles_.hide_most_packets()) {
            judgement_.obstacle = judgement_.unjudged.front().obstacle;
        }
        judgement_.outcome = std::ranges::any_of(judgement_.conclusions, is_alarm) ? Outcome::problems
                             : judgement_.obstacle                                 ? Outcome::not_judged
                             : has_rdma                                            ? Outcome::healthy
                                                                                   : Outcome::no_rdma;
    }

    const Summary& summary_;
    const Selection& selection_;
    const bool has_omissions_;
    const bool is_partial_;
    const Paths paths_{summary_};
    const Disagreements disagreements_{summary_};
    const NoticeBook notices_{summary_};

    Judgement judgement_;
    Obstacles obstacles_;
    /// Their streams, ascending.
    std::vector<std::uint32_t> selected_;
    /// By the two hosts and the port.
    std::map<std::tuple<wire::Address, wire::Address, std::uint16_t>, std::vector<const ConnectionSummary*>>
        sharing_a_port_;
    /// Those whose wrong ICRCs are not just the capture's.
    std::set<wire::Address> unheard_hosts_;
    facts::CaptureLoss loss_;
    Tally loss_shown_by_;
    std::uint64_t doubtful_misses_ = 0;
};

}  // namespace

Judgement judge(Summary& summary, const CaptureFacts& facts, const Selection& selection) {
    Judgement judgement = Judge(summary, facts, selection).run();
    if (selection.picks_connections())
        std::erase_if(summary.connections,
                      [&](const ConnectionSummary& one) { return !is_selected(one, selection); });
    return judgement;
}

}  // namespace rdmascope::analysis
