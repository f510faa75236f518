// Words for what a host did or failed to do.
#include "dissector/analysis/wording/steps.hpp"

namespace rdmascope::analysis {
namespace {

std::string tell_request(const RequestFacts& request) {
    Paragraph text;
    text.say("The request was the {}{}.", name(request.operation), in_frame(request.latest_frame));
    if (const auto& remote = request.remote)
        text.say("It was for {} at address {:#x}, with R_Key {:#x}.", format_count(remote->length, "byte"),
                 remote->virtual_address, remote->r_key);
    return text;
}

std::vector<CheckStep> check_refusal(std::uint8_t code, const Names& names) {
    const std::string& host = names.receiving_host;
    switch (code) {
        case wire::invalid_request_nak:
            return {step::counters(host, "resp_local_length_error",
                                   "If it has risen, the receive buffer was too small for the message."),
                    step::path_mtu(host,
                                   "Both QPs must have the same path MTU. The QP's qp_access_flags must "
                                   "allow the request.")};
        case wire::remote_access_nak:
            return {{host, "rdma resource show mr",
                     "A memory region with this R_Key must still be registered. It must be in the QP's "
                     "protection domain, cover the whole range, and allow this access."}};
        default:
            return {step::kernel_log(host,
                                     "Look for the error behind it, and read the application's log. Often a "
                                     "receive buffer or an L_Key is bad.")};
    }
}

/// For a READ or an atomic that may have been one too many.
void tell_depth(const facts::RemoteError& error, std::uint32_t depth, const Names& names, Paragraph& text,
                Words& words) {
    text.say("With it, {} outstanding.",
             depth == 1 ? "1 READ or atomic was" : fmt::format("{} READs or atomics were", depth));
    words.suspect =
        fmt::format("max_dest_rd_atomic of the QP on {}, which may be lower than max_rd_atomic on {}",
                    names.receiving_host, names.sending_host);
    if (error.fetch_limit && depth > *error.fetch_limit) {
        text.say("CM had agreed on only {}.", *error.fetch_limit);
        words.suspect =
            fmt::format("max_rd_atomic of the QP on {}, which is higher than CM agreed", names.sending_host);
    } else if (error.fetch_limit) {
        text.say("CM had agreed on {}, so the responder may have room for fewer than it promised.",
                 *error.fetch_limit);
    }
    words.steps.insert(words.steps.begin(),
                       {names.receiving_host, "ibv_devinfo -v | grep -E 'hca_id|max_qp_rd_atom'",
                        "This is the adapter's limit. The sender's max_rd_atomic must not be higher than "
                        "this, or than the QP's max_dest_rd_atomic."});
}

std::string tell_rnr_ending(const facts::NotReady& not_ready) {
    using enum facts::NotReady::Ending;
    constexpr std::string_view error = "\"RNR retry counter exceeded\" (status 13)";
    switch (not_ready.ending) {
        case still_refused:
            return fmt::format(
                "The last message was refused {}, and was never accepted. When rnr_retry is used up, the "
                "sender sees {}.",
                format_times(not_ready.last_naks), error);
        case cm_limit_reached:
            return fmt::format(
                "CM set rnr_retry to {}, so the last NAK ended the connection. The sender sees {}.",
                not_ready.rnr_retry_count.value_or(0), error);
        case sender_gave_up:
            return fmt::format(
                "The sender never tried again after the last NAK. Most likely its rnr_retry was used up, and "
                "it saw {}.",
                error);
        default: return "";
    }
}

std::string_view tell_violation(Flag flag) {
    switch (flag) {
        case Flag::psn_reuse: return "It used a PSN again for a different request";
        case Flag::bad_opcode_sequence: return "It sent First, Middle and Last packets in a wrong order";
        case Flag::bad_length: return "It sent lengths that do not fit the path MTU or the RETH";
        default: return "It answered a PSN that was never sent";
    }
}

}  // namespace

Words word(const facts::NotReady& not_ready, const Names& names) {
    Paragraph text;
    text.say("{} had no receive buffer for a message from {}, and sent {}.", names.receiving_qp,
             names.sending_qp, format_count(not_ready.naks, "RNR NAK"));
    if (not_ready.timer && not_ready.time_lost != 0) {
        const std::uint8_t timer = *not_ready.timer & 31;
        text.say("{} asks the sender to wait {} (timer code {}{}).", not_ready.naks == 1 ? "It" : "Each",
                 format_duration(wire::rnr_delay(timer)), timer,
                 timer == 0 ? ", which is the longest and not the shortest" : "");
        if (not_ready.naks > 1)
            text.say("The sender waited {} in all.", format_duration(not_ready.time_lost));
    }
    text.add(tell_rnr_ending(not_ready));
    const bool is_fatal = not_ready.ending > facts::NotReady::Ending::still_refused;
    const std::string remedy = is_fatal ? " With rnr_retry 7, the sender would keep trying."
                               : not_ready.timer > 1 || not_ready.timer == 0
                                   ? " A shorter min_rnr_timer (1 is 10 us) makes each wait shorter."
                                   : "";
    return {text,
            fmt::format("the application on {}, which posts receives too late; not the network",
                        names.receiving_host),
            {step::qp(names.observation.receiver,
                      "This names the process. It must post receives earlier, post more of them, or have a "
                      "deeper SRQ." +
                          remedy),
             step::counters(names.receiving_host, "out_of_buffer",
                            "It counts these NAKs. If it still rises, the problem goes on.")}};
}

Words word(const facts::Stall& stall, const Names& names) {
    return {
        Paragraph()
            .say("{} stopped sending to {} {}, for {}{}.", names.sending_qp, names.receiving_qp,
                 format_times(stall.count), format_duration(stall.time_lost),
                 stall.count > 1 ? " in all" : "")
            .say("Its host's other connections went on.")
            .add(stall.answers_seen
                     ? "Nothing was outstanding, so it did not wait for the network. The host posted no work."
                     : "Afterwards it repeated nothing, so it did not wait for an ACK."),
        fmt::format("the software on {}; not the network", names.sending_host),
        {step::qp(names.observation.sender,
                  "This names the process or kernel module. Look there for a blocked thread, a send "
                  "completion queue that nobody polls, or flow control in the protocol above.")}};
}

Words word(const facts::RemoteError& error, const Names& names) {
    const std::optional<event::FatalNak>& nak = error.nak;
    Paragraph text;
    text.say("{} refused a request from {}, and that ends the connection.", names.receiving_qp,
             names.sending_qp);
    if (nak) text.say("Its NAK for PSN {} says \"{}\".", nak->psn, wire::nak_name(nak->code));
    if (nak && nak->request) text.add(tell_request(*nak->request));
    Words words{.suspect = fmt::format("the software on {} or {}; not the network", names.sending_host,
                                       names.receiving_host),
                .steps = check_refusal(nak ? nak->code : 0, names)};
    if (nak && error.may_be_depth) tell_depth(error, nak->fetches_outstanding, names, text, words);
    words.summary = text;
    return words;
}

Words word(const facts::Violations& violations, const Names& names) {
    Paragraph text;
    text.say("{} broke the rules of the protocol towards {}.", names.sending_qp, names.receiving_qp);
    for (const auto& [flag, packets] : violations.packets)
        text.say("{} ({}).", tell_violation(flag), format_count(packets, "packet"));
    return {text,
            "the RDMA implementation on " + names.sending_host,
            {step::path_mtu(names.sending_host,
                            "Both QPs must have been given the same path MTU, and each other's first PSN. If "
                            "they were, send these frames to the maker of this adapter or stack.")}};
}

Words word(const facts::Terminated& ending, const Names& names) {
    const event::Terminated& terminated = ending.terminated;
    Paragraph text;
    text.say("{} ended its iWARP connection with {} by a Terminate.", names.receiving_qp, names.sending_qp)
        .say("The reason is \"{}\".", name(terminated.terminate));
    if (terminated.request && terminated.agreed_first) {
        text.say(
            "MPA had agreed that the caller begins with a {}, to show that it is ready to receive. It began "
            "with a {}.",
            name(*terminated.agreed_first), name(*terminated.request));
    } else if (terminated.request && terminated.request != wire::Operation::other) {
        text.say("The last message that it had been sent was a {}.", name(*terminated.request));
    }
    return {text,
            fmt::format("the software or iWARP stack on {} or {}; not the network", names.sending_host,
                        names.receiving_host),
            {step::kernel_log(names.receiving_host, "The iWARP driver logs why it sent the Terminate."),
             step::kernel_log(names.sending_host,
                              "Look for the request that failed, and read the application's log.")}};
}

}  // namespace rdmascope::analysis
