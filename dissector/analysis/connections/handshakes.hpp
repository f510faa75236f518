// The CM exchanges seen so far.
#pragma once

#include <map>
#include <tuple>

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
};

class Handshakes {
public:
    /// The two addresses and the active side's communication ID.
    using Key = std::tuple<wire::Address, wire::Address, std::uint32_t>;

    /// The exchange that the message belongs to, or null. Only a REQ or a REP opens one.
    Handshake* find(const wire::CmMessage& message, const wire::Packet& packet, event::CmStep& step);
    const std::map<Key, Handshake>& all() const { return handshakes_; }

private:
    static constexpr std::size_t most_handshakes = 250'000;

    Handshake& open(const Key& key);

    std::map<Key, Handshake> handshakes_;
    /// Earlier exchanges under the same key move to IDs of their own, counted down from here.
    std::uint32_t spare_id_ = ~std::uint32_t{0};
};

}  // namespace rdmascope::analysis
