#include "dissector/analysis/connections/flow_table.hpp"

#include <algorithm>

namespace rdmascope::analysis {

Flow& FlowTable::create(const FlowKey& key, const Step& step) {
    const auto id = static_cast<FlowId>(identities_.size());
    identities_.emplace_back();
    Flow& flow = *flows_.emplace_back(std::make_unique<Flow>(key, id, budget_));
    flow.network = step.packet.network;
    flow.first_frame = flow.last_frame = step.frame;
    flow.first_time = flow.last_time = step.now;
    std::shared_ptr<Host>& host = hosts_[key.source];
    if (!host) host = std::make_shared<Host>();
    flow.host = host;
    current_[key] = &flow;
    budget_.flows = flows_.size();
    return flow;
}

void FlowTable::retire(Flow& flow) {
    if (flow.retired) return;
    flow.retired = true;
    current_.erase(flow.key);
    ++generation_;
}

std::vector<Flow*> FlowTable::idlest() const {
    // Both directions of a connection rank alike, and so go together.
    const auto rank = [](const Flow& flow) {
        const Flow& peer = flow.peer != nullptr ? *flow.peer : flow;
        return std::pair(!flow.evidence().empty() || !peer.evidence().empty(),
                         std::max(flow.last_frame, peer.last_frame));
    };
    std::vector<std::pair<bool, FrameNumber>> ranks;
    ranks.reserve(flows_.size());
    for (const auto& flow : flows_) ranks.push_back(rank(*flow));
    const auto cut = ranks.begin() + static_cast<std::ptrdiff_t>(ranks.size() / 4);
    std::ranges::nth_element(ranks, cut);
    std::vector<Flow*> chosen;
    for (const auto& flow : flows_) {
        if (rank(*flow) <= *cut) chosen.push_back(flow.get());
    }
    return chosen;
}

void FlowTable::erase(const std::vector<Flow*>& flows) {
    for (Flow* flow : flows) {
        retire(*flow);
        flow->host.reset();
    }
    std::erase_if(flows_, [](const auto& flow) { return !flow->host; });
    boost::unordered::erase_if(hosts_, [](const auto& host) { return host.second.use_count() == 1; });
    budget_.flows = flows_.size();
    ++generation_;
}

void FlowTable::open_stream(Flow& flow) {
    if (!flow.own_stream) flow.own_stream = streams_++;
    identities_[flow.id].stream = *flow.own_stream;
    flow.has_stream = true;
}

void FlowTable::link(Flow& one, Flow& other, Pairing pairing) {
    if (!one.own_stream && !other.own_stream) open_stream(one);
    const std::uint32_t stream = std::min(one.own_stream.value_or(none), other.own_stream.value_or(none));
    for (const auto& [flow, peer] : {std::pair(&one, &other), std::pair(&other, &one)}) {
        flow->peer = peer;
        flow->pairing = pairing;
        flow->has_stream = true;
        identities_[flow->id] = {stream, peer->key.qpn};
    }
}

void FlowTable::unlink(Flow& flow) {
    for (Flow* side : {flow.peer, &flow}) {
        side->peer = nullptr;
        side->pairing = Pairing::none;
        identities_[side->id].source_qp = none;
        open_stream(*side);
    }
}

std::optional<std::uint32_t> FlowTable::stream_of(FlowId id) const {
    if (id >= identities_.size() || identities_[id].stream == none) return std::nullopt;
    return identities_[id].stream;
}

std::optional<std::uint32_t> FlowTable::source_qp_of(FlowId id) const {
    if (id >= identities_.size() || identities_[id].source_qp == none) return std::nullopt;
    return identities_[id].source_qp;
}

}  // namespace rdmascope::analysis
