#include "dissector/cli/compare/judge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

namespace rdmascope::cli {
namespace {

/// Past this many, the oldest is settled on what is known by then.
constexpr std::size_t max_suspects = 200'000;

ListedPacket to_listed(const Sighting& sighting) {
    return {.frame = sighting.frame,
            .direction = sighting.path,
            .qpn = sighting.qpn,
            .psn = sighting.psn,
            .opcode = sighting.opcode,
            .traffic_class = sighting.traffic_class};
}

ListedPacket to_listed_downstream(const Outcome& outcome) {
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
    last_matched_.resize(paths_.size());
    const bool was_needed = outcome.sighting.role != Role::none && follow_sequence(outcome.sighting);
    if (outcome.partner_frame != 0) {
        add_matched(outcome);
    } else {
        add_unmatched(outcome, was_needed);
    }
}

std::uint64_t Judge::requester_key(const Sighting& sighting) {
    return std::uint64_t{sighting.requester} << 1 | sighting.point;
}

Judge::Flow& Judge::flow_of(const Sighting& sighting) {
    // Requests, responses and CNPs may travel in different priorities, and so overtake each other.
    const wire::OpcodeInfo& info = wire::opcodes[sighting.opcode];
    const unsigned kind = info.is_request() ? 0 : info.is_response() ? 1 : 2;
    if (flows_.size() > max_flows) {
        throw std::runtime_error(
            fmt::format("the captures have more than {} flows, which is compare's limit", max_flows));
    }
    return flows_[std::uint64_t{sighting.path} << 26 | sighting.qpn << 2 | kind];
}

Judge::Suspect* Judge::find_suspect(const Sighting& sighting, Role role) {
    if (open_suspects_.empty()) return nullptr;
    const auto found = open_suspects_.find({requester_key(sighting), sighting.relative_psn, role});
    return found == open_suspects_.end() ? nullptr : found->second;
}

/// Returns whether the receiver needs this very packet.
bool Judge::follow_sequence(const Sighting& sighting) {
    if (requesters_.size() > 2 * max_flows) requesters_.clear();
    Requester& requester = requesters_[requester_key(sighting)];
    const bool is_request = sighting.role == Role::request;
    if (!is_request) follow_response(sighting, requester);
    if (!is_request && sighting.role != Role::data_response) return false;

    const std::int64_t psn = sighting.relative_psn;
    Sequence& sequence = is_request ? requester.requests : requester.responses;
    const bool starts_round = psn <= std::exchange(sequence.previous, psn);
    if (psn > sequence.highest) {
        sequence.highest = psn;
        return true;
    }
    flow_of(sighting).has_resent = true;
    if (is_request) requester.last_resend = sighting.frame;
    if (is_request && starts_round) sequence.round_is_needed = std::exchange(requester.refused, -1) >= 0;
    bool is_needed = sequence.round_is_needed && psn > requester.acknowledged;
    if (Suspect* earlier = find_suspect(sighting, sighting.role)) {
        earlier->was_resent = true;
        earlier->was_asked_for |= starts_round;
        is_needed |= earlier->was_needed && (!is_request || psn > requester.acknowledged);
        open_suspects_.erase({requester_key(sighting), psn, sighting.role});
    }
    return is_needed;
}

void Judge::follow_response(const Sighting& sighting, Requester& requester) {
    const bool is_nak = sighting.role == Role::sequence_nak || sighting.role == Role::other_nak;
    requester.acknowledged = std::max(requester.acknowledged, sighting.relative_psn - (is_nak ? 1 : 0));
    if (!is_nak) return;
    requester.refused = sighting.relative_psn;
    if (Suspect* named = find_suspect(sighting, Role::request)) {
        (sighting.role == Role::sequence_nak ? named->was_asked_for : named->was_refused) = true;
    }
}

void Judge::add_matched(const Outcome& outcome) {
    const Sighting& sighting = outcome.sighting;
    Direction& direction = paths_[sighting.path].direction;
    Flow& flow = flow_of(sighting);
    flow.last_matched[sighting.point] = last_matched_[sighting.path][sighting.point] = sighting.frame;
    if (sighting.point == direction.upstream) return;

    ++direction.matched;
    ++comparison_.matched;
    if (outcome.partner_frame < flow.latest_arrived) list(Fate::reordered, to_listed_downstream(outcome));
    flow.latest_arrived = std::max(flow.latest_arrived, outcome.partner_frame);
    if (outcome.partner_traffic_class != sighting.traffic_class)
        list(Fate::remarked, to_listed_downstream(outcome));
    if (outcome.partner_icrc == wire::Icrc::good && sighting.icrc != wire::Icrc::unchecked) {
        ++comparison_.icrc_checked;
        if (sighting.icrc == wire::Icrc::bad) list(Fate::corrupted, to_listed_downstream(outcome));
    }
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

void Judge::add_unmatched(const Outcome& outcome, bool was_needed) {
    const Sighting& sighting = outcome.sighting;
    if (is_copy(outcome)) return list(Fate::copied, to_listed_downstream(outcome));

    // A path keeps its packets in order, so one between two that both captures have is within their time.
    const Path& path = paths_[sighting.path];
    const Coverage& covered = coverage_[other(sighting.point)];
    const Time due = sighting.time + (sighting.point == 0 ? path.lag : -path.lag);
    const bool is_early =
        last_matched_[sighting.path][sighting.point] == 0 && due - path.spread < covered.from;
    const bool is_late = due - path.spread > covered.to;
    if (is_early || is_late || is_omitted(covered, due - path.spread, due + path.spread)) {
        ++comparison_.points[sighting.point].outside;
        return;
    }
    Suspect& suspect = suspects_.emplace_back(Suspect{.sighting = sighting,
                                                      .was_needed = was_needed,
                                                      .may_be_outside_end = due + path.spread > covered.to});
    if (sighting.role == Role::request || sighting.role == Role::data_response) {
        open_suspects_[{requester_key(sighting), sighting.relative_psn, sighting.role}] = &suspect;
    }
    if (suspects_.size() > max_suspects) settle_oldest_suspect();
}

Judge::Conclusion Judge::conclude(const Suspect& suspect) {
    const Sighting& sighting = suspect.sighting;
    if (sighting.point != paths_[sighting.path].direction.upstream) return Conclusion::delivered;
    if (suspect.was_refused && suspect.was_needed) return Conclusion::delivered;
    if (suspect.was_asked_for) return Conclusion::lost;
    if (suspect.was_resent || !suspect.was_needed) return Conclusion::probably_lost;

    const Requester& requester = requesters_[requester_key(sighting)];
    if (sighting.role == Role::request) {
        return requester.acknowledged >= sighting.relative_psn ? Conclusion::delivered
                                                               : Conclusion::probably_lost;
    }
    // A READ or atomic response that does not arrive is asked for again, unless the capture ends first.
    if (flow_of(sighting).last_matched[sighting.point] > sighting.frame) return Conclusion::delivered;
    return flow_of(sighting).has_resent && requester.last_resend != 0 ? Conclusion::probably_lost
                                                                      : Conclusion::uncertain;
}

void Judge::settle_oldest_suspect() {
    const Suspect suspect = suspects_.front();
    const Sighting& sighting = suspect.sighting;
    if (find_suspect(sighting, sighting.role) == &suspects_.front()) {
        open_suspects_.erase({requester_key(sighting), sighting.relative_psn, sighting.role});
    }
    suspects_.pop_front();

    Direction& direction = paths_[sighting.path].direction;
    const Conclusion conclusion = conclude(suspect);
    Flow& flow = flow_of(sighting);
    flow.has_delivered_unseen |= conclusion == Conclusion::delivered;
    // A flow that the other capture never sees takes another way, unless it is plainly getting nowhere.
    const bool is_stuck = flow.has_resent && !flow.has_delivered_unseen &&
                          direction.basis != Basis::assumed &&
                          (sighting.role != Role::request ||
                           requesters_[requester_key(sighting)].acknowledged < sighting.relative_psn);
    if (suspect.may_be_outside_end && last_matched_[sighting.path][sighting.point] < sighting.frame) {
        ++comparison_.points[sighting.point].outside;
    } else if (flow.last_matched[sighting.point] == 0 && !is_stuck) {
        ++comparison_.points[sighting.point].elsewhere;
    } else if (conclusion == Conclusion::delivered) {
        ++comparison_.points[other(sighting.point)].missed;
    } else if (conclusion == Conclusion::uncertain || direction.basis == Basis::assumed) {
        list(Fate::uncertain, to_listed(sighting));
    } else if (conclusion == Conclusion::lost) {
        ++direction.lost;
        list(Fate::lost, to_listed(sighting));
    } else {
        probably_lost_by_path_.resize(paths_.size());
        ++probably_lost_by_path_[sighting.path];
        if (probably_lost_.size() < max_listed_losses) probably_lost_.push_back(to_listed(sighting));
    }
}

void Judge::list(Fate fate, const ListedPacket& packet) {
    PacketList& all = comparison_.list(fate);
    ++all.count;
    if (all.packets.size() < (fate == Fate::lost ? max_listed_losses : max_listed_others))
        all.packets.push_back(packet);
}

void Judge::finish() {
    while (!suspects_.empty()) settle_oldest_suspect();

    const auto fate_on = [&](std::size_t path) {
        const CapturePoint& downstream = comparison_.points[other(paths_[path].direction.upstream)];
        return downstream.missed != 0 || downstream.capture.reported_drops.value_or(0) != 0 ? Fate::uncertain
                                                                                            : Fate::lost;
    };
    for (std::size_t path = 0; path < probably_lost_by_path_.size(); ++path) {
        if (fate_on(path) == Fate::lost) paths_[path].direction.lost += probably_lost_by_path_[path];
    }
    for (const ListedPacket& packet : probably_lost_) {
        list(fate_on(packet.direction), packet);
        --probably_lost_by_path_[packet.direction];
    }
    for (std::size_t path = 0; path < probably_lost_by_path_.size(); ++path) {
        comparison_.list(fate_on(path)).count += probably_lost_by_path_[path];
    }

    for (const Fate fate : {Fate::lost, Fate::uncertain}) {
        std::ranges::sort(comparison_.list(fate).packets, {}, [&](const ListedPacket& packet) {
            return std::pair(paths_[packet.direction].direction.upstream, packet.frame);
        });
    }
    for (const Path& path : paths_) comparison_.directions.push_back(path.direction);
}

}  // namespace rdmascope::cli
