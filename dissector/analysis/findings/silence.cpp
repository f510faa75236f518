// Findings about answers that do not come: timeout, no_response and mtu_black_hole.
#include <fmt/format.h>

#include <bit>

#include "dissector/analysis/findings/rules.hpp"
#include "dissector/analysis/units.hpp"

namespace rdmascope::analysis {
namespace {

/// The rounds at the end of the capture that brought no progress.
const Retries* last_retries(const Requester& requester) {
    const Recovery* recovery = requester.recovery();
    if (recovery == nullptr || recovery->retries.rounds == 0 || requester.nothing_outstanding())
        return nullptr;
    const Retries& retries = recovery->retries;
    // Where answers are unseen, a sender that goes on to new PSNs has had one.
    const bool stuck = requester.answered() ? retries.acknowledged == requester.acknowledged()
                                            : retries.frontier == requester.frontier();
    return stuck ? &retries : nullptr;
}

std::string tell_timer(const Flow& flow, Nanoseconds shortest) {
    if (flow.ack_timeout && *flow.ack_timeout != 0) {
        return fmt::format(" CM set the QP's timeout to {} ({}).", *flow.ack_timeout,
                           format_duration(timer_unit << *flow.ack_timeout));
    }
    // A timer never fires early, though adapters may wait several times longer. Allow for capture jitter.
    const int exponent = std::min(31, static_cast<int>(std::bit_width(static_cast<std::uint64_t>(
                                          (shortest + shortest / 16) / timer_unit))) -
                                          1);
    if (exponent < 1) return "";
    return fmt::format(" The shortest wait implies a QP timeout of at most {} ({}).", exponent,
                       format_duration(timer_unit << exponent));
}

std::string tell_queue(const Requester& requester, std::uint32_t stuck) {
    if (stuck == 0) return "";
    // A few messages in flight are just a small pipeline.
    const bool plateau = stuck >= 8 && stuck == requester.max_messages_in_flight();
    return fmt::format(
        " {} waited for an answer{}.", format_count(stuck, "message"),
        plateau ? ", and the sender never had more in flight: its send queue was probably full" : "");
}

void place_timeouts(const Direction& direction, Draft& draft, std::uint64_t all) {
    Finding& finding = draft.finding;
    const std::uint64_t answered = direction.clue(Clue::timeout_after_answer).count;
    const std::uint64_t incomplete = direction.clue(Clue::timeout_incomplete).count;
    finding.suspect = direction.whole_path();
    if (answered + incomplete == all) {
        finding.summary += answered == all
                               ? " The answers had passed the capture point, and did not reach the sender."
                           : incomplete == all ? " Not all of the request had reached the capture point."
                                               : "";
        finding.suspect = direction.senders_side();
        draft.blamed = direction.sender.address;
    } else if (direction.clue(Clue::timeout_unanswered).count == all) {
        finding.summary += " The requests had passed the capture point, and no answer came back to it.";
        finding.suspect = direction.receivers_side();
        draft.blamed = direction.receiver.address;
    }
}

void examine_timeouts(const Direction& direction, const Recovery& recovery, const Tally& hopeless,
                      Case& found) {
    const Tally all = direction.clues(
        {Clue::timeout_after_answer, Clue::timeout_incomplete, Clue::timeout_unanswered, Clue::timeout});
    if (all.count <= hopeless.count) return;
    Tally recovered = all;
    recovered.count -= hopeless.count;
    recovered.time_lost = elapsed(hopeless.time_lost, all.time_lost);
    if (recovered.longest.from == hopeless.longest.from) recovered.longest = {};

    Draft draft(FindingKind::timeout, Severity::warning, Confidence::proven, recovered);
    draft.finding.summary =
        fmt::format("{} got no answer from {} and sent again when its timer ran out: {}, after waiting {}{}.",
                    direction.sending_qp(), direction.receiving_qp(), times(recovered.count),
                    format_duration(recovered.time_lost), recovered.count > 1 ? " in all" : "") +
        tell_queue(direction.requests->requester, recovery.most_messages_stuck) +
        tell_timer(*direction.requests, recovery.shortest_timeout.value_or(0));
    place_timeouts(direction, draft, all.count);
    draft.finding.advice = fmt::format(
        "local_ack_timeout_err in hw_counters on {}, and drops and link flaps on that stretch at that time. "
        "A lost last "
        "packet, ACK or NAK leaves only the timer, so a lower QP timeout (NCCL_IB_TIMEOUT) shortens each "
        "wait.",
        direction.sending_host());
    if (recovery.retries.answered_here && recovery.retries.timeouts.count >= 2 &&
        direction.back.largest_response > 1024)
        draft.finding.advice +=
            " The same large READ responses failed more than once, so check the MTU there too.";
    found.add(std::move(draft));
}

void examine_no_response(const Direction& direction, const Retries& retries, Case& found) {
    const Flow& flow = *direction.requests;
    const Requester& requester = flow.requester;
    // A sender that got past its first PSN was answered, in view or not.
    const bool unseen_answers = !requester.answered() && retries.psn > requester.first_psn();
    const bool never = !requester.answered() && !unseen_answers;
    const bool sure =
        requester.answered() || (never && (direction.back.responses > 0 || flow.peer != nullptr));
    Draft draft(FindingKind::no_response, unseen_answers ? Severity::warning : Severity::error,
                sure             ? Confidence::proven
                : unseen_answers ? Confidence::possible
                                 : Confidence::likely,
                retries.timeouts);
    Finding& finding = draft.finding;
    finding.summary = fmt::format(
        "{} retried PSN {} {} over {}, and {} had not answered when the capture ended.{}{} When the retries "
        "run out{}, the "
        "application sees \"transport retry counter exceeded\" (status 12).",
        direction.sending_qp(), wrap(requester.answered() ? requester.acknowledged() : retries.psn),
        times(retries.timeouts.count), format_duration(retries.timeouts.time_lost), direction.receiving_qp(),
        never ? " The capture has no answer on this connection at all." : "",
        requester.answered() ? tell_queue(requester, requester.messages_in_flight()) : "",
        flow.retry_count ? fmt::format(" (CM set {})", *flow.retry_count) : "");

    if (!sure)
        finding.summary += " If the capture holds one direction only, the answers may just be out of view.";

    const Sent* awaited = requester.entry_at(requester.acknowledged());
    const bool arrives_here = awaited == nullptr || awaited->seen != Seen::missing;
    finding.suspect = arrives_here ? direction.receivers_side() + ", or its QP" : direction.senders_side();
    draft.blamed = arrives_here ? direction.receiver.address : direction.sender.address;
    finding.advice =
        never
            ? fmt::format(
                  "That {0} is reachable with this GID index, VLAN and priority, that its QP has the number "
                  "and first PSN that the sender was given and is ready to receive, and that its answers "
                  "have a route back. A capture on {0} shows whether the requests arrive.",
                  direction.receiving_host())
            : fmt::format(
                  "Whether the process on {0} exited or its QP went into error, and dmesg and the link "
                  "state there and on the switches. A capture on {0} shows whether the requests arrive.",
                  direction.receiving_host());
    found.add(std::move(draft));
}

Draft black_hole(const Direction& direction, Confidence confidence, std::string summary,
                 bool on_senders_side) {
    Draft draft(FindingKind::mtu_black_hole,
                confidence == Confidence::likely ? Severity::error : Severity::warning, confidence, {});
    draft.events = 1;
    draft.finding.summary = std::move(summary);
    draft.blamed = on_senders_side ? direction.sender.address : direction.receiver.address;
    draft.finding.suspect =
        fmt::format("an MTU that is too small between the capture point and {}", to_string(*draft.blamed));
    draft.finding.advice = direction.on_ethernet()
                               ? fmt::format(
                                     "The MTU of every port on the way (ip link, and the switches' "
                                     "giant-frame counters) against active_mtu "
                                     "in ibv_devinfo on both hosts; ping -M do with a large size tests it. "
                                     "In ethtool -S, a rising "
                                     "rx_oversize_pkts_phy means that the receiver's own port drops the "
                                     "packets, rx_discards_phy that it "
                                     "lacks buffers, and neither that they never get there.")
                               : "The QPs' path MTU against the MTU of each port on the way (smpquery "
                                 "portinfo), and port_xmit_discards.";
    return draft;
}

/// Larger by more than headers differ.
bool dwarfs(std::uint32_t size, std::uint32_t other) { return size > other + 128; }

/// A NAK shows that some later packet arrived. Whether that can have been a small one.
bool has_small_follower(const Requester& requester, const Sent& large) {
    for (Psn psn = large.psn + 1; psn < std::min(requester.frontier(), large.psn + 4096); ++psn) {
        const Sent* entry = requester.entry_at(psn);
        if (entry != nullptr && !entry->is_hole() && dwarfs(large.size, entry->size)) return true;
    }
    return false;
}

void examine_large_request(const Direction& direction, const Sent& awaited, const Retries* retries,
                           Case& found) {
    // No link has an MTU below IPv6's least, and path MTUs up to 1024 stay under it.
    constexpr std::uint32_t least_link_mtu = 1280;
    const Requester& requester = direction.requests->requester;
    const std::uint32_t delivered = direction.out.largest_delivered;
    const auto names_it = [&](const OpenNak& nak) {
        return nak.psn == awaited.psn && nak.clue == Clue::request_lost_after;
    };
    const Recovery& recovery = *direction.recovery();
    const bool refused =
        std::ranges::any_of(recovery.naks, names_it) || (recovery.pass.nak && names_it(*recovery.pass.nak));
    const bool retried = retries != nullptr && retries->timeouts.count >= 1;
    const bool small_ones_pass = delivered > 0 || direction.connection.pairing == Pairing::cm || refused ||
                                 (requester.answered() && has_small_follower(requester, awaited));
    if (!dwarfs(awaited.size, delivered) || !small_ones_pass || (!refused && !retried)) return;
    if (refused && !has_small_follower(requester, awaited)) return;
    const bool plausible = awaited.size > least_link_mtu;
    const bool fails_alike = retried && retries->rounds >= 2;
    // Too small for a likely MTU, it must at least be shown that later, smaller packets arrive.
    if (!plausible && !(fails_alike && direction.clue(Clue::request_lost_after).count > 0)) return;

    Draft draft = black_hole(
        direction, fails_alike && plausible ? Confidence::likely : Confidence::possible,
        fmt::format("A packet of {} bytes from {} to {} (frame {}) passed the capture point and was never "
                    "acknowledged{}. "
                    "Smaller ones get through{}.",
                    awaited.size, direction.sending_qp(), direction.receiving_qp(),
                    FrameNumber{awaited.frame}, fails_alike ? ", however often it was sent" : "",
                    delivered > 0
                        ? fmt::format(": the largest acknowledged on this path had {} bytes", delivered)
                        : ""),
        false);
    draft.cite(std::array{FrameNumber{awaited.frame}, awaited.latest_frame()});
    draft.cite(direction.clue(Clue::request_lost_after).frames());
    found.add(std::move(draft));
}

void examine_black_hole(const Direction& direction, const Retries* retries, Case& found) {
    const Requester& requester = direction.requests->requester;
    const Sent* awaited = requester.entry_at(requester.acknowledged());
    const bool answers_in_view =
        requester.answered() || direction.back.responses > 0 || direction.connection.pairing == Pairing::cm;
    if (awaited == nullptr || !answers_in_view || direction.recovery()->refusal) return;
    if (!awaited->is_hole() && !awaited->is_read())
        return examine_large_request(direction, *awaited, retries, found);
    if (retries == nullptr || retries->rounds < 2) return;

    // The packets that fail are out of view here, so all that can be said is that no full one was ever seen.
    const std::uint32_t mtu = requester.mtu().proven() != 0 ? requester.mtu().proven() : PathMtu::largest;
    if (awaited->seen == Seen::missing && direction.out.largest_delivered < mtu && mtu > 1024) {
        Draft draft = black_hole(direction, retries->rounds > 2 ? Confidence::likely : Confidence::possible,
                                 fmt::format("PSN {} from {} to {} never reached the capture point, though "
                                             "the sender went back to it {} and smaller "
                                             "packets behind it came each time.",
                                             wrap(requester.acknowledged()), direction.sending_qp(),
                                             direction.receiving_qp(), times(retries->rounds)),
                                 true);
        draft.cite(std::array{FrameNumber{awaited->frame}});
        draft.cite(retries->timeouts.frames());
        found.add(std::move(draft));
    } else if (awaited->is_read() && awaited->has_remote() && std::min(awaited->remote.length, mtu) > 1024 &&
               direction.back.largest_response <= 1024) {
        Draft draft = black_hole(direction, Confidence::possible,
                                 fmt::format("{} asked {} for a READ of {} in vain, and no READ response "
                                             "over 1,024 bytes ever came that way, though "
                                             "small packets did.",
                                             direction.sending_qp(), direction.receiving_qp(),
                                             format_count(awaited->remote.length, "byte")),
                                 false);
        draft.cite(std::array{FrameNumber{awaited->frame}, awaited->latest_frame()});
        found.add(std::move(draft));
    }
}

}  // namespace

void examine_silence(const Direction& direction, Case& found) {
    const Recovery* recovery = direction.recovery();
    if (recovery == nullptr) return;
    const Retries* retries = last_retries(direction.requests->requester);
    // One retry at the end of a capture may simply not have been answered yet.
    const bool hopeless = retries != nullptr && retries->timeouts.count >= 2;
    if (hopeless) examine_no_response(direction, *retries, found);
    examine_timeouts(direction, *recovery, hopeless ? retries->timeouts : Tally{}, found);
    examine_black_hole(direction, retries, found);
}

}  // namespace rdmascope::analysis
