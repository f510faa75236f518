// The one definition of every flag: its name, its level and its words.
#include "dissector/analysis/flags.hpp"

#include <algorithm>

namespace rdmascope::analysis {
namespace {

using enum FlagSeverity;

constexpr std::array<FlagDefinition, flag_count> definitions{{
    {Flag::psn_gap, "psn_gap", warning, "PSN gap",
     "The PSNs before this one have not been seen. They may be lost, late, or missing from the capture "
     "only."},
    {Flag::retransmission, "retransmission", note, "Retransmission",
     "The requester went back and sent this PSN again. Its first transmission need not be in the capture."},
    {Flag::replayed_response, "replayed_response", note, "Replayed response",
     "This READ or atomic response answers a request that was sent again."},
    {Flag::timeout, "timeout", warning, "Timeout",
     "A round of retransmission starts here with no NAK and no gap in the responses to explain it, so the "
     "requester's ACK timer ran out."},
    {Flag::out_of_order, "out_of_order", warning, "Out of order",
     "This packet fills a gap and was not sent again: later packets overtook it."},
    {Flag::duplicate, "duplicate", note, "Duplicate",
     "A copy of the previous packet of this flow, made by the network or the mirror port and not by the "
     "sender. "
     "The analysis passes over it."},
    {Flag::nak_seq, "nak_seq", warning, "Sequence NAK",
     "The responder received a later PSN than it expected, and asks for the expected one."},
    {Flag::nak_rnr, "nak_rnr", warning, "RNR NAK",
     "The responder had no receive buffer posted, and asks the requester to wait and try again."},
    {Flag::nak_fatal, "nak_fatal", error, "Fatal NAK",
     "The responder refused the request for good. Both QPs go to the error state."},
    {Flag::lost_before_capture, "lost_before_capture", warning, "Lost before the capture point",
     "The PSN that this NAK asks for was missing here in the sender's latest pass, so it was lost between "
     "the "
     "sender and the capture point."},
    {Flag::lost_after_capture, "lost_after_capture", warning, "Lost after the capture point",
     "The PSN that this NAK asks for was seen here in the sender's latest pass, so it was lost between the "
     "capture point and the receiver, or the receiver discarded it."},
    {Flag::missed_by_capture, "missed_by_capture", note, "Missed by the capture",
     "This response acknowledges requests that are not in the capture. They arrived, so the capture lost "
     "them "
     "and the network did not."},
    {Flag::psn_reuse, "psn_reuse", error, "PSN reused",
     "This PSN was already used for a different operation."},
    {Flag::unexpected_ack, "unexpected_ack", warning, "Unexpected ACK",
     "This response names a PSN far from anything that the requester sent."},
    {Flag::bad_opcode_sequence, "bad_opcode_sequence", error, "Bad opcode sequence",
     "First, Middle, Last or Only comes out of turn, and no gap excuses it."},
    {Flag::bad_length, "bad_length", error, "Bad length",
     "The payload length contradicts the path MTU or the length that the RETH announced."},
    {Flag::bad_icrc, "bad_icrc", error, "Bad ICRC",
     "The ICRC is wrong, so the receiver drops the packet. While no packet of a sender has had a right ICRC, "
     "only its first is flagged: offload or slicing is then the likelier cause."},
    {Flag::restart, "restart", chat, "QP reused", "These QP numbers now belong to a new connection."},
    {Flag::cnp, "cnp", note, "Congestion notification",
     "The receiver saw ECN marks and tells this QP to slow down."},
    {Flag::ecn_ce, "ecn_ce", note, "ECN congestion mark",
     "A switch marked this packet because its queue was long."},
    {Flag::pause, "pause", note, "Pause frame",
     "A PFC or pause frame, which stops or releases the link's other end."},
}};

constexpr bool in_flag_order() {
    for (std::size_t i = 0; i < definitions.size(); ++i) {
        if (definitions[i].flag != static_cast<Flag>(i)) return false;
    }
    return true;
}
static_assert(in_flag_order());

}  // namespace

constinit const std::array<FlagDefinition, flag_count> flag_definitions = definitions;

std::optional<Flag> find_flag(std::string_view name) {
    const auto* found = std::ranges::find(definitions, name, &FlagDefinition::name);
    return found == definitions.end() ? std::nullopt : std::optional(found->flag);
}

}  // namespace rdmascope::analysis
