#include "dissector/cli/compare/judge.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace rdmascope::cli {
namespace {

/// Past this many, the oldest is settled on what is known by then.
constexpr std::size_t max_suspects = 200'000;
constexpr std::size_t max_requesters = 1 << 21;

ListedPacket to_listed(const Sighting& sighting) {
    return {.frame = sighting.frame,
            .direction = sighting.path,
            .qpn = sighting.qpn,
            .psn = sighting.psn,
            .opcode = sighting.opcode,
            .traffic_class = sighting.traffic_class};
}

[[gnu::always_inline]] inline ListedPacket to_listed_downstream(const Outcome& outcome) {
    ListedPacket packet = to_listed(outcome.sighting);
    packet.downstream_frame = std::exchange(packet.frame, outcome.partner_frame);
    packet.downstream_traffic_class = std::exchange(packet.traffic_class, outcome.partner_traffic_class);
    return packet;
}

bool is_omitted(const Coverage& coverage, Time from, Time to) {
    const auto stretch =
        std::ranges::lower_bound(coverage.omissions, from, {}, &std::pair<Time, Time>::second);
    return stretch != coverage.omissions.end() && stretch->first <= to;
}

}  // namespace

void Judge::add(const Outcome& outcome) {
    if (wire::rarely(outcome.sighting.path >= last_matched_.size())) last_matched_.resize(paths_.size());
    if (wire::rarely(outcome.partner_frame == 0))
        return add_unmatched(Outcome(outcome), follow_sequence(outcome.sighting));
    if (wire::rarely(!follow_if_plain(outcome.sighting))) follow_sequence(outcome.sighting);
    add_matched(outcome);
}

std::uint64_t Judge::requester_key(const Sighting& sighting) {
    return std::uint64_t{sighting.requester} << 1 | sighting.point;
}

[[gnu::always_inline]] inline Judge::Flow& Judge::flow_of(const Sighting& sighting) {
    if (wire::rarely(sighting.flow >= flows_.size())) flows_.resize(sighting.flow + 1);
    return flows_[sighting.flow];
}

[[gnu::always_inline]] inline Judge::Requester& Judge::requester_of(const Sighting& sighting) {
    const std::uint64_t key = requester_key(sighting), index = key % max_requesters;
    if (wire::rarely(index >= requesters_.size())) requesters_.resize(index + 1);
    Requester& requester = requesters_[index];
    if (wire::rarely(requester.key != key)) requester = {.key = key};
    return requester;
}

/// follow_sequence() for an ACK or a new request. For any other it changes nothing.
[[gnu::always_inline]] inline bool Judge::follow_if_plain(const Sighting& sighting) {
    Requester& requester = requester_of(sighting);
    Sequence& requests = requester.requests;
    const analysis::Psn psn = sighting.relative_psn;
    const bool is_ack = sighting.role == Role::ack;
    const bool is_new = all_of(sighting.role == Role::request, psn > requests.highest);
    requests.highest = choose(is_new, psn, requests.highest);
    requests.previous = choose(is_new, psn, requests.previous);
    requester.acknowledged = std::max(requester.acknowledged, choose(is_ack, psn, -1));
    return any_of(is_ack, is_new);
}

Judge::Suspect* Judge::find_suspect(const Sighting& sighting, Role role) {
    if (open_suspects_.empty()) return nullptr;
    const auto found = open_suspects_.find({requester_key(sighting), sighting.relative_psn, role});
    return found == open_suspects_.end() ? nullptr : found->second;
}

Judge::Need Judge::follow_sequence(const Sighting& sighting) {
    if (sighting.role == Role::none) return Need::no;
    if (sighting.role == Role::management) return follow_resend(sighting, Need::no, true);
    Requester& requester = requester_of(sighting);
    const bool is_request = sighting.role == Role::request;
    if (!is_request) follow_response(sighting, requester);
    if (!is_request && sighting.role != Role::data_response) return Need::no;

    const analysis::Psn psn = sighting.relative_psn;
    Sequence& sequence = is_request ? requester.requests : requester.responses;
    const bool starts_round = psn <= std::exchange(sequence.previous, psn);
    if (psn > sequence.highest) {
        sequence.highest = psn;
        return Need::yes;
    }
    flow_of(sighting).has_resent = true;
    if (is_request) requester.last_resend = sighting.frame;
    if (is_request && starts_round) sequence.round_cause = std::exchange(requester.nak, Role::none);
    // A receiver that places packets out of order may have kept those behind the one that it refused.
    const Need by_round = sequence.round_cause == Role::none                           ? Need::no
                          : sequence.round_cause == Role::sequence_nak || starts_round ? Need::yes
                                                                                       : Need::perhaps;
    const Need need = follow_resend(sighting, by_round, starts_round);
    return is_request && psn <= requester.acknowledged ? Need::no : need;
}

