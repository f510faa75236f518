// Words for what a host did or failed to do.
#include "dissector/analysis/wording/phrases.hpp"

namespace rdmascope::analysis {
namespace {

std::string tell_request(const RequestFacts& request) {
    std::string text =
        fmt::format(" The request was the {}{}", name(request.operation), in_frame(request.latest_frame));
    if (const auto& remote = request.remote)
        text += fmt::format(", for {} at address {:#x} with R_Key {:#x}",
                            format_count(remote->length, "byte"), remote->virtual_address, remote->r_key);
    return text + ".";
}

std::string advise_on_nak(std::uint8_t code) {
    constexpr std::uint8_t invalid_request = 1, remote_access_error = 2;
    switch (code) {
        case invalid_request:
            return "That both QPs have the same path MTU, that the receive buffer holds the whole message, "
                   "and that qp_access_flags and max_dest_rd_atomic allow the request; "
                   "resp_local_length_error in the receiver's hw_counters.";
        case remote_access_error:
            return "That the memory region with this R_Key is still registered, in the QP's protection "
                   "domain, covers the whole range and allows this access; resp_remote_access_errors in the "
                   "receiver's hw_counters.";
        default:
            return "The receiver's completion queue and dmesg for the error behind it, often a bad receive "
                   "buffer or L_Key; resp_cqe_error in its hw_counters.";
    }
}

std::string_view tell_violation(Flag flag) {
    switch (flag) {
        case Flag::psn_reuse: return "used a PSN again for a different request";
        case Flag::bad_opcode_sequence: return "sent First, Middle and Last packets out of turn";
        case Flag::bad_length: return "sent lengths that contradict the path MTU or the RETH";
        default: return "answered a PSN that was never sent";
    }
}

Words tell_rejection(const HandshakeSummary& handshake, const Names& names) {
    constexpr std::uint16_t invalid_service_id = 8, consumer = 28;
    const std::uint16_t reason = handshake.reject_reason.value_or(0);
    const std::string& rejecter = handshake.rejected_by_active ? names.sending_host : names.receiving_host;
    return {fmt::format("A connection from {} to {} was rejected by {}: {}.", names.sending_host,
                        names.receiving_host, rejecter,
                        handshake.reject_reason ? wire::reject_reason_name(reason)
                                                : "the snap length cut the reason off"),
            "the software on " + rejecter,
            reason == invalid_service_id
                ? "That a server listens on that address and port (rdma resource show cm_id)."
            : reason == consumer ? "That application's log: it refused the connection itself."
                                 : "dmesg on both hosts, and that they agree on MTU, GID and partition."};
}

}  // namespace

Words word(const facts::NotReady& not_ready, const Names& names) {
    Words words{fmt::format("{} had no receive buffer posted for a message from {}, and sent {}.",
                            names.receiving_qp, names.sending_qp, format_count(not_ready.naks, "RNR NAK")),
                fmt::format("the application on {}, which posts receives too late; not the network",
                            names.receiving_host),
                fmt::format("Post receives earlier or more of them, or deepen the SRQ; out_of_buffer in "
                            "hw_counters on {} counts the misses.",
                            names.receiving_host)};
    if (!not_ready.timer) return words;
    const std::uint8_t timer = *not_ready.timer & 31;
    words.summary +=
        fmt::format(" {} the sender wait {} (timer code {}{}).",
                    not_ready.naks == 1 ? "It made" : "Each made", format_duration(wire::rnr_delay(timer)),
                    timer, timer == 0 ? ", which is the longest and not the shortest" : "");
    if (not_ready.still_refused)
        words.summary +=
            " The last message was still refused when the capture ended; once rnr_retry is used up, the "
            "sender sees \"RNR retry counter exceeded\" (status 13).";
    if (timer != 1)
        words.advice += " A shorter min_rnr_timer on its QP (1 is 10 us) makes each miss cheaper.";
    return words;
}

Words word(const facts::Stall& stall, const Names& names) {
    return {
        fmt::format(
            "{} stopped sending to {} {}, for {}{}, while its host's other connections went on. {}",
            names.sending_qp, names.receiving_qp, format_times(stall.count), format_duration(stall.time_lost),
            stall.count > 1 ? " in all" : "",
            stall.answers_seen
                ? "Nothing was outstanding, so it was not waiting for the network: the host posted no work."
                : "It resumed without repeating anything, so it was not waiting for an ACK."),
        fmt::format("the software on {}; not the network", names.sending_host),
        "What feeds this QP: a blocked or descheduled thread, a send completion queue that is not polled "
        "(the driver then takes its queue for full), or flow control in the protocol above."};
}

Words word(const facts::RemoteError& error, const Names& names) {
    const std::optional<event::FatalNak>& nak = error.nak;
    return {
        fmt::format("{} refused a request from {}{}, which ends the connection.{}", names.receiving_qp,
                    names.sending_qp,
                    nak ? fmt::format(" with \"{}\" at PSN {}", wire::nak_name(nak->code), nak->psn) : "",
                    nak && nak->request ? tell_request(*nak->request) : ""),
        fmt::format("the software on {} or {}; not the network", names.sending_host, names.receiving_host),
        advise_on_nak(nak ? nak->code : 0)};
}

Words word(const facts::Violations& violations, const Names& names) {
    std::vector<std::string> deeds;
    deeds.reserve(violations.packets.size());
    for (const auto& [flag, packets] : violations.packets)
        deeds.push_back(fmt::format("{} ({})", tell_violation(flag), format_count(packets, "packet")));
    return {
        fmt::format("Towards {}, {} {}.", names.receiving_qp, names.sending_qp, fmt::join(deeds, ", and ")),
        "the RDMA implementation on " + names.sending_host,
        "That both QPs were given the same path MTU and each other's first PSN. If so, send these frames to "
        "the maker of that host's adapter or stack."};
}

Words word(const facts::ConnectFailure& failure, const Names& names) {
    const HandshakeSummary& handshake = failure.handshake;
    if (handshake.rejects.count != 0) return tell_rejection(handshake, names);
    return {
        fmt::format("{} sent its connection request to {} {} over {}, {}.", names.sending_host,
                    names.receiving_host, format_times(handshake.requests.count),
                    format_duration(handshake.requests.time_lost),
                    handshake.answered ? "before the connection came up" : "and the capture has no answer"),
        fmt::format("the path between the capture point and {}, or that host", names.receiving_host),
        fmt::format(
            "That {} is reachable with this GID, VLAN and partition, and accepts connections promptly; drops "
            "on the path. CM packets are not acknowledged, so each loss costs a CM timeout.",
            names.receiving_host)};
}

}  // namespace rdmascope::analysis
