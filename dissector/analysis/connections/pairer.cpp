#include "dissector/analysis/connections/pairer.hpp"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <span>
#include <tuple>
#include <utility>

#include "dissector/analysis/connections/tenants.hpp"

namespace rdmascope::analysis {
namespace {

std::size_t hash_with_port(const Flow& flow) {
    return KeyHash{}(FlowKey{flow.key.source, flow.key.destination, flow.search.port});
}

/// Whether the flow's latest response could as well have answered what this one answers on `other`.
bool may_have_swapped(const Flow& flow, const Flow& other, const wire::Packet& response) {
    const Sent* request = find_request(other, response.psn);
    const Psn next = other.space().next_psn();
    return request != nullptr && flow.timing().last_response() >= request->time &&
           unwrap(wrap(flow.space().acknowledged()), next) <= next;
}

/// Whether the response is just past the latest request of a flow whose requests are not all in the capture.
bool may_lack_request(const Flow& flow, const wire::Packet& response) {
    constexpr std::int32_t just_past = 16;
    const std::int32_t ahead = distance24(wrap(flow.space().next_psn()), response.psn);
    return ahead >= 0 && ahead < just_past && flow.troubles[Flag::psn_gap].count > 0;
}

}  // namespace

int Pairer::affinity(const Flow& one, const Flow& other) {
    if (one.network != wire::Network::roce_v2 || one.search.port_varies || other.search.port_varies ||
        have_other_tenants(one, other))
        return 0;
    // Some adapters put their own QP number into the port's low 14 bits.
    const auto names = [](const Flow& from, const Flow& back) {
        return ((from.search.port ^ back.key.qpn) & 0x3fff) == 0;
    };
    if (names(one, other) && names(other, one)) return 2;
    return one.search.port == other.search.port ? 1 : 0;
}

void Pairer::list(Flow& flow, std::uint16_t block) {
    const FlowKey path{flow.key.source, flow.key.destination};
    Listing* listing = listings_.find(path);
    if (listing == nullptr) listings_.insert(*(listing = pool_.make(path)));
    if (flow.search.listed_block) {
        listing->by_psn.erase(*flow.search.listed_block, flow.id);
    } else {
        listing->by_port.insert(flow.search.port, flow.id, flow);
        ++listed_;
    }
    listing->by_psn.insert(block, flow.id, flow);
    if (!std::exchange(flow.search.listed_block, block) && flow.traffic.packets == 0) note_port(flow);
}

/// For a flow's first packet. If another flow has its port, a young pairing that rested on it is opened
/// again.
void Pairer::note_port(const Flow& newcomer) {
    if (newcomer.network != wire::Network::roce_v2) return;
    const std::size_t hash = hash_with_port(newcomer);
    PortUse& use = port_uses_[hash % port_uses_.size()];
    if (use.hash != hash) use = {hash, newcomer.key.qpn};
    if (use.qpn == newcomer.key.qpn || std::exchange(use.shared, true)) return;

    Flow* flow = table_.find({newcomer.key.source, newcomer.key.destination, use.qpn, newcomer.key.tenant});
    if (flow == nullptr || flow->pairing != Pairing::established || affinity(*flow, *flow->peer) != 1 ||
        flow->traffic.responses + flow->peer->traffic.responses > most_candidates) {
        return;
    }
    link(*flow->peer, *flow, Pairing::provisional);
    for (Flow* side : {flow, flow->peer}) {
        if (side->space().has_requests()) offer(*side, wrap(side->space().next_psn()));
    }
}

bool Pairer::shares_port(const Flow& flow) const {
    const std::size_t hash = hash_with_port(flow);
    const PortUse& use = port_uses_[hash % port_uses_.size()];
    return use.hash == hash && use.shared;
}

void Pairer::withdraw(Flow& flow) {
    if (!flow.search.listed_block) return;
    Listing& listing = *listings_.find({flow.key.source, flow.key.destination});
    listing.by_psn.erase(*flow.search.listed_block, flow.id);
    listing.by_port.erase(flow.search.port, flow.id);
    drop_if_empty(listing);
    --listed_;
    flow.search.listed_block.reset();
}

/// In the order of the rankings, so that each part of them is loaded once.
void Pairer::withdraw(const std::vector<FlowTable::Connection>& connections) {
    std::vector<std::tuple<Listing*, std::uint16_t, FlowId>> blocks, ports;
    visit_connections(connections, [&](const FlowTable::Connection& connection) {
        for (Flow* flow : {connection.flow, connection.flow->peer}) {
            if (flow == nullptr || !flow->search.listed_block) continue;
            Listing* listing = listings_.find({flow->key.source, flow->key.destination});
            blocks.emplace_back(listing, *std::exchange(flow->search.listed_block, std::nullopt), flow->id);
            ports.emplace_back(listing, flow->search.port, flow->id);
        }
    });
    listed_ -= blocks.size();
    std::ranges::sort(blocks);
    std::ranges::sort(ports);
    for (const auto& [listing, port, id] : ports) listing->by_port.erase(port, id);
    for (const auto& [listing, block, id] : blocks) {
        listing->by_psn.erase(block, id);
        drop_if_empty(*listing);
    }
}

void Pairer::drop_if_empty(Listing& listing) {
    if (!listing.by_psn.empty()) return;
    listings_.erase(listing);
    pool_.destroy(&listing);
}

void Pairer::drop_listings() {
    listings_.for_each([](Listing& listing) { std::destroy_at(&listing); });
    listings_ = {};
    arena_ = {};
    pool_ = Pool<Listing>(arena_);
}

void Pairer::link(Flow& responder, Flow& requester, Pairing pairing) {
    if (responder.peer != &requester) {
        if (responder.peer != nullptr) separate(responder);
        if (requester.peer != nullptr) separate(requester);
        // Earlier responses went by unshown, so what they answered must not count as unanswered.
        if (responder.traffic.responses > 1) requester.requester.skip_responses();
        if (requester.traffic.responses > 0) responder.requester.skip_responses();
        responder.requester.mtu().prove(requester.requester.mtu().proven());
        requester.requester.mtu().prove(responder.requester.mtu().proven());
    }
    table_.link(requester, responder, pairing);
    for (Flow* flow : {&responder, &requester}) {
        flow->search.strikes = 0;
        flow->search.candidates = {};
        flow->requester.doubt_responses(!flow->is_settled());
        if (flow->is_settled()) withdraw(*flow);
    }
}

void Pairer::separate(Flow& flow) {
    for (Flow* side : {&flow, flow.peer}) {
        side->requester.disown_responses();
        side->search.proof = side->search.strikes = 0;
        if (side->space().has_requests()) offer(*side, wrap(side->space().next_psn()));
    }
    table_.unlink(flow);
}

Fit Pairer::fit_of(const Flow& flow, const Flow& responder, const Step& step) {
    const Fit plain = fit(flow, step);
    if (plain == Fit::outstanding) return is_contradicted_by(flow, step.packet) ? Fit::none : plain;
    return plain == Fit::near && was_answered_early(flow, responder) ? Fit::outstanding : plain;
}

bool Pairer::port_proves(const Flow& responder, const Flow& requester) const {
    const int strength = affinity(responder, requester);
    if (strength != 1) return strength > 1;
    // Where the port is the sender's QP number, the two hosts' numbers meet by chance.
    constexpr int neighbours = 32;
    const auto may_be_qpn = [](const Flow& flow) {
        return ((flow.search.port - flow.key.qpn + neighbours) & 0x3fff) <= 2 * neighbours;
    };
    return !port_is_shared_ && !shares_port(responder) && !shares_port(requester) &&
           !(may_be_qpn(responder) && may_be_qpn(requester));
}

/// Whether the response could be another flow's, for all that it fits this one.
bool Pairer::is_contested(const Flow& requester, const Step& step) const {
    return crowded_ || std::ranges::any_of(found_, [&](const Candidate& rival) {
               const Flow& other = *rival.flow;
               if (rival.flow == &requester) return false;
               if (rival.fit == Fit::repeated) return may_have_swapped(other, requester, step.packet);
               return rival.fit == Fit::outstanding || predates_capture(other, step.packet) ||
                      may_lack_request(other, step.packet);
           });
}

void Pairer::consider(Flow& flow, const Flow& responder, const Step& step) {
    if (&flow == &responder || &flow == responder.peer || flow.transport != responder.transport) return;
    const Fit fit = fit_of(flow, responder, step);
    const auto by_port = std::span(found_).first(found_by_port_);
    if (fit == Fit::none || std::ranges::find(by_port, &flow, &Candidate::flow) != by_port.end()) return;
    found_.push_back({&flow, fit, affinity(responder, flow)});
}

void Pairer::gather_by_port(const Flow& responder, const Step& step, const Ranking& ranking) {
    if (responder.network != wire::Network::roce_v2 || responder.search.port_varies) return;
    boost::container::static_vector<Flow*, most_candidates / 4> flows;
    ranking.walk_from(responder.search.port, [&](const Ranking::Entry& entry) {
        if (entry.key() != responder.search.port) return false;
        entry.flow->prefetch_outline();
        flows.push_back(entry.flow);
        return flows.size() < flows.capacity();
    });
    for (Flow* flow : flows) consider(*flow, responder, step);
    found_by_port_ = found_.size();
    port_is_shared_ = flows.size() > 1;
}

/// Goes up from the response's block, and round: a requester is listed under a PSN at or ahead of its
/// responses.
void Pairer::gather_by_psn(const Flow& responder, const Step& step, const Ranking& ranking) {
    constexpr std::uint16_t usual_window = 16;
    const std::uint16_t first_block = block_of(step.packet.psn) - 1;
    const auto is_nearby = [&](const Ranking::Entry& entry) {
        return static_cast<std::uint16_t>(entry.key() - first_block) <= usual_window;
    };
    // All are asked for at once, so that their cache misses overlap.
    boost::container::static_vector<Ranking::Entry, most_candidates> entries;
    bool has_more_nearby = false;
    ranking.walk_from(first_block, [&](const Ranking::Entry& entry) {
        if (entries.size() == most_candidates) {
            has_more_nearby = is_nearby(entry);
            return false;
        }
        entry.flow->prefetch_outline();
        entries.push_back(entry);
        return true;
    });
    bool fits = std::ranges::count(found_, Fit::outstanding, &Candidate::fit) != 0;
    for (const Ranking::Entry& entry : entries) {
        if (fits && !is_nearby(entry)) return;
        consider(*entry.flow, responder, step);
        fits |= !found_.empty() && found_.back().fit == Fit::outstanding;
    }
    crowded_ = has_more_nearby;
}

void Pairer::gather(const Flow& responder, const Step& step) {
    found_.clear();
    found_by_port_ = 0;
    crowded_ = port_is_shared_ = false;
    const Listing* listing = listings_.find({responder.key.destination, responder.key.source});
    if (listing == nullptr) return;
    gather_by_port(responder, step, listing->by_port);
    // Among very many flows, the only one that has the port and fits is proof enough.
    const auto fitting = std::ranges::count(found_, Fit::outstanding, &Candidate::fit);
    const bool is_proven =
        fitting == 1 && listed_ > most_candidates * 4 && found_.size() < most_candidates / 4;
    if (!is_proven) gather_by_psn(responder, step, listing->by_psn);
    if (responder.key.tenant != 0) drop_other_tenants(responder);
}

/// Behind a router the two directions have different tags. So another tenant's flow is ruled out only by one
/// of the responder's own.
void Pairer::drop_other_tenants(const Flow& responder) {
    const auto is_own = [&](const Flow* flow) {
        return flow != nullptr && flow->key.tenant == responder.key.tenant;
    };
    if (is_own(responder.peer) || std::ranges::any_of(found_, is_own, &Candidate::flow))
        std::erase_if(found_, [&](const Candidate& one) { return have_other_tenants(*one.flow, responder); });
}

bool Pairer::pair(Flow& responder, const Step& step) {
    if (responder.search.wait > 0 && !step.packet.is_nak()) {
        --responder.search.wait;
        if (responder.peer == nullptr) return false;
        const bool expected = expects(*responder.peer, step.packet) || responder.peer->requester.is_skewed();
        if (!expected) responder.peer->requester.skip_responses();
        return expected;
    }
    if (responder.traffic.packets == 0) note_port(responder);
    gather(responder, step);
    std::erase_if(found_, [](const Candidate& candidate) { return candidate.flow->is_settled(); });
    if (crowded_) responder.search.wait = 8;
    const bool paired = responder.peer != nullptr ? review(responder, step) : choose(responder, step);
    if (!paired && responder.peer != nullptr) responder.peer->requester.skip_responses();
    // The oldest response whose request may be still to come is the one to remember.
    const auto has_come = [&](const Candidate& one) {
        return find_request(*one.flow, responder.search.early_psn) != nullptr;
    };
    if (responder.search.early_frame == 0 || (!paired && std::ranges::any_of(found_, has_come) &&
                                              !std::ranges::any_of(found_, [&](const Candidate& one) {
                                                  return was_answered_early(*one.flow, responder);
                                              }))) {
        responder.search.early_psn = step.packet.psn;
        responder.search.early_frame = step.frame;
    }
    return paired;
}

/// Holds a provisional pairing against one more response.
bool Pairer::review(Flow& responder, const Step& step) {
    Flow& peer = *responder.peer;
    PairingState& search = responder.search;
    const Fit own = shows_restart(peer, step.packet) ? Fit::none : fit_of(peer, responder, step);
    const int own_affinity = affinity(responder, peer);
    const bool outdone = std::ranges::any_of(found_, [&](const Candidate& rival) {
        if (rival.fit != Fit::outstanding || rival.affinity < own_affinity) return false;
        return rival.affinity > own_affinity || (own < Fit::repeated && rival.flow->peer == nullptr);
    });

    if (!outdone && own >= Fit::repeated) {
        search.strikes = 0;
        peer.search.strikes = 0;
        const bool contested = is_contested(peer, step) && !port_proves(responder, peer);
        if (contested) {
            search.proof -= search.proof > 0;
            // Flows that keep in step may do so for ever.
            if (responder.traffic.responses > most_candidates && search.proof == 0) search.wait = 8;
        } else if (own == Fit::outstanding &&
                   (++search.proof >= enough_proof || port_proves(responder, peer))) {
            link(responder, peer, Pairing::established);
        }
        weigh(responder, step, contested, found_.empty());
        return true;
    }
    // A capture that misses packets makes the right peer look a little behind.
    if (!outdone && own == Fit::near && (own_affinity > 0 || ++search.strikes <= 2 + search.proof)) {
        if (step.packet.is_nak()) peer.requester.allow_round(step);
        return false;
    }
    separate(responder);
    return choose(responder, step);
}

/// Decides whether flags may rest on a provisional pairing. `alone`: no other flow is near these PSNs.
void Pairer::weigh(Flow& responder, const Step& step, bool contested, bool alone) {
    Flow& peer = *responder.peer;
    // Many programs start every QP at PSN 0, so there a fit may be with the wrong flow before the right one
    // shows.
    const bool common_psn = std::abs(distance24(0, step.packet.psn)) < farthest_jump;
    const bool proven = responder.search.proof + peer.search.proof >= 2 || (alone && !common_psn);
    peer.requester.doubt_responses(!responder.is_settled() && (contested || !proven));
}

bool Pairer::choose(Flow& responder, const Step& step) {
    PairingState& search = responder.search;
    for (const Candidate& candidate : found_) {
        if (step.packet.is_nak() && predates_capture(*candidate.flow, step.packet))
            candidate.flow->requester.allow_round(step);
    }
    const bool alone = found_.size() == 1;
    // Narrows the field, unless that would leave nobody.
    const auto prefer = [this](auto&& wanted) {
        if (std::ranges::any_of(found_, wanted)) std::erase_if(found_, std::not_fn(wanted));
    };
    for (const int least : {1, 2}) prefer([least](const Candidate& one) { return one.affinity >= least; });
    prefer([](const Candidate& one) { return one.fit == Fit::outstanding; });
    prefer([](const Candidate& one) { return one.flow->peer == nullptr; });
    if (found_.empty()) return false;

    const bool outstanding = found_[0].fit == Fit::outstanding;
    const auto was_candidate = [&](const Candidate& one) {
        return search.candidates &&
               std::ranges::find(*search.candidates, one.flow->id) != search.candidates->end();
    };
    const bool again = std::ranges::any_of(found_, was_candidate);
    if (outstanding) prefer(was_candidate);

    Flow& best = *found_[0].flow;
    const bool by_port = port_proves(responder, best);
    // Taking a flow from its provisional peer needs a better port, or a second response that beats that peer
    // to it.
    const bool free = best.peer == nullptr || found_[0].affinity > affinity(*best.peer, best) ||
                      (outstanding && again && found_[0].affinity == affinity(*best.peer, best));
    if (found_.size() == 1 && free && !crowded_ && (outstanding || by_port)) {
        link(responder, best, outstanding && by_port ? Pairing::established : Pairing::provisional);
        weigh(responder, step, !alone, alone && outstanding);
        return outstanding || unwrap(step.packet.psn, best.space().next_psn()) < best.space().next_psn();
    }
    if (search.candidates) search.candidates->clear();
    for (const Candidate& candidate : found_) {
        if (outstanding) search.candidates.edit().push_back(candidate.flow->id);
        // Two flows of responses claim it.
        if (candidate.flow->peer != nullptr) candidate.flow->peer->search.proof = 0;
    }
    warn_of_nak(step);
    return false;
}

/// Whichever candidate the NAK is for will go back, and that is no timeout.
void Pairer::warn_of_nak(const Step& step) {
    if (!step.packet.is_nak()) return;
    for (const Candidate& candidate : found_) candidate.flow->requester.allow_round(step);
}

Flow* Pairer::find_rival(const Flow& responder, const Step& step) {
    gather(responder, step);
    std::erase_if(found_, [](const Candidate& one) {
        return one.fit != Fit::outstanding || one.flow->peer != nullptr;
    });
    const auto best = std::ranges::max_element(found_, {}, &Candidate::affinity);
    return best == found_.end() ? nullptr : best->flow;
}

Flow* Pairer::find_restarted(const Flow& responder, const Step& step) {
    gather(responder, step);
    const auto restarted = [&](const Candidate& one) {
        return one.flow->is_settled() && one.flow->jump && shows_restart(*one.flow, step.packet);
    };
    const auto found = std::ranges::find_if(found_, restarted);
    return found == found_.end() ? nullptr : found->flow;
}

}  // namespace rdmascope::analysis
