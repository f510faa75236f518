// Words for answers that do not come.
#include "dissector/analysis/wording/phrases.hpp"

namespace rdmascope::analysis {
namespace {

using event::Unanswered;

std::string tell_timer(const facts::Timeouts& timeouts) {
    const auto with_time = [](int exponent) {
        return fmt::format("{} ({})", exponent, format_duration(timer_unit << (exponent & 31)));
    };
    if (const int exponent = timeouts.set_by_cm.value_or(0); exponent != 0)
        return fmt::format(" CM set the QP's timeout to {}.", with_time(exponent));
    return timeouts.at_most ? fmt::format(" The shortest wait implies a QP timeout of at most {}.",
                                          with_time(*timeouts.at_most))
                            : "";
}

std::string tell_waiting(const facts::WaitingMessages& waiting) {
    if (waiting.count == 0) return "";
    return fmt::format(" {} waited for an answer{}.", format_count(waiting.count, "message"),
                       waiting.queue_was_full
                           ? ", and the sender never had more in flight: its send queue was probably full"
                           : "");
}

std::string_view tell_passed(event::Timeout::Passed passed) {
    using enum event::Timeout::Passed;
    switch (passed) {
        case answer: return " The answers had passed the capture point, and did not reach the sender.";
        case part_of_request: return " Not all of the request had reached the capture point.";
        case whole_request:
            return " The requests had passed the capture point, and no answer came back to it.";
        default: return "";
    }
}

std::string tell_failing(const facts::BlackHole& hole, const Names& names) {
    using enum facts::BlackHole::Failing;
    const Unanswered& last = hole.last;
    const std::string read = format_count(last.request.remote ? last.request.remote->length : 0, "byte");
    switch (hole.failing) {
        case request:
            return fmt::format(
                "A packet of {} bytes from {} to {} passed the capture point{} and was never acknowledged{}. "
                "Smaller ones get through{}.",
                last.request.size, names.sending_qp, names.receiving_qp, in_frame(last.request.first_frame),
                last.timeouts > 0 && last.rounds >= 2 ? ", however often it was sent" : "",
                hole.largest_delivered > 0
                    ? fmt::format(": the largest acknowledged on this path had {} bytes",
                                  hole.largest_delivered)
                    : "");
        case unseen_request:
            return fmt::format(
                "PSN {} from {} to {} never reached the capture point, though the sender went back to it {} "
                "and smaller packets behind it came each time.",
                last.psn, names.sending_qp, names.receiving_qp, format_times(last.rounds));
        case responses:
            return fmt::format(
                "{} asked {} again {} for a READ of {}. The large responses passed the capture point each "
                "time, and did not reach it.",
                names.sending_qp, names.receiving_qp, format_times(last.rounds), read);
        default:
            return fmt::format(
                "{} asked {} for a READ of {} in vain, and no READ response over 1,024 bytes ever came that "
                "way, though small packets did.",
                names.sending_qp, names.receiving_qp, read);
    }
}

}  // namespace

Words word(const facts::Timeouts& timeouts, const Names& names) {
    const std::string advice = fmt::format(
        "local_ack_timeout_err in hw_counters on {}, and drops and link flaps on that stretch at that time. "
        "A lost last packet, ACK or NAK leaves only the timer, so a lower QP timeout (NCCL_IB_TIMEOUT) "
        "shortens each wait.",
        names.sending_host);
    if (timeouts.passed == event::Timeout::Passed::every_answer) {
        return {fmt::format("{} sent its first PSN to {} again, {}, after all its requests had been "
                            "answered. Either the answers were lost and its timer ran out, or a new "
                            "connection reused the QP numbers and the first PSN. The packets look the same.",
                            names.sending_qp, names.receiving_qp, format_times(timeouts.count)),
                names.stretch + "; or nothing, if the application reconnects", advice};
    }
    std::string summary = fmt::format("{} got no answer from {} and sent again when its timer ran out: {}",
                                      names.sending_qp, names.receiving_qp, format_times(timeouts.count));
    summary += timeouts.time_lost == 0
                   ? ". The file does not show how long it waited."
                   : fmt::format(", after waiting {}{}.", format_duration(timeouts.time_lost),
                                 timeouts.count > 1 ? " in all" : "");
    summary.append(tell_waiting(timeouts.waiting))
        .append(tell_timer(timeouts))
        .append(tell_passed(timeouts.passed));
    if (timeouts.outcome_left_out) summary += " The file does not show whether the last retry was answered.";
    return {summary, names.stretch, advice};
}

Words word(const facts::NoResponse& silence, const Names& names) {
    const Unanswered& last = silence.last;
    const bool never = last.answers == Unanswered::Answers::never;
    std::string summary = fmt::format(
        "{} retried PSN {} {} over {}, and {} had not answered when {}.{}{} When the retries run out{}, the "
        "application sees \"transport retry counter exceeded\" (status 12).",
        names.sending_qp, last.psn, format_times(last.timeouts), format_duration(silence.time_lost),
        names.receiving_qp,
        last.reason == CloseReason::restart ? "the QP numbers passed to a new connection"
                                            : "the capture ended",
        never ? " The capture has no answer on this connection at all." : "", tell_waiting(silence.waiting),
        silence.retry_count ? fmt::format(" (CM set {})", *silence.retry_count) : "");
    if (silence.answers_may_be_out_of_view)
        summary += " If the capture holds one direction only, the answers may just be out of view.";
    return {summary, names.stretch + (last.awaited == Unanswered::Awaited::missing ? "" : ", or its QP"),
            never
                ? fmt::format(
                      "That {0} is reachable with this GID index, VLAN and priority, that its QP has the "
                      "number and first PSN that the sender was given and is ready to receive, and that its "
                      "answers have a route back. A capture on {0} shows whether the requests arrive.",
                      names.receiving_host)
                : fmt::format(
                      "Whether the process on {0} exited or its QP went into error, and dmesg and the link "
                      "state there and on the switches. A capture on {0} shows whether the requests arrive.",
                      names.receiving_host)};
}

Words word(const facts::BlackHole& hole, const Names& names) {
    return {tell_failing(hole, names),
            fmt::format("an MTU that is too small between the capture point and {}", names.host_at_place),
            names.on_ethernet
                ? "The MTU of every port on the way (ip link, and the switches' giant-frame counters) "
                  "against active_mtu in ibv_devinfo on both hosts; ping -M do with a large size tests it. "
                  "In ethtool -S, a rising rx_oversize_pkts_phy means that the receiver's own port drops the "
                  "packets, rx_discards_phy that it lacks buffers, and neither that they never get there."
                : "The QPs' path MTU against the MTU of each port on the way (smpquery portinfo), and "
                  "port_xmit_discards."};
}

}  // namespace rdmascope::analysis
