// Which CM messages belong to the connections that --qp names.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "dissector/wire/cm.hpp"

namespace rdmascope::extcap {

/// Only the REQ and the REP name a QP, each its sender's. The other messages follow them by their
/// communication IDs.
class HandshakeSelector {
public:
    struct Handshake {
        std::optional<std::uint32_t> requester_qp;
        /// Empty while a REQ waits for the answer that names the other QP.
        std::optional<bool> wanted;
    };

    /// The message's handshake, which later messages may decide. `names_wanted_qp` is about this message.
    std::shared_ptr<const Handshake> take(const wire::Packet& packet, const wire::CmMessage& message,
                                          bool names_wanted_qp);

private:
    /// An address and its communication ID.
    using End = std::pair<wire::Address, std::uint32_t>;

    std::shared_ptr<Handshake> find(const End& end) const;
    void remember(const End& end, std::shared_ptr<Handshake> handshake);

    std::map<End, std::shared_ptr<Handshake>> handshakes_;
};

}  // namespace rdmascope::extcap