/// The packet takes the place of an earlier suspect with its PSN.
Judge::Need Judge::follow_resend(const Sighting& sighting, Need need, bool starts_round) {
    Suspect* const earlier = find_suspect(sighting, sighting.role);
    if (earlier == nullptr) return need;
    earlier->was_resent = true;
    earlier->was_gone_back_to |= starts_round;
    open_suspects_.erase({requester_key(sighting), sighting.relative_psn, sighting.role});
    return std::max(need, earlier->need);
}

void Judge::follow_response(const Sighting& sighting, Requester& requester) {
    const bool is_nak = sighting.role == Role::sequence_nak || sighting.role == Role::other_nak;
    requester.acknowledged = std::max(requester.acknowledged, sighting.relative_psn - (is_nak ? 1 : 0));
    if (!is_nak) return;
    requester.nak = sighting.role;
    if (Suspect* named = find_suspect(sighting, Role::request)) {
        (sighting.role == Role::sequence_nak ? named->was_asked_for : named->was_refused) = true;
    }
}

[[gnu::always_inline]] inline void Judge::add_matched(const Outcome& outcome) {
    const Sighting& sighting = outcome.sighting;
    Direction& direction = paths_[sighting.path].direction;
    Flow& flow = flow_of(sighting);
    flow.last_matched[sighting.point] = last_matched_[sighting.path][sighting.point] = sighting.frame;

    // A pair counts once, at its downstream sighting.
    const bool counts = sighting.point != direction.upstream;
    const bool is_checked =
        all_of(counts, outcome.partner_icrc == wire::Icrc::good, sighting.icrc != wire::Icrc::unchecked);
    direction.matched += counts;
    comparison_.matched += counts;
    comparison_.icrc_checked += is_checked;
    if (wire::rarely(all_of(counts, outcome.partner_frame < flow.latest_arrived)))
        list(Fate::reordered, to_listed_downstream(outcome));
    if (wire::rarely(all_of(counts, outcome.partner_traffic_class != sighting.traffic_class)))
        list(Fate::remarked, to_listed_downstream(outcome));
    if (wire::rarely(all_of(is_checked, sighting.icrc == wire::Icrc::bad)))
        list(Fate::corrupted, to_listed_downstream(outcome));
    flow.latest_arrived = std::max(flow.latest_arrived,
                                   choose(all_of(counts, !outcome.is_mismatched), outcome.partner_frame, 0));
}

/// With constant IP IDs, it may instead be a retransmission that the upstream capture missed. That takes a
/// round trip, which is longer than the way between the points and back.
bool Judge::is_copy(const Outcome& outcome) const {
    const Path& path = paths_[outcome.sighting.path];
    if (!outcome.twin_time || outcome.sighting.point == path.direction.upstream) return false;
    const Time there_and_back = path.direction.delay ? 2 * static_cast<Time>(path.direction.delay->p50) : 0;
    return path.ids_vary ||
           std::abs(outcome.sighting.time - *outcome.twin_time) <= std::max(there_and_back, path.jitter);
}

/// Whether the other capture had the same packet without a partner, too long before for the two to meet.
bool Judge::is_late_partner(const Outcome& outcome) {
    auto& earlier = suspects_by_identity_[other(outcome.sighting.point)];
    const auto found = earlier.find(outcome.sighting.identity);
    if (found == earlier.end() || outcome.place - found->second->place <= window_size) return false;
    found->second->came_late = true;
    earlier.erase(found);
    return true;
}

Judge::When Judge::place_in_time(const Sighting& sighting, Time due) const {
    const Time spread = paths_[sighting.path].spread;
    const Coverage& covered = coverage_[other(sighting.point)];
    // A path keeps its packets in order, so one between two that both captures have is within their time.
    if (last_matched_[sighting.path][sighting.point] == 0 && due - spread < covered.from) return When::before;
    if (due - spread > covered.to) return When::after;
    return due + spread > covered.to ? When::near_end : When::within;
}

