// How a packet suits a flow's PSN space: whether it belongs there, to another flow, or to a new connection.
#pragma once

#include "dissector/analysis/connections/flow.hpp"

namespace rdmascope::analysis {

enum class Fit : std::uint8_t {
    none,
    /// A little past the latest request, or before the first: possible if the capture lacks packets.
    near,
    /// Names a PSN that was answered before.
    repeated,
    outstanding,
};

Fit fit(const Flow& requester, const Step& response);
/// The common case, which needs no second look at the pairing.
bool expects(const Flow& requester, const wire::Packet& response);
/// Whether a READ response's place or length rules out the request under its PSN.
bool is_contradicted_by(const Flow& requester, const wire::Packet& response);
/// The request that the response names, if it is remembered.
const Sent* find_request(const Flow& requester, std::uint32_t psn);
/// Whether the response may answer a request from before the capture began.
bool predates_capture(const Flow& requester, const wire::Packet& response);
/// Whether the requester has since sent a request that an earlier response of the responder named.
bool was_answered_early(const Flow& requester, const Flow& responder);
bool msn_falls(const Flow& requester, const wire::Packet& response);

/// Whether this request cannot belong to the flow's connection so far.
bool begins_new_connection(const Flow& flow, const Step& request);
/// Whether the MSN of this response shows that the QPs were reset.
bool shows_restart(const Flow& requester, const wire::Packet& response);
/// Whether the MSN counts just the messages in the capture, which then has the connection from its start.
bool is_seen_from_start(const Flow& requester);

}  // namespace rdmascope::analysis
