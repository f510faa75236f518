#include "dissector/analysis/connections/flow_table.hpp"

#include <algorithm>

namespace rdmascope::analysis {

Flow& FlowTable::create(const FlowKey& key, const Step& step) {
    const auto id = static_cast<FlowId>(identities_.size());
    identities_.push_back({.slot = static_cast<std::uint32_t>(flows_.size())});
    prune_hosts();
    Flow& flow = *flows_.emplace_back(std::make_unique<Flow>(key, id, budget_));
    flow.network = step.packet.network;
    flow.first_frame = flow.last_frame = step.frame;
    flow.first_time = flow.last_time = step.now;
    std::shared_ptr<Host>& host = hosts_[key.source];
    if (!host) host = std::make_shared<Host>(Host{.summary = {.address = key.source}});
    flow.host = host;
    current_[key] = &flow;
    budget_.flows = flows_.size();
    return flow;
}

void FlowTable::remove(Flow& flow) {
    const std::uint32_t slot = identities_[flow.id].slot;
    identities_[flows_.back()->id].slot = slot;
    identities_[flow.id].slot = none;
    std::swap(flows_[slot], flows_.back());
    closed_.push_back(std::move(flows_.back()));
    flows_.pop_back();
    current_.erase(flow.key);
    budget_.flows = flows_.size();
    ++generation_;
}

/// Forgets the hosts that have no flow, once they are many.
void FlowTable::prune_hosts() {
    constexpr std::size_t spare_hosts = 65'536;
    if (hosts_.size() < 2 * flows_.size() + spare_hosts) return;
    boost::unordered::erase_if(hosts_, [](const auto& host) { return host.second.use_count() == 1; });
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
        identities_[flow->id].stream = stream;
        identities_[flow->id].source_qp = peer->key.qpn;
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
