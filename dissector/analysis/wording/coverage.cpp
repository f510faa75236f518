// Words for what the capture itself lacks.
#include "dissector/analysis/wording/steps.hpp"

namespace rdmascope::analysis {
namespace {

CheckStep record_faults(const std::string& host) {
    return {host, "sudo rdmadump -w faults.pcapng --trigger fault",
            "This judges every packet, and keeps only those around a fault. Stop it with Ctrl-C."};
}

}  // namespace

Words word(const facts::CaptureLoss& loss, const Names& names) {
    const std::uint64_t missed = loss.missed_packets, reported = loss.reported_drops.value_or(0);
    Paragraph text;
    if (missed > 0) {
        text.say("The capture missed at least {} ({}).", format_count(missed, "packet"),
                 format_percent(missed, loss.packets + missed))
            .say("The ACKs show that they arrived, so the network did not lose them.");
    }
    text.add(!loss.reported_drops ? "The file does not say whether the capturing tool dropped any."
             : reported == 0
                 ? "The capturing tool claimed no drops."
                 : fmt::format("The capturing tool reported {}.", format_count(reported, "drop")));
    text.say(
        "Counts in this report may be too low, and a loss may be placed on the wrong side of the capture "
        "point.");
    return {
        text,
        reported >= missed ? "the capturing tool"
                           : "the capturing tool, or a mirror port that gets more than it can send",
        {{names.capturing_host, "sudo rdmadump --doctor",
          "It names what stands in the way. Then capture with rdmadump, headers only, to a local file."}}};
}

Words word(const facts::Sample& sample, const Names& names) {
    return {fmt::format("The capture is a sample: it has about 1 in {} of the packets from {} to {}. A "
                        "sample cannot show loss or timeouts.",
                        fmt::group_digits(sample.one_in), names.sending_qp, names.receiving_qp),
            "the capture: a mirror that samples, or a tool that could not keep up",
            {record_faults(names.sending_host)}};
}

Words word(const facts::SflowSamples& samples, const Names& names) {
    const std::string rate =
        fmt::format("The switch samples 1 packet in {}", fmt::group_digits(samples.rate));
    if (!samples.flag) {
        return {fmt::format("The capture has only {} of the traffic from {} to {}. {}. A sample cannot show "
                            "gaps or timeouts.",
                            format_count(samples.samples, "sFlow sample"), names.sending_qp,
                            names.receiving_qp, rate),
                "the capture, which has samples in place of the packets",
                {record_faults(names.sending_host)}};
    }
    const bool is_about_path = samples.flag == Flag::nak_seq || samples.flag == Flag::cnp;
    const std::string_view noun = samples.flag == Flag::nak_seq   ? "sequence NAK"
                                  : samples.flag == Flag::nak_rnr ? "RNR NAK"
                                  : samples.flag == Flag::cnp     ? "CNP"
                                                                  : "fatal NAK";
    return {fmt::format("The sFlow samples have {} from {} to {}. {}, so there may have been many more.",
                        format_count(samples.flagged, noun), names.sending_qp, names.receiving_qp, rate),
            is_about_path ? names.stretch
                          : fmt::format("the software on {}; not the network", names.sending_host),
            {record_faults(names.sending_host)}};
}

Words word(const facts::OneSided& one_sided, const Names& names) {
    Paragraph text;
    Words words{
        .suspect =
            "the capture: a mirror of one direction, a filter, one member of a bond, or another route back",
        .steps = {step::capture(names.receiving_host, names.sending_host,
                                "A capture on a host has both directions.")}};
    if (one_sided.lacks == facts::OneSided::Lacks::answers) {
        text.say("{} sent {} to {}, and was never answered in this capture.", names.sending_qp,
                 format_count(one_sided.packets, "packet"), names.receiving_qp);
        if (one_sided.others_are_answered)
            text.say("The capture has that host's answers on other connections.");
        text.say(
            "The sender went on to new PSNs. So either the answers are out of view, or nobody answers and "
            "the sender does not wait for it, as some FPGAs do.");
        words.suspect += fmt::format("; or a QP on {} that is not open", names.receiving_host);
        words.steps.push_back(
            step::qp(names.observation.receiver,
                     "If there are no answers there either: the QP must exist, and be in state RTR or RTS."));
    } else {
        text.say("{} answers {}, and the capture has none of the requests.", names.receiving_qp,
                 names.sending_qp)
            .say("So it cannot show retransmissions or timeouts.");
    }
    if (one_sided.unfilled_psns > 0)
        text.say("{} never appeared and were not sent again, so the capture probably missed them.",
                 format_count(one_sided.unfilled_psns, "PSN"));
    words.summary = text;
    return words;
}

Words word(const facts::Recorded& recorded, const Names& names) {
    const std::string where = recorded.names_connection
                                  ? fmt::format(" between {} and {}", names.sending_qp, names.receiving_qp)
                                  : "";
    return {fmt::format("The recorder saw this fault {}{}. The file lacks the packets that would show more, "
                        "and the recorder's summary.",
                        format_times(recorded.triggers), where),
            "unknown",
            {{names.capturing_host, "pgrep -a rdmadump",
              "If the recorder still runs, stop it, and read the file as it wrote it. A copy by editcap, "
              "mergecap, tshark or Wireshark lacks the summary."}}};
}

}  // namespace rdmascope::analysis
