#include "dissector/analysis/connections/handshakes.hpp"

#include <algorithm>
#include <vector>

namespace rdmascope::analysis {

using wire::CmType;

Handshake& Handshakes::open(const Key& key) {
    if (handshakes_.size() >= most_handshakes) {
        // Those that came up at the first try have nothing more to tell, so they go first.
        const auto rank = [](const Handshake& one) {
            return std::pair(one.stage != Handshake::Stage::established || one.summary.is_troubled(),
                             one.last_frame);
        };
        std::vector<std::pair<bool, FrameNumber>> ranks;
        ranks.reserve(handshakes_.size());
        for (const auto& entry : handshakes_) ranks.push_back(rank(entry.second));
        const auto middle = ranks.begin() + static_cast<std::ptrdiff_t>(ranks.size() / 2);
        std::ranges::nth_element(ranks, middle);
        std::erase_if(handshakes_, [&](const auto& entry) { return rank(entry.second) <= *middle; });
    }
    return handshakes_.try_emplace(key, Handshake{{std::get<0>(key), std::get<1>(key)}}).first->second;
}

Handshake* Handshakes::find(const wire::CmMessage& message, const wire::Packet& packet, event::CmStep& step) {
    const Key from_active{packet.source, packet.destination, message.local_id};
    const Key from_passive{packet.destination, packet.source, message.remote_id};
    auto found = handshakes_.find(message.type == CmType::rep ? from_passive : from_active);
    const bool opens = message.type == CmType::req || message.type == CmType::rep;
    const bool by_active = message.type != CmType::rep && found != handshakes_.end();
    if (found == handshakes_.end() && !opens) found = handshakes_.find(from_passive);
    if (found == handshakes_.end() && !opens) return nullptr;

    if (message.type == CmType::req && found != handshakes_.end()) {
        const Handshake& earlier = found->second;
        const bool same = earlier.request && earlier.request->qpn == message.qpn &&
                          earlier.request->starting_psn == message.starting_psn;
        if (!same || earlier.stage == Handshake::Stage::established) {
            auto node = handshakes_.extract(found);
            std::get<2>(node.key()) = spare_id_--;
            handshakes_.insert(std::move(node));
            found = handshakes_.end();
        }
    }
    step = {.type = message.type,
            .from_active_side = by_active || message.type == CmType::req,
            .repeated = message.type == CmType::req && found != handshakes_.end(),
            .reject_reason = message.reject_reason};
    return found != handshakes_.end() ? &found->second
                                      : &open(message.type == CmType::rep ? from_passive : from_active);
}

}  // namespace rdmascope::analysis
