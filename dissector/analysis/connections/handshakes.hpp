// The CM exchanges seen so far.
#pragma once

#include <map>
#include <tuple>

#include "dissector/analysis/connections/flow_table.hpp"
#include "dissector/analysis/sequence/step.hpp"
#include "dissector/analysis/summaries/summary.hpp"

namespace rdmascope::analysis {

struct Handshake {
    enum class Stage : std::uint8_t {
        requested,
        replied,
        /// An RTU or a later message shows that the connection came up.
        established,
    };

    HandshakeSummary summary;
    Stage stage = Stage::requested;
    std::optional<wire::CmMessage> request;
    /// The flow towards the QP that was named first; 0 if the snap length cut the names off.
    FlowId flow = 0;
    FrameNumber last_frame = 0;
    bool restart_flagged = false;
    /// Of its first message.
    std::uint8_t hop_limit = 0;
};

class Handshakes {
public:
    /// The two addresses, the active side's communication ID, and the tenant of the first message.
    using Key = std::tuple<wire::Address, wire::Address, std::uint32_t, std::uint32_t>;

    /// The exchange that the message belongs to, or null. Only a REQ, a REP or a REJ opens one.
    Handshake* find(const wire::CmMessage& message, const wire::Packet& packet, event::CmStep& step);
    /// Those that failed or had to be repeated. Attempts that an application began anew count as one.
    std::vector<HandshakeSummary> troubled(const FlowTable& table) const;
    /// Of those whose flow is gone, it keeps the `count` latest, and takes the flow's ID from them. Returns
    /// how many of the others had trouble.
    std::uint64_t forget_closed(const FlowTable& table, std::size_t count);

private:
    static constexpr std::size_t most_handshakes = 250'000;

    using Iterator = std::map<Key, Handshake>::iterator;

    Handshake& open(const Key& key, const wire::Packet& packet);
    Iterator find_exchange(const Key& key, const wire::Packet& packet);

    std::map<Key, Handshake> handshakes_;
    /// Earlier exchanges under the same key move to IDs of their own, counted down from here.
    std::uint32_t spare_id_ = ~std::uint32_t{0};
};

}  // namespace rdmascope::analysis
