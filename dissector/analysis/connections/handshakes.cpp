#include "dissector/analysis/connections/handshakes.hpp"

#include <algorithm>
#include <vector>

namespace rdmascope::analysis {

using wire::CmType;

Handshake& Handshakes::open(const Key& key) {
    if (handshakes_.size() >= most_handshakes) {
        // Those that came up at the first try have nothing more to tell, so they go first.
        const auto rank = [](const Handshake& one) {
            return std::pair(!one.completed || one.requests.count > 1, one.last_frame);
        };
        std::vector<std::pair<bool, FrameNumber>> ranks;
        ranks.reserve(handshakes_.size());
        for (const auto& entry : handshakes_) ranks.push_back(rank(entry.second));
        const auto middle = ranks.begin() + static_cast<std::ptrdiff_t>(ranks.size() / 2);
        std::ranges::nth_element(ranks, middle);
        std::erase_if(handshakes_, [&](const auto& entry) { return rank(entry.second) <= *middle; });
    }
    return handshakes_.try_emplace(key, Handshake{std::get<0>(key), std::get<1>(key)}).first->second;
}

Handshake* Handshakes::note(const wire::CmMessage& message, const Step& step) {
    const Key from_active{step.packet.source, step.packet.destination, message.local_id};
    const Key from_passive{step.packet.destination, step.packet.source, message.remote_id};
    auto found = handshakes_.find(message.type == CmType::rep ? from_passive : from_active);
    const bool opens = message.type == CmType::req || message.type == CmType::rep;
    const bool by_active = message.type != CmType::rep && found != handshakes_.end();
    if (found == handshakes_.end() && !opens) found = handshakes_.find(from_passive);
    if (found == handshakes_.end() && !opens) return nullptr;

    if (message.type == CmType::req && found != handshakes_.end()) {
        const Handshake& earlier = found->second;
        const bool same = earlier.request && earlier.request->qpn == message.qpn &&
                          earlier.request->starting_psn == message.starting_psn;
        if (!same || earlier.completed) {
            auto node = handshakes_.extract(found);
            std::get<2>(node.key()) = spare_id_--;
            handshakes_.insert(std::move(node));
            found = handshakes_.end();
        }
    }
    Handshake& handshake = found != handshakes_.end()
                               ? found->second
                               : open(message.type == CmType::rep ? from_passive : from_active);
    handshake.last_frame = step.frame;
    if (message.type == CmType::req) {
        // No CM repeats a request this soon, but a mirror port copies it.
        const Nanoseconds latest = handshake.first_request + handshake.requests.time_lost;
        if (handshake.request && elapsed(latest, step.now) < mirror_lag) return &handshake;
        if (!handshake.request) handshake.first_request = step.now;
        handshake.request = message;
        ++handshake.requests.count;
        handshake.requests.cite(step.frame);
        handshake.requests.time_lost = elapsed(handshake.first_request, step.now);
    } else if (message.type == CmType::rej && handshake.reject_frame == 0) {
        handshake.reject_frame = step.frame;
        handshake.reject_reason = message.reject_reason;
        handshake.rejected_by_active = by_active;
    } else if (message.type >= CmType::rtu) {
        handshake.completed = true;
    }
    return &handshake;
}

}  // namespace rdmascope::analysis
