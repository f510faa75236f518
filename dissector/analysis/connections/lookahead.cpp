#include "dissector/analysis/connections/lookahead.hpp"

namespace rdmascope::analysis {
namespace {

/// What the next link of a chain is read from.
void load_links(const Flow& flow) {
    flow.prefetch_outline();
    prefetch(&flow.space(), sizeof(PsnSpace));
    prefetch_line(&flow.pace);
    prefetch_line(&flow.host);
}

/// What a request needs beside its flow.
void load_for_request(const Flow& flow) {
    flow.space().window().prefetch_end();
    prefetch(flow.host, Host::head);
    if (flow.pace == nullptr) return;
    prefetch_object(*flow.pace);
    prefetch(flow.receiver, Host::head);
}

}  // namespace

void load_for_packet(const FlowTable& table, const wire::Packet& packet) {
    if (packet.content != wire::Content::transport) return;
    const Flow* flow = table.index().guess(SpreadHash{}(FlowKey::of(packet)));
    if (flow == nullptr) return;
    Flow::prefetch_head(flow);
    if (!packet.info.is_response()) return load_for_request(*flow);
    prefetch_line(flow->host);
    if (flow->peer == nullptr) return;
    prefetch_object(*flow->peer);
    flow->peer->space().window().prefetch_pending();
}

Lookahead::Lookahead(const FlowTable& table, const Pairer& pairer, std::span<const Frame> frames)
    : table_(table), pairer_(pairer) {
    const auto for_each = [&](const auto& load) {
        for (Chain& chain : chains_) {
            if (chain.packet != nullptr) load(chain);
        }
    };
    for (std::size_t i = 0; i < frames.size(); ++i) {
        if (frames[i].packet.content == wire::Content::transport) chains_[i].packet = &frames[i].packet;
    }
    for_each([&](Chain& chain) { load_slot(chain); });
    for_each([&](Chain& chain) { load_flow(chain); });
    for_each([&](Chain& chain) { load_peer(chain); });
    for_each([&](Chain& chain) { load_candidate(chain); });
    for_each([&](Chain& chain) { load_window(chain); });
    for (std::size_t i = 0; i < lead; ++i) load_rest(chains_[i]);
}

inline void Lookahead::load_slot(Chain& chain) const {
    chain.hash = SpreadHash{}(FlowKey::of(*chain.packet));
    table_.index().prefetch(chain.hash);
}

inline void Lookahead::load_flow(Chain& chain) const {
    chain.flow = table_.index().guess(chain.hash);
    if (chain.flow != nullptr) return load_links(*chain.flow);
    const wire::Packet& packet = *chain.packet;
    chain.hash = SpreadHash{}(packet.info.is_response() ? FlowKey{packet.destination, packet.source}
                                                        : FlowKey{packet.source, packet.destination});
    pairer_.listings().prefetch(chain.hash);
}

inline void Lookahead::load_peer(Chain& chain) const {
    if (chain.flow == nullptr) {
        chain.listing = pairer_.listings().guess(chain.hash);
        if (chain.listing != nullptr) prefetch_object(*chain.listing);
    } else if (chain.packet->info.is_response()) {
        chain.requester = chain.flow->peer;
        if (chain.requester != nullptr) load_links(*chain.requester);
    } else {
        load_for_request(*chain.flow);
    }
}

inline void Lookahead::load_candidate(Chain& chain) {
    if (chain.listing == nullptr) return;
    const wire::Packet& packet = *chain.packet;
    if (!packet.info.is_response()) {
        chain.listing->by_port.prefetch_for(packet.source_port);
        return chain.listing->by_psn.prefetch_for(Pairer::block_of(packet.psn));
    }
    chain.listing->by_port.walk_from(packet.source_port, [&](const Ranking::Entry& entry) {
        chain.requester = entry.flow;
        prefetch_object(*entry.flow);
        return false;
    });
}

inline void Lookahead::load_window(const Chain& chain) const {
    if (chain.requester == nullptr) return;
    chain.requester->space().window().prefetch_pending();
    if (!chain.requester->is_settled()) table_.prefetch_identity(*chain.requester);
}

/// The flows may have been freed by now, so it reads none.
void Lookahead::load_rest(const Chain& chain) {
    if (chain.flow != nullptr) Flow::prefetch_head(chain.flow);
    if (chain.requester != nullptr) prefetch(chain.requester, sizeof(Flow));
}

}  // namespace rdmascope::analysis
