// Words for connections that get nowhere.
#include "dissector/analysis/wording/steps.hpp"

namespace rdmascope::analysis {
namespace {

CheckStep check_firmware(const std::string& host, std::string_view why) {
    return {host, "ibv_devinfo | grep -E 'hca_id|fw_ver|board_id'",
            fmt::format("{} Update the firmware, or send these frames to its maker.", why)};
}

}  // namespace

Words word(const facts::NeverResent& never_resent, const Names& names) {
    using Sign = event::NeverResent::Sign;
    const event::NeverResent& left = never_resent.left;
    Paragraph text;
    text.say("{} from {} to {} had no answer for {}, and {} never sent again.",
             format_count(left.messages, "message"), names.sending_qp, names.receiving_qp,
             format_duration(left.wait.length()), left.messages == 1 ? "was" : "were")
        .say("The first PSN without an answer is {}.", left.psn);
    const CheckStep check_qp =
        step::qp(names.observation.sender,
                 "If the QP is gone, the application has ended. If it is in state RTS, it still waits.");
    if (left.sign != Sign::none) {
        text.add(left.sign == Sign::behind_nak
                     ? "They followed a packet that drew a NAK, so the receiver dropped them. The sender "
                       "must repeat them too, but it repeated only the packets before them."
                     : "The receiver asked for that PSN with a NAK, and the sender did not go back to it.");
        if (left.first_is_missing)
            text.add("Or it did, and that packet is lost each time before the capture point.");

        return {
            text,
            fmt::format("the retransmission logic of the adapter or stack on {}; not the network",
                        names.sending_host),
            {check_qp, check_firmware(names.sending_host,
                                      "After a NAK, a sender must repeat all packets from that PSN on.")}};
    }
    if (never_resent.limits.ack_timeout == 0 || never_resent.limits.retry_count == 0) {
        const bool has_no_timer = never_resent.limits.ack_timeout == 0;
        text.add(has_no_timer ? "CM set the QP timeout to 0, which means: wait for ever."
                              : "CM set the retry count to 0, so one lost packet ends the connection.");
        return {text,
                fmt::format("the {} of the QP on {}", has_no_timer ? "timeout" : "retry count",
                            names.sending_host),
                {check_qp, step::drops(names.receiving_host, names)}};
    }
    text.say(
            "A sender should repeat them when its timer runs out. This one may have a QP timeout of 0, which "
            "means: wait for ever.")
        .say("It is also possible that the application has ended, or that the capture missed the last ACK.");
    return {text,
            fmt::format("the QP timeout or the retransmission logic on {}", names.sending_host),
            {check_qp}};
}

Words word(const facts::Livelock& stuck, const Names& names) {
    const event::Livelock& livelock = stuck.livelock;
    Paragraph text;
    text.say("{} makes no progress towards {}: it starts the same message again and again.", names.sending_qp,
             names.receiving_qp)
        .say("It went back to the message's first packet (PSN {}) {} in {}.", livelock.psn,
             format_times(livelock.restarts), format_duration(livelock.duration));
    if (livelock.furthest != 0)
        text.say("The receiver never got more than the first {}.", format_count(livelock.furthest, "packet"));
    text.say(
        "Each time a packet is lost before the end, so the message never completes. This is a livelock.");
    return {text,
            fmt::format("the adapter on {}, which repeats the whole message after a loss (go-back-0); and "
                        "the loss itself",
                        names.sending_host),
            {check_firmware(names.sending_host, "A sender should go on from the lost packet (go-back-N)."),
             step::drops(names.receiving_host, names)}};
}

Words word(const facts::IgnoredAnswers& ignored, const Names& names) {
    const AnsweredRetries& answered = ignored.answered;
    Paragraph text;
    text.say("{} repeated the same {} {}, although {} answered each time.", names.sending_qp,
             name(answered.operation), format_times(answered.retries.count), names.receiving_qp)
        .say("The answers passed the capture point.");
    std::string suspect =
        fmt::format("the adapter or stack on {}, which discards the answers", names.sending_host);
    if (ignored.exceeds_retry_limit) {
        text.say(
            "A QP gives up after 7 timeouts, so the sender most likely got the answers and discarded them.");
    } else if (!names.is_explained) {
        text.say("Either the sender discards them, or all of them are lost on the rest of the way.");
        suspect += fmt::format("; or the path from {} to it", names.capture_point);
    }
    Words words{.suspect = suspect, .steps = {step::drops(names.sending_host, names)}};
    if (answered.operation >= wire::Operation::read) {
        text.say(
            "With on-demand paging (ODP), an adapter does this during a page fault in the local buffer.");
        words.steps.insert(words.steps.begin(), {names.sending_host, "rdma statistic mr",
                                                 "If page_faults rises, pin or prefetch the buffer."});
    }
    words.steps.push_back(step::capture(names.sending_host, names.receiving_host,
                                        "If the answers are in this capture too, compare their QP number and "
                                        "P_Key with what the QP expects."));
    words.summary = text;
    return words;
}

Words word(const facts::NoReply& no_reply, const Names& names) {
    const event::NoReply& silence = no_reply.silence;
    Paragraph text;
    text.say("The application on {} did not reply to {} for {}.", names.receiving_qp, names.sending_qp,
             format_duration(silence.wait.length()))
        .say("Its adapter acknowledged the {}, so the network did its part.",
             silence.open_calls == 1 ? "last SEND" : fmt::format("last {} SENDs", silence.open_calls))
        .say("Before that, it had sent a reply to each of {}.",
             format_count(silence.earlier_replies, "SEND"));
    if (no_reply.caller_disconnected || no_reply.server_disconnected)
        text.say("Then {} disconnected.",
                 no_reply.caller_disconnected ? names.sending_host : names.receiving_host);
    if (!no_reply.caller_disconnected)
        text.say("If the last message needs no reply in this protocol, nothing is wrong.");
    return {
        text,
        fmt::format("the software on {}; not the network", names.receiving_host),
        {step::qp(names.observation.receiver,
                  "This names the process or kernel module that should reply. Read its log for that time."),
         step::kernel_log(names.receiving_host, "Look for blocked tasks and storage errors.")}};
}

}  // namespace rdmascope::analysis
