// Words for what the capture itself lacks.
#include "dissector/analysis/wording/phrases.hpp"

namespace rdmascope::analysis {

Words word(const facts::CaptureLoss& loss, const Names& /*names*/) {
    const std::uint64_t missed = loss.missed_packets, reported = loss.reported_drops.value_or(0);
    std::string summary;
    if (missed > 0) {
        summary = fmt::format(
            "The capture missed at least {} ({}) that the PSNs show to have arrived: the capture lost them, "
            "not the network. ",
            format_count(missed, "packet"), format_percent(missed, loss.packets + missed));
    }
    summary += !loss.reported_drops ? "The file does not say whether the capturing tool dropped any."
               : reported == 0
                   ? "The capturing tool claimed no drops."
                   : fmt::format("The capturing tool reported {}.", format_count(reported, "drop"));
    return {
        summary +
            " Counts in this report may be too low, and a loss may be placed on the wrong side of the "
            "capture point.",
        reported >= missed ? "the capturing tool"
                           : "the capturing tool, or a mirror port that is oversubscribed",
        "Capture with rdmadump, headers only, to a local file; rdmadump --doctor names what is in the way."};
}

Words word(const facts::Sample& sample, const Names& names) {
    return {
        fmt::format("The capture is a sample: it has about 1 in {} of the packets from {} to {}. Loss and "
                    "timeouts cannot be judged from it.",
                    fmt::group_digits(sample.one_in), names.sending_qp, names.receiving_qp),
        "the capture: a sampled mirror, or a tool that could not keep up",
        "Capture every packet: turn sampling off, or run rdmadump --trigger fault on one of the two hosts."};
}

Words word(const facts::OneSided& one_sided, const Names& names) {
    std::string summary = one_sided.lacks == facts::OneSided::Lacks::answers
                              ? fmt::format(
                                    "{} went on sending to {}, and the capture has none of the answers. NAKs "
                                    "are out of view too, so loss shows only as retransmission.",
                                    names.sending_qp, names.receiving_qp)
                              : fmt::format(
                                    "{} answers {}, and the capture has none of the requests. "
                                    "Retransmissions and timeouts are out of view.",
                                    names.receiving_qp, names.sending_qp);
    if (one_sided.unfilled_psns > 0)
        summary +=
            fmt::format(" {} never appeared and were not sent again, so the capture probably missed them.",
                        format_count(one_sided.unfilled_psns, "PSN"));
    return {summary,
            "the capture: a mirror of one direction, a filter, one member of a bond, or a route back that "
            "differs",
            "Capture both directions, on one of the two hosts if you can."};
}

Words word(const facts::Recorded& recorded, const Names& names) {
    const std::string where = recorded.names_connection
                                  ? fmt::format(" between {} and {}", names.sending_qp, names.receiving_qp)
                                  : "";
    return {fmt::format("The recorder saw this fault {}{}. The file lacks the packets that would show more, "
                        "and the recorder's summary.",
                        format_times(recorded.triggers), where),
            "unknown",
            "Read the finished file as it was first written. A copy by editcap, mergecap, tshark or "
            "Wireshark lacks the summary."};
}

}  // namespace rdmascope::analysis
