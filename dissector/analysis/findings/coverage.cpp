// Findings about the capture itself: capture_loss and one_sided_capture.
#include <fmt/format.h>

#include "dissector/analysis/findings/rules.hpp"
#include "dissector/analysis/units.hpp"

namespace rdmascope::analysis {
namespace {

/// Fewer packets than this may just be the beginning or the end of the capture. Where the other way
/// shows on the hosts' other connections, it takes more than any send queue holds.
bool is_one_sided(std::uint64_t packets, std::uint64_t opposite, std::uint64_t opposite_unpaired) {
    return opposite == 0 ? packets >= 8 : opposite_unpaired == 0 && packets > Window::max_entries;
}

Draft one_sided(const Flow& flow, std::string summary) {
    Tally ends;
    ends.count = 1;
    ends.cite(flow.first_frame);
    ends.cite(flow.last_frame);
    Draft draft(FindingKind::one_sided_capture, Severity::info, Confidence::likely, ends);
    draft.about_capture = true;
    draft.finding.summary = std::move(summary);
    draft.finding.suspect =
        "the capture: a mirror of one direction, a filter, one member of a bond, or a route back that "
        "differs";
    draft.finding.advice = "Capture both directions, on one of the two hosts if you can.";
    return draft;
}

}  // namespace

void examine_sides(const Direction& direction, Case& found) {
    const wire::Transport transport = direction.connection.transport;
    if (transport != wire::Transport::rc && transport != wire::Transport::xrc) return;
    const std::uint64_t requests = direction.sender.request_packets;
    const std::uint64_t responses = direction.responses != nullptr ? direction.responses->responses : 0;

    if (responses == 0 &&
        is_one_sided(requests, direction.back.responses, direction.back.unpaired_responses)) {
        const Requester& requester = direction.requests->requester;
        const Recovery* recovery = requester.recovery();
        // A sender that keeps going back to where it began is not advancing.
        const bool stuck = recovery != nullptr && recovery->retries.rounds > 0 &&
                           recovery->retries.psn <= requester.first_psn() &&
                           recovery->retries.frontier == requester.frontier();
        if (stuck || requester.answered()) return;
        std::string summary = fmt::format(
            "{} went on sending to {}, and the capture has none of the answers. NAKs are out of "
            "view too, so loss shows only as retransmission.",
            direction.sending_qp(), direction.receiving_qp());
        if (const std::uint64_t skipped = requester.unexplained_gaps(); skipped > 0) {
            summary += fmt::format(
                " {} never appeared and were not sent again, so the capture probably missed them.",
                format_count(skipped, "PSN"));
        }
        found.add(one_sided(*direction.requests, std::move(summary)));
    } else if (requests == 0 &&
               is_one_sided(responses, direction.out.requests, direction.out.unpaired_requests)) {
        found.add(one_sided(
            *direction.responses,
            fmt::format(
                "{} answers {}, and the capture has none of the requests. Retransmissions and timeouts "
                "are out of view.",
                direction.receiving_qp(), direction.sending_qp())));
    }
}

std::optional<Draft> examine_coverage(const Coverage& coverage) {
    const std::uint64_t missed = coverage.missed_packets, reported = coverage.reported_drops.value_or(0);
    if (missed == 0 && reported == 0) return std::nullopt;
    Draft draft(FindingKind::capture_loss, Severity::info, Confidence::proven, coverage.shown_by);
    draft.about_capture = true;
    Finding& finding = draft.finding;
    if (missed > 0) {
        finding.summary = fmt::format(
            "The capture missed at least {} ({}) that the PSNs show to have arrived: the capture lost "
            "them, not the network. ",
            format_count(missed, "packet"), percent(missed, coverage.packets + missed));
    }
    finding.summary +=
        !coverage.reported_drops ? "The file does not say whether the capturing tool dropped any."
        : reported == 0          ? "The capturing tool claimed no drops."
                        : fmt::format("The capturing tool reported {}.", format_count(reported, "drop"));
    finding.summary +=
        " Counts in this report may be too low, and a loss may be placed on the wrong side of the capture "
        "point.";
    finding.suspect = reported >= missed ? "the capturing tool"
                                         : "the capturing tool, or a mirror port that is oversubscribed";
    finding.advice =
        "Capture with rdmadump, headers only, to a local file; rdmadump --doctor names what is in the way.";
    return draft;
}

}  // namespace rdmascope::analysis