void Judge::add_unmatched(const Outcome& outcome, Need need) {
    const Sighting& sighting = outcome.sighting;
    const Path& path = paths_[sighting.path];
    const Time due = sighting.time + (sighting.point == 0 ? path.lag : -path.lag);
    const When when = place_in_time(sighting, due);
    const Coverage& covered = coverage_[other(sighting.point)];
    const bool may_be_covered = due + path.spread >= covered.from && due - path.spread <= covered.to;
    if (is_late_partner(outcome) || (outcome.is_beyond_window && may_be_covered)) {
        ++comparison_.points[sighting.point].beyond_window;
        return;
    }
    if (is_copy(outcome) && (path.ids_vary || when == When::within))
        return list(Fate::copied, to_listed_downstream(outcome));

    Limits& limits = limits_[other(sighting.point)];
    // Without traffic both ways, nothing could show that the other capture was not running.
    const bool has_passed_it = sighting.point != path.direction.upstream || !path.direction.delay;
    limits.began_late |= has_passed_it && when == When::before;
    limits.ended_early |= has_passed_it && when == When::after;
    if ((when == When::before && limits.began_late) || (when == When::after && limits.ended_early) ||
        is_omitted(covered, due - path.spread, due + path.spread)) {
        ++comparison_.points[sighting.point].outside;
        return;
    }
    Suspect& suspect = suspects_.emplace_back(
        Suspect{.sighting = sighting, .place = outcome.place, .need = need, .when = when});
    suspects_by_identity_[sighting.point][sighting.identity] = &suspect;
    if (sighting.role == Role::request || sighting.role == Role::data_response ||
        sighting.role == Role::management) {
        open_suspects_[{requester_key(sighting), sighting.relative_psn, sighting.role}] = &suspect;
    }
    if (suspects_.size() > max_suspects) settle_oldest_suspect();
}

bool Judge::is_unanswered(const Sighting& sighting) {
    return sighting.role != Role::request || requester_of(sighting).acknowledged < sighting.relative_psn;
}

/// Nothing if the other capture was running. One that has no frame yet, or no more, may be running all the
/// same.
std::optional<Judge::Conclusion> Judge::conclude_from_time(const Suspect& suspect) {
    const Sighting& sighting = suspect.sighting;
    Limits& limits = limits_[other(sighting.point)];
    if (suspect.when == When::before) {
        // Nothing came back from beyond the other point until this packet had been sent again.
        limits.began_early |= !limits.began_late && (suspect.was_asked_for || suspect.was_gone_back_to);
        return limits.began_early ? std::nullopt : std::optional(Conclusion::outside);
    }
    const analysis::FrameNumber last_matched = last_matched_[sighting.path][sighting.point];
    if (suspect.when == When::within || last_matched > sighting.frame) return std::nullopt;
    const bool is_retried_in_vain = !limits.ended_early && sighting.role == Role::request &&
                                    is_unanswered(sighting) &&
                                    requester_of(sighting).last_resend > last_matched &&
                                    sighting.point == paths_[sighting.path].direction.upstream;
    return is_retried_in_vain ? Conclusion::uncertain : Conclusion::outside;
}

Judge::Conclusion Judge::conclude_from_sequence(const Suspect& suspect) {
    const Sighting& sighting = suspect.sighting;
    const Direction& direction = paths_[sighting.path].direction;
    // Where coarse clocks hide the direction, either point may be the upstream one.
    const bool may_be_upstream = direction.basis == Basis::assumed && comparison_.clock_tick;
    if (sighting.point != direction.upstream && !may_be_upstream) return Conclusion::delivered;
    if (suspect.was_refused) return suspect.need == Need::yes ? Conclusion::delivered : Conclusion::absent;
    if (suspect.was_asked_for) return Conclusion::asked_for;
    if (suspect.was_gone_back_to) return Conclusion::gone_back_to;
    if (suspect.was_resent || suspect.need == Need::no) return Conclusion::absent;
    if (sighting.role == Role::request) {
        if (is_unanswered(sighting)) return Conclusion::absent;
        return suspect.need == Need::yes ? Conclusion::delivered : Conclusion::uncertain;
    }
    // A READ or atomic response that does not arrive is asked for again, unless the capture ends first.
    if (flow_of(sighting).last_matched[sighting.point] > sighting.frame) return Conclusion::delivered;
    return flow_of(sighting).has_resent && requester_of(sighting).last_resend != 0 ? Conclusion::absent
                                                                                   : Conclusion::uncertain;
}

