// Owns the flows and their hosts, and numbers the connections.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <memory>
#include <optional>
#include <vector>

#include "dissector/analysis/connections/flow.hpp"

namespace rdmascope::analysis {

struct KeyHash {
    // Boost mixes the result once more, so the products only have to keep the parts apart.
    std::size_t operator()(const wire::Address& address) const {
        return (address.high * 0x9e3779b97f4a7c15 + address.low) * 0xd6e8feb86659fd93;
    }
    std::size_t operator()(const FlowKey& key) const {
        return std::rotl((*this)(key.source), 27) + (*this)(key.destination) + key.qpn * 0xa0761d6478bd642f;
    }
};

class FlowTable {
public:
    using Hosts = boost::unordered_flat_map<wire::Address, std::shared_ptr<Host>, KeyHash>;

    /// The flow that has this key now.
    Flow* find(const FlowKey& key) const {
        const auto found = current_.find(key);
        return found == current_.end() ? nullptr : found->second;
    }
    /// Whether the flows are too many to stay in the cache by themselves.
    bool is_crowded() const { return flows_.size() >= 2048; }
    Flow& create(const FlowKey& key, const Step& step);
    /// Null once the flow has been freed.
    Flow* find(FlowId id) const {
        return identities_[id].slot == none ? nullptr : flows_[identities_[id].slot].get();
    }
    /// Frees its key at once. The flow itself lasts until free_closed(), as rules may still hold it.
    void remove(Flow& flow);
    void free_closed() { closed_.clear(); }

    /// Gives the flow a number of its own if it has none.
    void open_stream(Flow& flow);
    void link(Flow& one, Flow& other, Pairing pairing);
    void unlink(Flow& flow);
    std::optional<std::uint32_t> stream_of(FlowId id) const;
    std::optional<std::uint32_t> source_qp_of(FlowId id) const;

    std::size_t size() const { return flows_.size(); }
    /// In no order.
    const std::vector<std::unique_ptr<Flow>>& flows() const { return flows_; }
    const Hosts& hosts() const { return hosts_; }
    /// Changes whenever a pointer from find() may have gone stale.
    std::uint64_t generation() const { return generation_; }

private:
    static constexpr std::uint32_t none = ~std::uint32_t{0};
    /// Outlives its flow: Wireshark comes back to old frames.
    struct Identity {
        std::uint32_t stream = none;
        std::uint32_t source_qp = none;
        std::uint32_t slot = none;
    };

    void prune_hosts();

    WindowBudget budget_;
    boost::unordered_flat_map<FlowKey, Flow*, KeyHash> current_;
    std::vector<std::unique_ptr<Flow>> flows_;
    std::vector<std::unique_ptr<Flow>> closed_;
    std::vector<Identity> identities_{1};
    Hosts hosts_;
    std::uint32_t streams_ = 0;
    std::uint64_t generation_ = 0;
};

}  // namespace rdmascope::analysis
