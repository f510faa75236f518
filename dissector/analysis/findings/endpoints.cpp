// Findings about the hosts: receiver_not_ready, sender_stall, remote_error, protocol_violation,
// connect_failure.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "dissector/analysis/findings/rules.hpp"
#include "dissector/analysis/units.hpp"

namespace rdmascope::analysis {
namespace {

void examine_not_ready(const Direction& direction, Case& found) {
    const Tally& naks = direction.from_receiver(Flag::nak_rnr);
    if (naks.count == 0) return;
    Draft draft(FindingKind::receiver_not_ready, Severity::warning, Confidence::proven,
                direction.clue(Clue::not_ready));
    draft.events = naks.count;
    draft.cite(naks.frames());
    Finding& finding = draft.finding;
    finding.summary =
        fmt::format("{} had no receive buffer posted for a message from {}, and sent {}.",
                    direction.receiving_qp(), direction.sending_qp(), format_count(naks.count, "RNR NAK"));
    finding.advice = fmt::format(
        "Post receives earlier or more of them, or deepen the SRQ; out_of_buffer in hw_counters on {} "
        "counts the misses.",
        direction.receiving_host());
    if (const Recovery* recovery = direction.recovery();
        recovery != nullptr && direction.clue(Clue::not_ready).count > 0) {
        const Requester& requester = direction.requests->requester;
        finding.summary += fmt::format(
            " {} the sender wait {} (timer code {}{}).", naks.count == 1 ? "It made" : "Each made",
            format_duration(wire::rnr_delay(recovery->rnr_timer)), recovery->rnr_timer,
            recovery->rnr_timer == 0 ? ", which is the longest and not the shortest" : "");
        const Retries& retries = recovery->retries;
        if (retries.rounds >= 2 && retries.acknowledged == requester.acknowledged() &&
            !requester.nothing_outstanding()) {
            finding.summary +=
                " The last message was still refused when the capture ended; once rnr_retry is used up, the "
                "sender sees \"RNR retry counter exceeded\" (status 13).";
        }
        if (recovery->rnr_timer != 1)
            finding.advice += " A shorter min_rnr_timer on its QP (1 is 10 us) makes each miss cheaper.";
    }
    finding.suspect = fmt::format("the application on {}, which posts receives too late; not the network",
                                  direction.receiving_host());
    draft.blamed = direction.receiver.address;
    found.add(std::move(draft));
}

void examine_stall(const Direction& direction, Case& found) {
    const Tally& stalls = direction.clue(Clue::stall);
    if (stalls.count == 0) return;
    Draft draft(FindingKind::sender_stall, Severity::warning, Confidence::likely, stalls);
    draft.finding.summary = fmt::format(
        "{} stopped sending to {} {}, for {}{}, while its host's other connections went on. {}",
        direction.sending_qp(), direction.receiving_qp(), times(stalls.count),
        format_duration(stalls.time_lost), stalls.count > 1 ? " in all" : "",
        direction.answers_seen()
            ? "Nothing was outstanding, so it was not waiting for the network: the host posted no work."
            : "It resumed without repeating anything, so it was not waiting for an ACK.");
    draft.finding.suspect = fmt::format("the software on {}; not the network", direction.sending_host());
    draft.finding.advice =
        "What feeds this QP: a blocked or descheduled thread, a send completion queue that is not polled "
        "(the "
        "driver then takes its queue for full), or flow control in the protocol above.";
    draft.blamed = direction.sender.address;
    found.add(std::move(draft));
}

std::string tell_request(const Sent& request) {
    std::string text = fmt::format(" The request was the {} in frame {}", name(request.info().operation),
                                   request.latest_frame());
    if (request.has_remote()) {
        text += fmt::format(", for {} at address {:#x} with R_Key {:#x}",
                            format_count(request.remote.length, "byte"), request.remote.virtual_address,
                            request.remote.r_key);
    }
    return text + ".";
}

std::string_view advise_on_refusal(std::uint8_t code) {
    switch (code) {
        case 1:
            return "That both QPs have the same path MTU, that the receive buffer holds the whole message, "
                   "and that "
                   "qp_access_flags and max_dest_rd_atomic allow the request; resp_local_length_error in the "
                   "receiver's hw_counters.";
        case 2:
            return "That the memory region with this R_Key is still registered, in the QP's protection "
                   "domain, covers the whole "
                   "range and allows this access; resp_remote_access_errors in the receiver's hw_counters.";
        default:
            return "The receiver's completion queue and dmesg for the error behind it, often a bad receive "
                   "buffer or L_Key; "
                   "resp_cqe_error in its hw_counters.";
    }
}

void examine_refusal(const Direction& direction, Case& found) {
    const Tally& naks = direction.from_receiver(Flag::nak_fatal);
    if (naks.count == 0) return;
    const Recovery* recovery = direction.recovery();
    const Refusal refusal = recovery != nullptr ? recovery->refusal.value_or(Refusal{}) : Refusal{};
    Draft draft(FindingKind::remote_error, Severity::error, Confidence::proven, naks);
    draft.finding.summary = fmt::format(
        "{} refused a request from {}{}, which ends the connection.", direction.receiving_qp(),
        direction.sending_qp(),
        refusal.frame != 0 ? fmt::format(" with \"{}\" at PSN {}", wire::nak_name(refusal.code), refusal.psn)
                           : "");
    if (refusal.request) {
        draft.finding.summary += tell_request(*refusal.request);
        draft.cite(std::array{refusal.request->latest_frame()});
    }
    draft.finding.suspect = fmt::format("the software on {} or {}; not the network", direction.sending_host(),
                                        direction.receiving_host());
    draft.finding.advice = advise_on_refusal(refusal.code);
    draft.blamed = direction.receiver.address;
    found.add(std::move(draft));
}

void examine_violations(const Direction& direction, Case& found) {
    constexpr std::array<std::pair<Flag, std::string_view>, 4> violations{{
        {Flag::psn_reuse, "used a PSN again for a different request"},
        {Flag::bad_opcode_sequence, "sent First, Middle and Last packets out of turn"},
        {Flag::bad_length, "sent lengths that contradict the path MTU or the RETH"},
        {Flag::unexpected_ack, "answered a PSN that was never sent"},
    }};
    Tally all;
    std::vector<std::string> deeds;
    for (const auto& [flag, deed] : violations) {
        const Tally& tally = direction.from_sender(flag);
        if (tally.count > 0)
            deeds.push_back(fmt::format("{} ({})", deed, format_count(tally.count, "packet")));
        all.merge(tally);
    }
    if (deeds.empty()) return;
    const bool only_strays = direction.from_sender(Flag::unexpected_ack).count == all.count;
    Draft draft(FindingKind::protocol_violation, Severity::warning,
                only_strays ? Confidence::possible : Confidence::proven, all);
    draft.finding.summary = fmt::format("Towards {}, {} {}.", direction.receiving_qp(),
                                        direction.sending_qp(), fmt::join(deeds, ", and "));
    draft.finding.suspect = fmt::format("the RDMA implementation on {}", direction.sending_host());
    draft.finding.advice =
        "That both QPs were given the same path MTU and each other's first PSN. If so, send these frames to "
        "the maker of that host's adapter or stack.";
    draft.blamed = direction.sender.address;
    found.add(std::move(draft));
}

Draft rejection(const Handshake& handshake, const std::string& active, const std::string& passive) {
    constexpr std::uint16_t invalid_service_id = 8, port_and_cm_redirect = 24, port_redirect = 25,
                            consumer = 28;
    const std::uint16_t reason = handshake.reject_reason.value_or(0);
    const bool redirected = reason == port_and_cm_redirect || reason == port_redirect;
    Draft draft(FindingKind::connect_failure, redirected ? Severity::info : Severity::error,
                Confidence::proven, handshake.requests);
    draft.cite(std::array{handshake.reject_frame});
    draft.blamed = handshake.rejected_by_active ? handshake.active : handshake.passive;
    draft.finding.summary = fmt::format(
        "A connection from {} to {} was rejected by {}: {}.", active, passive, to_string(*draft.blamed),
        handshake.reject_reason ? wire::reject_reason_name(reason) : "the snap length cut the reason off");
    draft.finding.suspect = fmt::format("the software on {}", to_string(*draft.blamed));
    draft.finding.advice = reason == invalid_service_id
                               ? "That a server listens on that address and port (rdma resource show cm_id)."
                           : reason == consumer
                               ? "That application's log: it refused the connection itself."
                               : "dmesg on both hosts, and that they agree on MTU, GID and partition.";
    return draft;
}

}  // namespace

void examine_endpoints(const Direction& direction, Case& found) {
    examine_not_ready(direction, found);
    examine_stall(direction, found);
    examine_refusal(direction, found);
    examine_violations(direction, found);
}

std::optional<Draft> examine_handshake(const Handshake& handshake) {
    if (handshake.reject_frame == 0 && handshake.requests.count < 2) return std::nullopt;
    const std::string active = to_string(handshake.active), passive = to_string(handshake.passive);
    if (handshake.reject_frame != 0) return rejection(handshake, active, passive);

    const bool answered = handshake.replied || handshake.completed;
    Draft draft(FindingKind::connect_failure, answered ? Severity::warning : Severity::error,
                answered ? Confidence::proven : Confidence::likely, handshake.requests);
    draft.finding.summary =
        fmt::format("{} sent its connection request to {} {} over {}, {}.", active, passive,
                    times(handshake.requests.count), format_duration(handshake.requests.time_lost),
                    answered ? "before the connection came up" : "and the capture has no answer");
    draft.finding.suspect = fmt::format("the path between the capture point and {}, or that host", passive);
    draft.finding.advice = fmt::format(
        "That {} is reachable with this GID, VLAN and partition, and accepts connections promptly; "
        "drops on the path. CM packets are not acknowledged, so each loss costs a CM timeout.",
        passive);
    draft.blamed = handshake.passive;
    return draft;
}

}  // namespace rdmascope::analysis
