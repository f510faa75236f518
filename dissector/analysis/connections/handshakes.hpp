// The CM exchanges seen so far, and how each ended.
#pragma once

#include <map>
#include <optional>
#include <tuple>

#include "dissector/analysis/connections/flow.hpp"
#include "dissector/wire/cm.hpp"

namespace rdmascope::analysis {

struct Handshake {
    /// The side that sent the REQ, and the other.
    wire::Address active;
    wire::Address passive;
    std::optional<wire::CmMessage> request;
    /// The flow towards the QP that was named first; 0 if the snap length cut the names off.
    FlowId flow = 0;
    FrameNumber last_frame = 0;
    Nanoseconds first_request = 0;
    /// The REQs, and the time from the first to the last.
    Tally requests;
    bool replied = false;
    /// An RTU or a later message shows that it came up.
    bool completed = false;
    bool restart_flagged = false;
    FrameNumber reject_frame = 0;
    std::optional<std::uint16_t> reject_reason;
    bool rejected_by_active = false;
};

class Handshakes {
public:
    /// The two addresses and the active side's communication ID.
    using Key = std::tuple<wire::Address, wire::Address, std::uint32_t>;

    /// The exchange that the message belongs to, brought up to date. Only a REQ or a REP opens one.
    Handshake* note(const wire::CmMessage& message, const Step& step);
    const std::map<Key, Handshake>& all() const { return handshakes_; }

private:
    static constexpr std::size_t most_handshakes = 250'000;

    Handshake& open(const Key& key);

    std::map<Key, Handshake> handshakes_;
    /// Earlier exchanges under the same key move to IDs of their own, counted down from here.
    std::uint32_t spare_id_ = ~std::uint32_t{0};
};

}  // namespace rdmascope::analysis
