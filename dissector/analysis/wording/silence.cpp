// Words for answers that do not come.
#include "dissector/analysis/wording/steps.hpp"

namespace rdmascope::analysis {
namespace {

using event::Unanswered;

std::string tell_timer(const facts::Timer& timer) {
    Paragraph text;
    if (timer.even_waits.shows_timer())
        text.say("The retries were {} apart.", format_duration(timer.even_waits.length));
    if (const int exponent = timer.set_by_cm.value_or(0); exponent != 0) {
        text.say("CM set the QP timeout to {} ({}).", exponent,
                 format_duration(timer_unit << (exponent & 31)));
    } else if (timer.implied) {
        text.say("That fits a QP timeout of {}, or of {} on an adapter that waits twice as long.",
                 *timer.implied, *timer.implied - 1);
    }
    return text;
}

std::string tell_waiting(const facts::WaitingMessages& waiting) {
    Paragraph text;
    if (waiting.count > 1) text.say("{} waited for an answer.", format_count(waiting.count, "message"));
    if (waiting.queue_was_full)
        text.say("The sender never had more in flight, so its send queue was probably full.");
    return text;
}

std::string_view tell_passed(event::Timeout::Passed passed) {
    using enum event::Timeout::Passed;
    switch (passed) {
        case answer: return "The answers had passed the capture point, but the sender did not act on them.";
        case part_of_request: return "A part of the request had not reached the capture point.";
        case whole_request:
            return "The requests had passed the capture point, and no answer came back to it.";
        default: return "";
    }
}

std::string tell_disconnect(facts::NoResponse::Disconnect disconnect, const Names& names) {
    using enum facts::NoResponse::Disconnect;
    switch (disconnect) {
        case by_sender: return fmt::format("{} then disconnected.", names.sending_host);
        case by_receiver:
            return fmt::format("{} then disconnected, so that host was still running.", names.receiving_host);
        case by_receiver_before_retries:
            return fmt::format("{} had already disconnected.", names.receiving_host);
        default: return "";
    }
}

std::string tell_ending(const facts::NoResponse& silence) {
    if (silence.was_refused_late)
        return "The NAK came only after these retries. So the application may report \"retry counter "
               "exceeded\" (status 12) in place of the real error.";
    Paragraph text;
    const bool have_run_out = silence.retry_count && silence.last.timeouts >= *silence.retry_count;
    if (silence.retry_count) text.say("CM set the retry count to {}.", *silence.retry_count);
    return text.say("{} \"transport retry counter exceeded\" (status 12).",
                    have_run_out ? "So the retries have run out, and the application sees"
                                 : "When the retries run out, the application sees");
}

/// For a sender that has never had an answer: what its addresses and headers suggest.
void advise_on_first_contact(const facts::NoResponse& silence, const Names& names, Paragraph& text,
                             Words& words) {
    const Observation& seen = names.observation;
    const bool is_link_local = seen.sender.address.is_link_local() || seen.receiver.address.is_link_local();
    words.steps = {
        step::reach(names, 0, "If it fails, fix the route or the VLAN first."),
        step::qp(seen.receiver,
                 "The QP must exist, and be in state RTR or RTS. Its rqpn must be the sender's QP.")};
    if (silence.has_last_hop_limit) {
        text.say("The packets have TTL 1 (hop limit), so the next router drops them.");
        words.suspect =
            fmt::format("the hop_limit that the application on {} gave its QP", names.sending_host);
        words.steps.front() = step::trace_route(
            names, "If there is a router on the way, raise the QP's hop_limit. 64 is usual.");
    } else if (is_link_local && names.on_ethernet) {
        text.say("The connection uses a link-local GID (fe80::), which no router passes on.");
        words.suspect = "the GID index, if the hosts are not on one link. Otherwise " + words.suspect;
        words.steps.front() = step::gids(names.sending_host,
                                         "Choose the index of a RoCE v2 GID that does not begin with fe80.");
    } else if (names.on_ethernet) {
        words.steps.push_back(step::gids(
            names.receiving_host, fmt::format("There must be a GID for {}, with the sender's RoCE version.",
                                              names.receiving_host)));
    }
}

std::string tell_failing(const facts::BlackHole& hole, const Names& names) {
    using enum facts::BlackHole::Failing;
    const Unanswered& last = hole.last;
    const std::string read = format_count(last.request.remote ? last.request.remote->length : 0, "byte");
    Paragraph text;
    switch (hole.failing) {
        case request:
            text.say("A packet of {} bytes from {} to {} was never acknowledged.", last.request.size,
                     names.sending_qp, names.receiving_qp)
                .say("It passed the capture point{}.", in_frame(last.request.first_frame));
            if (hole.largest_delivered > 0)
                text.say("The largest packet that was acknowledged on this path had {} bytes.",
                         hole.largest_delivered);
            return text.add(hole.may_be_outage ? "All was well until this first larger one. An outage that "
                                                 "began at that very moment would look the same."
                                               : "Smaller packets still get through.");
        case unseen_request:
            return text
                .say("PSN {} from {} to {} never reached the capture point.", last.psn, names.sending_qp,
                     names.receiving_qp)
                .say("The sender went back to it {}, and each time only the smaller packets behind it came.",
                     format_times(last.rounds));
        case responses:
            return text.say("The responses to a READ of {} did not reach {}.", read, names.sending_qp)
                .say("It asked {} again {}, and the large responses passed the capture point each time.",
                     names.receiving_qp, format_times(last.rounds));
        default:
            return text
                .say("{} asked {} for a READ of {}, and got no response.", names.sending_qp,
                     names.receiving_qp, read)
                .say("Small packets came that way, but never a READ response of more than 1,024 bytes.");
    }
}

}  // namespace

Words word(const facts::Timeouts& timeouts, const Names& names) {
    const std::vector<CheckStep> steps{
        step::drops(names.host_at_place, names),
        step::kernel_log(names.host_at_place, "Look for a link that went down at that time."),
        step::counters(
            names.sending_host, "local_ack_timeout_err|roce_adp_retrans",
            "They count these timeouts. A lower QP timeout (NCCL_IB_TIMEOUT) makes each wait shorter.")};
    Paragraph text;
    if (timeouts.passed == event::Timeout::Passed::every_answer && !names.is_explained) {
        text.say("{} sent its first PSN to {} again, {}, after all its requests had been answered.",
                 names.sending_qp, names.receiving_qp, format_times(timeouts.count))
            .say(
                "Either the answers did not count and its timer ran out, or a new connection began with the "
                "same QP numbers and the same PSN. The packets look the same.");
        return {text, names.stretch + "; or nothing, if the application reconnects", {steps.back()}};
    }
    text.say("{} waited for an answer from {} until its timer ran out, {}.", names.sending_qp,
             names.receiving_qp, format_times(timeouts.count));
    text.add(timeouts.time_lost == 0 ? "The file does not show how long it waited."
                                     : fmt::format("It waited {}{}.", format_duration(timeouts.time_lost),
                                                   timeouts.count > 1 ? " in all" : ""));
    text.add(tell_passed(timeouts.passed))
        .add(tell_waiting(timeouts.waiting))
        .add(tell_timer(timeouts.timer));
    if (timeouts.outcome_left_out) text.say("The file does not show whether the last retry was answered.");
    return {text, names.stretch, steps};
}

Words word(const facts::NoResponse& silence, const Names& names) {
    const Unanswered& last = silence.last;
    const bool never = last.answers == Unanswered::Answers::never;
    Paragraph text;
    text.say("{} got no answer from {}{}.", names.sending_qp, names.receiving_qp,
             silence.was_refused_late ? " in time" : "");
    text.say("It sent PSN {} again, {}{}.", last.psn, format_times(last.rounds),
             last.duration != 0 ? " in " + format_duration(last.duration) : "");
    text.add(tell_timer(silence.timer)).add(tell_waiting(silence.waiting));
    if (last.reason == CloseReason::restart) text.say("Then the QP numbers passed to a new connection.");
    text.add(tell_disconnect(silence.disconnect, names)).add(tell_ending(silence));
    if (never) text.say("The capture has no answer on this connection at all.");
    if (silence.answers_may_be_out_of_view && !names.is_explained)
        text.say("If it has only one direction, the answers may just be out of view.");

    Words words{
        .suspect = names.stretch + (last.awaited == Unanswered::Awaited::missing ? "" : "; or its QP"),
        .steps = {
            step::qp(names.observation.receiver,
                     "If the QP is gone or in state ERR, the application has ended or failed. Read its log."),
            step::kernel_log(
                names.receiving_host,
                "Look for a link that went down, an adapter error or a killed process at that time.")}};
    if (never && !names.is_explained) advise_on_first_contact(silence, names, text, words);
    if (silence.disconnect == facts::NoResponse::Disconnect::by_receiver_before_retries)
        words.suspect = fmt::format("the application on {}, which closed the connection while it was in use",
                                    names.receiving_host);
    words.steps.push_back(step::capture(names.receiving_host, names.sending_host,
                                        "Repeat the fault. This capture shows whether the requests arrive."));
    words.summary = text;
    return words;
}

Words word(const facts::BlackHole& hole, const Names& names) {
    // A full packet of the largest path MTU, with its headers.
    constexpr std::uint32_t largest_packet = 4200;
    const std::uint32_t size =
        hole.failing == facts::BlackHole::Failing::request ? hole.last.request.size : largest_packet;
    Words words{
        tell_failing(hole, names),
        fmt::format("an MTU that is too small between {} and {}", names.capture_point, names.host_at_place),
        {step::reach(names, size,
                     "If this fails and a plain ping works, a port on the way has too small an MTU."),
         step::path_mtu(names.host_at_place,
                        "The QPs' path MTU must not be higher than this, on either host.")}};
    if (names.on_ethernet) {
        words.steps.push_back(step::port_counters(
            names.host_at_place, "oversize",
            "If rx_oversize_pkts_phy rises, this host's own port drops the packets. If not, a switch does."));
    }
    return words;
}

}  // namespace rdmascope::analysis
