// Tells tenants that share addresses from one connection that the capture shows under several tags.
#pragma once

#include "dissector/analysis/connections/flow_table.hpp"

namespace rdmascope::analysis {

/// Whether two flows were tagged for different networks. A mirror may leave out the tag.
inline bool have_other_tenants(const Flow& one, const Flow& other) {
    return one.key.tenant != other.key.tenant && one.key.tenant != 0 && other.key.tenant != 0;
}

/// Whether `packet` can be an earlier packet's sender's, although that had another tag. A mirror or the
/// capture host may take a tag off or put a tunnel on, and a router changes both the tag and the hop limit.
bool may_be_retagged(std::uint32_t tenant, std::optional<std::uint8_t> hop_limit, const wire::Packet& packet);

class Tenants {
public:
    explicit Tenants(FlowTable& table) : table_(table) {}

    /// For each new flow.
    void note(std::uint32_t tenant);
    /// For a packet whose key no flow has: its flow under another tag, or null.
    Flow* find_retagged(const wire::Packet& packet);
    /// For a response without a tag, on a flow whose peer has one: the tenant that it answers, if that is
    /// another.
    std::optional<std::uint32_t> find_other_addressee(const Flow& responder,
                                                      const wire::Packet& response) const;

private:
    FlowTable& table_;
    /// Those of the latest new flows, the newest first.
    boost::container::static_vector<std::uint32_t, 8> recent_;
    /// What find_retagged() has decided.
    boost::unordered_flat_map<FlowKey, FlowId, KeyHash> aliases_;
};

}  // namespace rdmascope::analysis
