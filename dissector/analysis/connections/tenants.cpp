#include "dissector/analysis/connections/tenants.hpp"

#include "dissector/analysis/connections/fit.hpp"

namespace rdmascope::analysis {
namespace {

/// For a packet with the flow's addresses and QP number.
bool belongs_to(const Flow& flow, const wire::Packet& packet) {
    if (!may_be_retagged(flow.key.tenant, flow.background.envelope.hop_limit, packet)) return false;
    const std::uint64_t of_its_kind = packet.info.is_request()    ? flow.traffic.request_packets
                                      : packet.info.is_response() ? flow.traffic.responses
                                                                  : 0;
    return of_its_kind == 0 || flow.copies.has_seen_near(packet.psn);
}

}  // namespace

bool may_be_retagged(std::uint32_t tenant, std::optional<std::uint8_t> hop_limit,
                     const wire::Packet& packet) {
    const std::uint32_t other = packet.link.tenant;
    return tenant == 0 || other == 0 || ((tenant ^ other) & wire::LinkHeaders::vni_mark) != 0 ||
           hop_limit != packet.hop_limit;
}

void Tenants::note(std::uint32_t tenant) {
    auto found = std::ranges::find(recent_, tenant);
    if (found == recent_.end()) {
        if (recent_.size() == recent_.capacity()) recent_.pop_back();
        found = recent_.insert(recent_.end(), tenant);
    }
    std::rotate(recent_.begin(), found, found + 1);
}

Flow* Tenants::find_retagged(const wire::Packet& packet) {
    const FlowKey key = FlowKey::of(packet);
    if (const auto alias = aliases_.find(key); alias != aliases_.end()) {
        if (Flow* flow = table_.find(alias->second)) return flow;
    }
    for (const std::uint32_t tenant : recent_) {
        Flow* flow = tenant != key.tenant ? table_.find(key.with_tenant(tenant)) : nullptr;
        if (flow == nullptr) continue;
        // CM opened it with the tag of the other direction.
        if (flow->background.witness == Background::Witness::none) {
            table_.change_tenant(*flow, key.tenant);
            note(key.tenant);
            return flow;
        }
        if (!belongs_to(*flow, packet)) continue;
        // Most of them are for flows that have closed by now.
        if (aliases_.size() > 2 * recent_.size() * table_.size()) aliases_.clear();
        aliases_[key] = flow->id;
        return flow;
    }
    return nullptr;
}

std::optional<std::uint32_t> Tenants::find_other_addressee(const Flow& responder,
                                                           const wire::Packet& response) const {
    const Flow& peer = *responder.peer;
    if (expects(peer, response)) return std::nullopt;
    const auto distance_from = [&](const Flow& requester) {
        return std::abs(wire::distance24(wrap(requester.space().next_psn() - 1), response.psn));
    };

    for (const std::uint32_t tenant : recent_) {
        const Flow* twin = table_.find(peer.key.with_tenant(tenant));
        if (twin == nullptr || !have_other_tenants(*twin, peer)) continue;
        // An answer that comes again is no longer expected, but still near to the requests.
        if (expects(*twin, response) || distance_from(*twin) < distance_from(peer)) return tenant;
    }
    return std::nullopt;
}

}  // namespace rdmascope::analysis
