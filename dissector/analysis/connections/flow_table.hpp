// Owns the flows and their hosts, and numbers the connections.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "dissector/analysis/connections/flow.hpp"
#include "dissector/analysis/memory/hash_index.hpp"

namespace rdmascope::analysis {

struct KeyHash {
    std::size_t operator()(const FlowKey& key) const {
        return wire::AddressHash{}(std::pair(key.source, key.destination)) +
               (std::uint64_t{key.tenant} << 24 | key.qpn) * 0xa0761d6478bd642f;
    }
};

/// For a HashIndex, which goes by the high bits.
struct SpreadHash {
    std::uint64_t operator()(const FlowKey& key) const {
        const std::uint64_t hash = KeyHash{}(key);
        return (hash ^ hash >> 32) * 0x9e3779b97f4a7c15;
    }
};

class FlowTable {
public:
    using Hosts = boost::unordered_flat_map<wire::Address, std::unique_ptr<Host>, wire::AddressHash>;
    using Index = HashIndex<Flow, SpreadHash>;

    FlowTable() = default;
    FlowTable(const FlowTable&) = delete;
    FlowTable& operator=(const FlowTable&) = delete;
    ~FlowTable();

    /// The flow that has this key now.
    Flow* find(const FlowKey& key) const { return index_.find(key); }
    const Index& index() const { return index_; }
    /// Starts to load what link() needs beside the flow.
    void prefetch_identity(const Flow& flow) const { prefetch_line(&identities_[flow.id]); }
    /// Whether the flows are too many to stay in the cache by themselves.
    bool is_crowded() const { return flows_.size() >= 2048; }
    Flow& create(const FlowKey& key, const Step& step);
    /// Gives the flow its `receiver` and its `pace`.
    void begin_pacing(Flow& flow, Nanoseconds now, PausedTime paused);
    /// Null once the flow has been freed.
    Flow* find(FlowId id) const {
        return identities_[id].slot == none ? nullptr : flows_[identities_[id].slot].flow;
    }
    /// Frees its key at once. The flow itself lasts until free_closed(), as rules may still hold it.
    void remove(Flow& flow);
    void free_closed() {
        if (!closed_.empty()) destroy_closed();
    }
    /// From now on create() may give out the IDs of the flows that have been freed.
    void reuse_ids();
    /// When no frame will follow. The caller must then destroy() each flow.
    void abandon_flows();
    /// Only after abandon_flows(). The memory goes back to the system, so that the summary can use it.
    void destroy(Flow& flow);

    /// For a flow that has had no packet. No other flow has the new key.
    void change_tenant(Flow& flow, std::uint32_t tenant);

    /// A number for a connection that has no flows.
    std::uint32_t take_stream() { return streams_++; }
    /// Gives the flow a number of its own if it has none.
    void open_stream(Flow& flow);
    void link(Flow& one, Flow& other, Pairing pairing);
    void unlink(Flow& flow);
    std::optional<std::uint32_t> stream_of(FlowId id) const;
    std::optional<std::uint32_t> source_qp_of(FlowId id) const;

    std::size_t size() const { return flows_.size(); }
    struct Connection {
        /// Empty if nothing has given it a number.
        std::optional<std::uint32_t> stream;
        /// One of its flows.
        Flow* flow;
    };
    /// In no order. It reads no flow.
    std::vector<Connection> connections() const;
    /// Starts to load their flows, and what remove() needs beside them.
    void prefetch_for_removal(std::span<const Connection> connections) const;
    const Hosts& hosts() const { return hosts_; }
    /// Changes whenever a pointer from find() may have gone stale.
    std::uint64_t generation() const { return generation_; }

private:
    static constexpr std::uint32_t none = ~std::uint32_t{0};
    /// Outlives its flow: Wireshark comes back to old frames.
    struct Identity {
        std::uint32_t stream = none;
        /// With a peer, `stream` is the lower of their two.
        std::uint32_t own_stream = none;
        std::uint32_t source_qp = none;
        std::uint32_t slot = none;
    };
    struct Slot {
        Flow* flow;
        FlowId id;
    };

    Host& hold_host(const wire::Address& address);
    void prune_hosts();
    void destroy_closed();

    /// One for both, so that a flow and its window mostly share a page.
    Arena arena_;
    WindowBudget budget_{arena_};
    Pool<Flow> pool_{arena_};
    Pool<Pace> paces_{arena_};
    Index index_;
    LargeVector<Slot> flows_;
    std::vector<Flow*> closed_;
    LargeVector<Identity> identities_{1};
    std::vector<FlowId> free_ids_;
    Hosts hosts_;
    std::uint32_t streams_ = 0;
    std::uint64_t generation_ = 0;
};

/// Calls visit(connection) for each, with both its flows in the cache.
void visit_connections(const std::vector<FlowTable::Connection>& connections, const auto& visit) {
    const auto load_peer = [](const FlowTable::Connection& one) {
        if (one.flow->peer != nullptr) prefetch_object(*one.flow->peer);
        if (one.flow->pace != nullptr) prefetch_object(*one.flow->pace);
    };
    visit_ahead(
        connections, [](const FlowTable::Connection& one) { prefetch_object(*one.flow); }, load_peer, visit);
}

}  // namespace rdmascope::analysis