Judge::Conclusion Judge::conclude(const Suspect& suspect) {
    if (suspect.came_late) return Conclusion::beyond_window;
    if (const auto conclusion = conclude_from_time(suspect)) return *conclusion;
    const Sighting& sighting = suspect.sighting;
    const Conclusion conclusion = conclude_from_sequence(suspect);
    const bool is_oriented = paths_[sighting.path].direction.basis != Basis::assumed;
    Flow& flow = flow_of(sighting);
    flow.has_delivered_unseen |= conclusion == Conclusion::delivered;
    // A flow that the other capture never sees takes another way, unless it is plainly getting nowhere.
    const bool is_stuck =
        flow.has_resent && !flow.has_delivered_unseen && is_oriented && is_unanswered(sighting);
    if (flow.last_matched[sighting.point] == 0 && !is_stuck) return Conclusion::elsewhere;
    return is_oriented || conclusion == Conclusion::delivered ? conclusion : Conclusion::uncertain;
}

void Judge::settle_oldest_suspect() {
    const Suspect suspect = suspects_.front();
    const Sighting& sighting = suspect.sighting;
    if (find_suspect(sighting, sighting.role) == &suspects_.front()) {
        open_suspects_.erase({requester_key(sighting), sighting.relative_psn, sighting.role});
    }
    auto& by_identity = suspects_by_identity_[sighting.point];
    if (const auto same = by_identity.find(sighting.identity);
        same != by_identity.end() && same->second == &suspects_.front())
        by_identity.erase(same);
    suspects_.pop_front();

    ListedPacket packet = to_listed(sighting);
    switch (const Conclusion conclusion = conclude(suspect)) {
        case Conclusion::outside: ++comparison_.points[sighting.point].outside; break;
        case Conclusion::elsewhere: ++comparison_.points[sighting.point].elsewhere; break;
        case Conclusion::beyond_window: ++comparison_.points[sighting.point].beyond_window; break;
        case Conclusion::delivered: ++comparison_.points[other(sighting.point)].missed; break;
        case Conclusion::uncertain: list(Fate::uncertain, packet); break;
        default:
            packet.is_proven = conclusion != Conclusion::absent && suspect.when != When::before;
            has_proven_loss_ |= packet.is_proven;
            loss_counts_.resize(paths_.size());
            ++loss_counts_[sighting.path][static_cast<std::size_t>(conclusion)];
            if (losses_.size() < max_listed_losses) losses_.emplace_back(packet, conclusion);
    }
}

Fate Judge::fate_of_loss(std::size_t path, Conclusion evidence) const {
    const CapturePoint& upstream = comparison_.points[paths_[path].direction.upstream];
    const CapturePoint& downstream = comparison_.points[other(paths_[path].direction.upstream)];
    if (!downstream.has_rdma) return Fate::uncertain;
    // Where packets take longer than the window, one more that is absent may only be late.
    if (evidence == Conclusion::absent && comparison_.window_exceeded()) return Fate::uncertain;
    if (evidence == Conclusion::asked_for) return Fate::lost;
    // Where the upstream capture has missed a NAK or a packet, a round only seems to start from this one.
    if (evidence == Conclusion::gone_back_to)
        return upstream.misses_packets() && downstream.misses_packets() ? Fate::uncertain : Fate::lost;
    const bool only_captures_fail = upstream.misses_packets() && !has_proven_loss_;
    return downstream.misses_packets() || only_captures_fail ? Fate::uncertain : Fate::lost;
}

void Judge::list(Fate fate, const ListedPacket& packet) {
    PacketList& all = comparison_.list(fate);
    ++all.count;
    if (all.packets.size() < max_listed_others) all.packets.push_back(packet);
}

void Judge::finish() {
    while (!suspects_.empty()) settle_oldest_suspect();

    for (auto& [packet, evidence] : losses_) {
        packet.is_proven &= !comparison_.window_exceeded();
        const Fate fate = fate_of_loss(packet.direction, evidence);
        if (fate == Fate::lost || comparison_.list(fate).packets.size() < max_listed_others)
            comparison_.list(fate).packets.push_back(packet);
    }
    for (std::size_t path = 0; path < loss_counts_.size(); ++path) {
        for (std::size_t kind = 0; kind < kinds_of_loss; ++kind) {
            const Fate fate = fate_of_loss(path, static_cast<Conclusion>(kind));
            comparison_.list(fate).count += loss_counts_[path][kind];
            if (fate == Fate::lost) paths_[path].direction.lost += loss_counts_[path][kind];
        }
    }

    for (const Fate fate : {Fate::lost, Fate::uncertain}) {
        std::ranges::sort(comparison_.list(fate).packets, {}, [&](const ListedPacket& packet) {
            return std::pair(paths_[packet.direction].direction.upstream, packet.frame);
        });
    }
    for (const Path& path : paths_) comparison_.directions.push_back(path.direction);
}

}  // namespace rdmascope::cli
