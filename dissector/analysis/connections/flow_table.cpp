#include "dissector/analysis/connections/flow_table.hpp"

#include <algorithm>

namespace rdmascope::analysis {

FlowTable::~FlowTable() {
    free_closed();
    for (const Slot& slot : flows_) std::destroy_at(slot.flow);
}

Flow& FlowTable::create(const FlowKey& key, const Step& step) {
    auto id = static_cast<FlowId>(identities_.size());
    if (free_ids_.empty()) {
        identities_.emplace_back();
    } else {
        id = free_ids_.back();
        free_ids_.pop_back();
    }
    identities_[id] = {.slot = static_cast<std::uint32_t>(flows_.size())};
    prune_hosts();
    Flow& flow = *pool_.make(key, id, budget_);
    flows_.push_back({&flow, id});
    flow.network = step.packet.network;
    flow.first_frame = flow.last_frame = step.frame;
    flow.first_time = flow.last_time = step.now;
    flow.host = &hold_host(key.source);
    index_.insert(flow);
    budget_.flows = flows_.size();
    return flow;
}

Host& FlowTable::hold_host(const wire::Address& address) {
    std::unique_ptr<Host>& host = hosts_[address];
    if (!host) host = std::make_unique<Host>(Host{.summary = {.address = address}});
    ++host->flows;
    return *host;
}

void FlowTable::begin_pacing(Flow& flow, Nanoseconds now, PausedTime paused) {
    flow.receiver = &hold_host(flow.key.destination);
    flow.pace = paces_.make(now, flow.surroundings(paused));
}

void FlowTable::destroy(Flow& flow) {
    if (flow.pace != nullptr) paces_.destroy(flow.pace);
    pool_.destroy(&flow);
}

void FlowTable::remove(Flow& flow) {
    const std::uint32_t slot = identities_[flow.id].slot;
    identities_[flows_.back().id].slot = slot;
    identities_[flow.id].slot = none;
    closed_.push_back(&flow);
    flows_[slot] = flows_.back();
    flows_.pop_back();
    index_.erase(flow);
    budget_.flows = flows_.size();
    ++generation_;
}

void FlowTable::change_tenant(Flow& flow, std::uint32_t tenant) {
    index_.erase(flow);
    flow.key.tenant = tenant;
    index_.insert(flow);
    ++generation_;
}

void FlowTable::destroy_closed() {
    for (Flow* flow : closed_) {
        --flow->host->flows;
        if (flow->receiver != nullptr) --flow->receiver->flows;
        destroy(*flow);
    }
    closed_.clear();
}

void FlowTable::reuse_ids() {
    free_ids_.clear();
    for (auto id = static_cast<FlowId>(identities_.size() - 1); id != 0; --id) {
        if (identities_[id].slot == none) free_ids_.push_back(id);
    }
}

void FlowTable::abandon_flows() {
    flows_ = LargeVector<Slot>();
    index_ = {};
    pool_.wind_down();
    paces_.wind_down();
    budget_.small_rings.wind_down();
}

std::vector<FlowTable::Connection> FlowTable::connections() const {
    std::vector<Connection> all;
    reserve_in_huge_pages(all, flows_.size());
    for (const Slot& slot : flows_) {
        const Identity& identity = identities_[slot.id];
        if (identity.stream == identity.own_stream) all.push_back({stream_of(slot.id), slot.flow});
    }
    return all;
}

void FlowTable::prefetch_for_removal(std::span<const Connection> connections) const {
    for (const Connection& one : connections) prefetch_object(*one.flow);
    for (const Connection& one : connections) {
        if (one.flow->peer != nullptr) prefetch_object(*one.flow->peer);
    }
    for (const Connection& one : connections) {
        for (const Flow* flow : {one.flow, one.flow->peer}) {
            if (flow == nullptr) continue;
            index_.prefetch(SpreadHash{}(flow->key));
            prefetch_identity(*flow);
        }
    }
}

/// Forgets the hosts that have no flow, once they are many.
void FlowTable::prune_hosts() {
    constexpr std::size_t spare_hosts = 65'536;
    if (hosts_.size() < 2 * flows_.size() + spare_hosts) return;
    boost::unordered::erase_if(hosts_, [](const auto& host) { return host.second->flows == 0; });
}

void FlowTable::open_stream(Flow& flow) {
    std::uint32_t& own = identities_[flow.id].own_stream;
    if (own == none) own = streams_++;
    identities_[flow.id].stream = own;
    flow.has_stream = true;
}

void FlowTable::link(Flow& one, Flow& other, Pairing pairing) {
    if (!one.has_stream && !other.has_stream) open_stream(one);
    const std::uint32_t stream = std::min(identities_[one.id].own_stream, identities_[other.id].own_stream);
    for (const auto& [flow, peer] : {std::pair(&one, &other), std::pair(&other, &one)}) {
        flow->peer = peer;
        // Both get the finer tick, which Flow::note_clock() relies on.
        flow->requester.note_clock(peer->timing().tick());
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
