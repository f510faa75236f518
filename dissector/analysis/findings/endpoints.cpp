// Findings about the hosts: receiver_not_ready, sender_stall, remote_error, protocol_violation and
// connect_failure.
#include "dissector/analysis/findings/rules.hpp"

namespace rdmascope::analysis {
namespace {

using Part = Blame::Part;

facts::NotReady::Ending find_ending(const Direction& direction) {
    using enum facts::NotReady::Ending;
    // An adapter may wait longer than it is asked to, and software may be descheduled.
    constexpr Nanoseconds slowest_retry = second;
    constexpr int times_rnr_timer = 4;
    const TroubleDetails& details = direction.troubles().details();
    if (!details.still_refused) return accepted;
    const auto& [naks, silence] = *details.still_refused;
    const std::uint8_t limit = direction.sender.limits.rnr_retry_count.value_or(wire::endless_rnr_retries);
    if (silence && limit != wire::endless_rnr_retries && naks > limit) return cm_limit_reached;
    if (silence > std::max(slowest_retry, times_rnr_timer * wire::rnr_delay(details.rnr_timer & 31)))
        return sender_gave_up;
    return naks > 1 ? still_refused : accepted;
}

void examine_not_ready(const Direction& direction, Case& found) {
    const Tally& naks = direction.receiver.troubles[Flag::nak_rnr];
    if (naks.count == 0) return;
    Tally evidence = direction.troubles()[Trouble::not_ready];
    const TroubleDetails& details = direction.troubles().details();
    const facts::NotReady not_ready{
        .naks = naks.count,
        .timer = evidence.count > 0 ? std::optional(details.rnr_timer) : std::nullopt,
        .time_lost = evidence.time_lost,
        .ending = find_ending(direction),
        .last_naks = details.still_refused ? details.still_refused->naks : 0,
        .rnr_retry_count = direction.sender.limits.rnr_retry_count};
    evidence.count = naks.count;
    evidence.cite(naks);
    const bool is_fatal = not_ready.ending > facts::NotReady::Ending::still_refused;
    found.add(direction.conclude(FindingKind::receiver_not_ready,
                                 is_fatal ? Severity::error : Severity::warning, Confidence::proven, evidence,
                                 Part::application, Place::receivers_side, not_ready));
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
    const std::optional<std::uint8_t> limit = direction.sender.limits.fetches;
    const std::uint32_t depth = nak && nak->code == wire::invalid_request_nak ? nak->fetches_outstanding : 0;
    const bool exceeds_limit = limit && depth > *limit;
    const facts::RemoteError error{nak, depth > 1 || exceeds_limit, limit};
    found.add(direction.conclude(FindingKind::remote_error, Severity::error, Confidence::proven, naks,
                                 error.may_be_depth ? Part::configuration : Part::application,
                                 exceeds_limit ? Place::senders_side : Place::receivers_side, error));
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
    return reject_reason && (*reject_reason == wire::reject_reason::port_and_cm_redirect ||
                             *reject_reason == wire::reject_reason::port_redirect);
}

Conclusion examine_handshake(const HandshakeSummary& handshake) {
    Conclusion conclusion{.kind = FindingKind::connect_failure,
                          .evidence = handshake.requests,
                          .observations = {{.sender = {handshake.active},
                                            .receiver = {handshake.passive},
                                            .facts = facts::ConnectFailure{handshake}}},
                          .path = std::minmax(handshake.active, handshake.passive)};
    if (handshake.stream) conclusion.streams = {*handshake.stream};
    conclusion.evidence.cite(handshake.rejects);
    if (handshake.rejects.count != 0 && handshake.reject_reason != wire::reject_reason::timeout) {
        conclusion.severity = is_redirect(handshake.reject_reason) ? Severity::info : Severity::error;
        conclusion.confidence = Confidence::proven;
        conclusion.blames = {Part::application,
                             {handshake.rejected_by_active ? handshake.active : handshake.passive}};
    } else {
        const bool came_up = handshake.answered && handshake.rejects.count == 0;
        const bool passive_gave_up = handshake.rejects.count != 0 && !handshake.rejected_by_active;
        conclusion.severity = came_up ? Severity::warning : Severity::error;
        conclusion.confidence =
            came_up || handshake.rejects.count != 0 ? Confidence::proven : Confidence::likely;
        conclusion.blames = {handshake.is_pending ? Part::application : Part::path,
                             {passive_gave_up ? handshake.active : handshake.passive}};
    }
    return conclusion;
}

}  // namespace rdmascope::analysis
