// Findings about the hosts: receiver_not_ready, sender_stall, remote_error, protocol_violation and
// connect_failure.
#include "dissector/analysis/findings/rules.hpp"

namespace rdmascope::analysis {
namespace {

using Part = Blame::Part;

void examine_not_ready(const Direction& direction, Case& found) {
    const Tally& naks = direction.receiver.troubles[Flag::nak_rnr];
    if (naks.count == 0) return;
    Tally evidence = direction.troubles()[Trouble::not_ready];
    const TroubleDetails& details = direction.troubles().details();
    const std::optional<event::Unanswered>& last = details.unanswered;
    const facts::NotReady not_ready{
        naks.count, evidence.count > 0 ? std::optional(details.rnr_timer) : std::nullopt,
        last && last->reason != CloseReason::omission && last->rounds >= last->timeouts + 2};
    evidence.count = naks.count;
    evidence.cite(naks);
    found.add(direction.conclude(FindingKind::receiver_not_ready, Severity::warning, Confidence::proven,
                                 evidence, Part::application, Place::receivers_side, not_ready));
}

void examine_stall(const Direction& direction, Case& found) {
    const Tally& stalls = direction.troubles()[Trouble::stall];
    if (stalls.count == 0) return;
    found.add(direction.conclude(
        FindingKind::sender_stall, Severity::warning, Confidence::likely, stalls, Part::application,
        Place::senders_side, facts::Stall{stalls.count, stalls.time_lost, direction.sender.was_answered()}));
}

void examine_fatal_nak(const Direction& direction, Case& found) {
    Tally naks = direction.receiver.troubles[Flag::nak_fatal];
    if (naks.count == 0) return;
    const std::optional<event::FatalNak>& nak = direction.troubles().details().fatal_nak;
    if (nak && nak->request) naks.cite(nak->request->latest_frame);
    found.add(direction.conclude(FindingKind::remote_error, Severity::error, Confidence::proven, naks,
                                 Part::application, Place::receivers_side, facts::RemoteError{nak}));
}

void examine_violations(const Direction& direction, Case& found) {
    Tally all;
    facts::Violations violations;
    for (const Flag flag :
         {Flag::psn_reuse, Flag::bad_opcode_sequence, Flag::bad_length, Flag::unexpected_ack}) {
        const Tally& tally = direction.troubles()[flag];
        if (tally.count > 0) violations.packets.emplace_back(flag, tally.count);
        all.merge(tally);
    }
    if (all.count == 0) return;
    // A stray ACK may answer requests that the capture lacks.
    const bool only_strays = direction.troubles()[Flag::unexpected_ack].count == all.count;
    // One odd response may have been held against another connection's request.
    const bool rests_on_pairing =
        all.count == 1 && direction.sender.responses > 0 && direction.connection.pairing != Pairing::cm;
    found.add(direction.conclude(FindingKind::protocol_violation, Severity::warning,
                                 only_strays        ? Confidence::possible
                                 : rests_on_pairing ? Confidence::likely
                                                    : Confidence::proven,
                                 all, Part::adapter, Place::senders_side, violations));
}

}  // namespace

void examine_endpoints(const Direction& direction, Case& found) {
    examine_not_ready(direction, found);
    examine_stall(direction, found);
    examine_fatal_nak(direction, found);
    examine_violations(direction, found);
}

bool is_redirect(std::optional<std::uint16_t> reject_reason) {
    constexpr std::uint16_t port_and_cm_redirect = 24, port_redirect = 25;
    return reject_reason && (*reject_reason == port_and_cm_redirect || *reject_reason == port_redirect);
}

Conclusion examine_handshake(const HandshakeSummary& handshake) {
    Conclusion conclusion{.kind = FindingKind::connect_failure,
                          .evidence = handshake.requests,
                          .observations = {{.sender = {handshake.active},
                                            .receiver = {handshake.passive},
                                            .facts = facts::ConnectFailure{handshake}}},
                          .path = std::minmax(handshake.active, handshake.passive)};
    if (handshake.stream) conclusion.streams = {*handshake.stream};
    if (handshake.rejects.count != 0) {
        conclusion.severity = is_redirect(handshake.reject_reason) ? Severity::info : Severity::error;
        conclusion.confidence = Confidence::proven;
        conclusion.blames = {Part::application,
                             {handshake.rejected_by_active ? handshake.active : handshake.passive}};
        conclusion.evidence.cite(handshake.rejects);
    } else {
        conclusion.severity = handshake.answered ? Severity::warning : Severity::error;
        conclusion.confidence = handshake.answered ? Confidence::proven : Confidence::likely;
        conclusion.blames = {Part::path, {handshake.passive}};
    }
    return conclusion;
}

}  // namespace rdmascope::analysis
