#include "extcap/select/handshake_selector.hpp"

#include <utility>

namespace rdmascope::extcap {
namespace {

/// Bounds the memory under a flood of requests, at about 10 MB.
constexpr std::size_t most_ends = 65'536;

}  // namespace

std::shared_ptr<const HandshakeSelector::Handshake> HandshakeSelector::take(const wire::Packet& packet,
                                                                            const wire::CmMessage& message,
                                                                            bool names_wanted_qp) {
    using wire::CmType;
    const End sender{packet.source, message.local_id};
    const End receiver{packet.destination, message.remote_id};
    std::shared_ptr<Handshake> handshake;
    if (message.type == CmType::req) {
        handshake = find(sender);
        // With another QP it is no repeat: the ID is being used again.
        if (!handshake || handshake->requester_qp != message.qpn)
            handshake = std::make_shared<Handshake>(Handshake{message.qpn});
    } else {
        // A REJ that gives up on an unanswered REQ does not know the receiver's ID.
        handshake = find(message.remote_id != 0 || message.type != CmType::rej ? receiver : sender);
        if (!handshake) handshake = std::make_shared<Handshake>(Handshake{.wanted = false});
        if (message.type != CmType::mra) handshake->wanted = handshake->wanted.value_or(false);
    }
    if (names_wanted_qp) handshake->wanted = true;
    if (message.type == CmType::req || message.type == CmType::rep) remember(sender, handshake);
    if (message.type == CmType::rep) remember(receiver, handshake);
    return handshake;
}

std::shared_ptr<HandshakeSelector::Handshake> HandshakeSelector::find(const End& end) const {
    const auto found = handshakes_.find(end);
    return found != handshakes_.end() ? found->second : nullptr;
}

void HandshakeSelector::remember(const End& end, std::shared_ptr<Handshake> handshake) {
    if (handshakes_.size() >= most_ends) {
        std::erase_if(handshakes_, [](const auto& entry) { return !entry.second->wanted.value_or(false); });
        if (handshakes_.size() >= most_ends / 2) handshakes_.clear();
    }
    handshakes_[end] = std::move(handshake);
}

}  // namespace rdmascope::extcap
