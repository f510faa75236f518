// Findings about the way between the hosts: network_loss, corruption, reordering and duplication.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "dissector/analysis/findings/rules.hpp"
#include "dissector/analysis/units.hpp"

namespace rdmascope::analysis {
namespace {

std::string drop_counters(const Direction& direction, const std::string& hosts) {
    if (!direction.on_ethernet()) {
        return fmt::format(
            "ibqueryerrors for port_xmit_discards, port_rcv_errors and symbol_error on the "
            "switch ports and on {}.",
            hosts);
    }
    return fmt::format(
        "ethtool -S on {} for rx_discards_phy and rx_prio*_buf_discard (buffers) and "
        "rx_crc_errors_phy (cable); if they stand still, the discard counters of the switch ports, "
        "and that PFC and ECN cover this traffic's priority on every hop.",
        hosts);
}

/// A host counts the packets that it should have received. A lost response draws no NAK.
std::string loss_advice(const Direction& direction, bool requests, bool responses) {
    const std::string requester = direction.sending_host(), responder = direction.receiving_host();
    std::vector<std::string> counters;
    if (requests) {
        counters.push_back(fmt::format("out_of_sequence on {} and packet_seq_err on {} count the NAKs",
                                       responder, requester));
    }
    if (responses)
        counters.push_back(fmt::format("implied_nak_seq_err on {} counts gaps in the responses", requester));
    const std::string hosts = !responses ? responder : !requests ? requester : "both hosts";
    return fmt::format("{} In hw_counters, {}.", drop_counters(direction, hosts), fmt::join(counters, "; "));
}

/// NAKs on a flow that was not paired at the time reach no requester, and so leave no clue.
Tally unplaced_naks(const Direction& direction) {
    const Tally clues = direction.clues({Clue::request_lost_before, Clue::request_lost_after,
                                         Clue::request_lost_somewhere, Clue::reordering_nak});
    const bool explained = clues.count > 0 || direction.from_receiver(Flag::nak_rnr).count > 0;
    return explained ? Tally{} : direction.from_receiver(Flag::nak_seq);
}

std::string tell_losses(const Direction& direction, std::string_view what, const Tally& near_sender,
                        const Tally& near_receiver, const Tally& somewhere) {
    std::vector<std::string> parts;
    const auto tell = [&](const Tally& tally, const std::string& where) {
        if (tally.count > 0) parts.push_back(fmt::format("{} {}", times(tally.count), where));
    };
    tell(near_sender, "between " + direction.sending_host() + " and the capture point");
    tell(near_receiver, "between the capture point and " + direction.receiving_host());
    tell(somewhere, "at a place that this capture cannot tell");
    return parts.empty() ? "" : fmt::format("{} were lost {}. ", what, fmt::join(parts, ", and "));
}

void examine_loss(const Direction& direction, Case& found) {
    const Tally near_sender = direction.clues({Clue::request_lost_before, Clue::response_lost_after});
    const Tally near_receiver = direction.clues({Clue::request_lost_after, Clue::response_lost_before});
    const Tally& unexplained = direction.clue(Clue::unexplained_round);
    Tally requests_somewhere = direction.clue(Clue::request_lost_somewhere);
    requests_somewhere.merge(unplaced_naks(direction));
    Tally all = near_sender;
    for (const Tally* more : std::initializer_list<const Tally*>{
             &near_receiver, &requests_somewhere, &direction.clue(Clue::response_lost_somewhere)})
        all.merge(*more);
    const std::uint64_t shown = all.count;
    // Rounds without a visible cause go with whatever else made this sender go back.
    const bool other_cause = direction.clue(Clue::reordering_nak).count > 0 ||
                             direction.from_receiver(Flag::nak_rnr).count > 0 ||
                             direction.from_sender(Flag::timeout).count > 0;
    if (shown == 0 && (unexplained.count == 0 || other_cause)) return;
    all.merge(unexplained);

    Draft draft(FindingKind::network_loss, Severity::warning,
                shown > 0 ? Confidence::proven : Confidence::possible, all);
    Finding& finding = draft.finding;
    const std::string sender = direction.sending_qp(), receiver = direction.receiving_qp();
    finding.summary =
        tell_losses(direction, fmt::format("Requests from {} to {}", sender, receiver),
                    direction.clue(Clue::request_lost_before), direction.clue(Clue::request_lost_after),
                    requests_somewhere) +
        tell_losses(direction, fmt::format("READ or atomic responses from {} to {}", receiver, sender),
                    direction.clue(Clue::response_lost_after), direction.clue(Clue::response_lost_before),
                    direction.clue(Clue::response_lost_somewhere));
    if (direction.clue(Clue::request_lost_after).count > 0) {
        finding.summary +=
            "A request that the capture shows and a NAK asks for passed this point and did not reach "
            "the receiver's transport: it was dropped or overtaken further on, or discarded by the "
            "receiver. ";
    }
    if (unexplained.count > 0) {
        finding.summary +=
            fmt::format("{} went back {} for a reason that the capture does not hold, most likely a NAK. ",
                        sender, times(unexplained.count));
    }
    if (const std::uint64_t resent = direction.from_sender(Flag::retransmission).count; resent > 0) {
        finding.summary +=
            fmt::format("The sender repeated {} ({} of its requests). ", format_count(resent, "packet"),
                        percent(resent, direction.sender.request_packets));
    }
    finding.summary.pop_back();

    finding.suspect = direction.whole_path();
    if (shown > 0 && (near_sender.count == shown || near_receiver.count == shown)) {
        const bool senders = near_sender.count == shown;
        draft.blamed = senders ? direction.sender.address : direction.receiver.address;
        finding.suspect = senders ? direction.senders_side() : direction.receivers_side();
    }
    const Tally responses = direction.clues(
        {Clue::response_lost_before, Clue::response_lost_after, Clue::response_lost_somewhere});
    finding.advice = loss_advice(direction, responses.count != all.count, responses.count != 0);
    // Where most NAKs are known to be for late packets, the rest may well be.
    if (direction.clue(Clue::reordering_nak).count >= shown) finding.confidence = Confidence::possible;
    found.add(std::move(draft));
}

/// UC has no ACKs, so nothing tells the network's loss from the capture's.
void examine_unreliable_loss(const Direction& direction, Case& found) {
    if (direction.requests == nullptr || direction.connection.transport != wire::Transport::uc) return;
    const std::uint64_t skipped = direction.requests->requester.unexplained_gaps();
    if (skipped == 0) return;
    Draft draft(FindingKind::network_loss, Severity::info, Confidence::possible,
                direction.from_sender(Flag::psn_gap));
    draft.finding.summary = fmt::format(
        "The capture lacks {} of the unreliable connection from {} to {}. UC has no ACKs, so it cannot be "
        "told whether "
        "the network or the capture lost them. If it was the network, the receiver dropped those messages "
        "whole.",
        format_count(skipped, "packet"), direction.sending_qp(), direction.receiving_qp());
    draft.finding.suspect = direction.senders_side() + ", or the capture itself";
    draft.finding.advice =
        "The capturing tool's drop count first. Then " + drop_counters(direction, "both hosts");
    draft.blamed = direction.sender.address;
    found.add(std::move(draft));
}

void examine_corruption(const Direction& direction, Case& found) {
    const Tally& damaged = direction.from_sender(Flag::bad_icrc);
    if (damaged.count == 0 || !direction.requests->host->has_good_icrc) return;
    Draft draft(FindingKind::corruption, Severity::warning, Confidence::proven, damaged);
    draft.finding.summary = fmt::format(
        "The ICRC was wrong in {} from {} to {}, and right in that host's others. A receiver drops such "
        "packets.",
        format_count(damaged.count, "packet"), direction.sending_qp(), direction.receiving_qp());
    draft.finding.suspect = direction.senders_side();
    draft.finding.advice = fmt::format(
        "{} on {}, and the CRC and symbol error counters of each hop. If the links count none, a switch or "
        "an adapter "
        "damages or rewrites packets inside.",
        direction.on_ethernet() ? "rx_icrc_encapsulated in hw_counters" : "port_rcv_errors",
        direction.receiving_host());
    draft.blamed = direction.sender.address;
    found.add(std::move(draft));
}

void examine_reordering(const Direction& direction, Case& found) {
    const Tally& late = direction.clue(Clue::late_packet);
    const Tally& naks = direction.clue(Clue::reordering_nak);
    if (late.count + naks.count == 0) return;
    const bool harm = naks.count > 0;
    Draft draft(FindingKind::reordering, harm ? Severity::warning : Severity::info,
                harm ? Confidence::proven : Confidence::likely,
                direction.clues({Clue::late_packet, Clue::reordering_nak}));
    draft.events = std::max<std::uint64_t>(late.count, 1);
    draft.finding.summary =
        fmt::format("Between {} and {}, {} arrived after later ones. ", direction.sending_qp(),
                    direction.receiving_qp(), format_count(draft.events, "packet"));
    if (harm) {
        draft.finding.summary +=
            fmt::format("The receiver discards what comes early, so this drew {} and retransmissions.",
                        format_count(naks.count, "sequence NAK"));
    } else {
        draft.finding.summary +=
            "No NAK was seen for them: the receiver places data out of order, or only the capture "
            "has them in this order.";
    }
    draft.finding.suspect = direction.whole_path();
    draft.finding.advice =
        harm ? "Per-packet load balancing (adaptive routing, packet spraying, a bond in balance-rr) "
               "and route changes. Hash by flow, or turn on out-of-order placement in both adapters."
             : "Nothing, if the fabric is meant to spread packets over several paths.";
    found.add(std::move(draft));
}

void examine_duplication(const Direction& direction, Case& found) {
    const Tally& copies = direction.from_sender(Flag::duplicate);
    if (copies.count == 0) return;
    const Flow& flow = *direction.requests;
    Draft draft(FindingKind::duplication, Severity::info, Confidence::proven, copies);
    // Copies of plain ACKs are not flagged, so a flow of responses says little of the share.
    draft.about_capture = copies.count * 2 > flow.packets - flow.responses && copies.count > 1;
    if (draft.about_capture) {
        draft.finding.summary =
            fmt::format("Packets between {} and {} are in the capture twice. The copies were set aside.",
                        direction.sending_host(), direction.receiving_host());
        draft.finding.suspect = "the capture: a mirror of both ingress and egress, or a bond and its member";
        draft.finding.advice =
            "Mirror one direction of each port, or capture on one interface, to halve the load.";
    } else {
        draft.finding.summary = fmt::format(
            "The capture has exact copies of {} from {} to {}. A receiver drops them.",
            format_count(copies.count, "packet"), direction.sending_qp(), direction.receiving_qp());
        draft.finding.suspect = direction.senders_side();
        draft.finding.advice = fmt::format(
            "duplicate_request in hw_counters on {}: if it rises too, look for flooding or a "
            "loop; if not, only the capture has the copies.",
            direction.receiving_host());
        draft.blamed = direction.sender.address;
    }
    found.add(std::move(draft));
}

}  // namespace

void examine_path(const Direction& direction, Case& found) {
    examine_loss(direction, found);
    examine_unreliable_loss(direction, found);
    examine_corruption(direction, found);
    examine_reordering(direction, found);
    examine_duplication(direction, found);
}

Draft all_icrcs_wrong(const wire::Address& address, const Host& host) {
    Draft draft(FindingKind::corruption, Severity::info, Confidence::possible, host.unproven_icrcs);
    draft.about_capture = true;
    draft.finding.summary = fmt::format(
        "The ICRC is wrong in every whole packet from {} ({}). That points to the capture and not to the "
        "network, so "
        "they were analysed as if it were right.",
        to_string(address), format_count(draft.events, "packet"));
    draft.finding.suspect =
        "the capture: taken before the adapter fills in the ICRC, or sliced, anonymised or rewritten since";
    draft.finding.advice =
        "If that host's requests also go unanswered, its ICRCs really are wrong: see "
        "rx_icrc_encapsulated in the receiver's hw_counters, and look for NAT on the path.";
    return draft;
}

}  // namespace rdmascope::analysis
