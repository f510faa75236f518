// Words for what happens on the way between the hosts.
#include "dissector/analysis/wording/phrases.hpp"

namespace rdmascope::analysis {
namespace {

std::string drop_counters(const Names& names, const std::string& hosts) {
    if (!names.on_ethernet)
        return fmt::format(
            "ibqueryerrors for port_xmit_discards, port_rcv_errors and symbol_error on the switch ports and "
            "on {}.",
            hosts);
    return fmt::format(
        "ethtool -S on {} for rx_discards_phy and rx_prio*_buf_discard (buffers) and rx_crc_errors_phy "
        "(cable); if they stand still, the discard counters of the switch ports, and that PFC and ECN cover "
        "this traffic's priority on every hop.",
        hosts);
}

/// A host counts the packets that it should have received. A lost response draws no NAK.
std::string loss_advice(const Names& names, bool requests, bool responses) {
    std::vector<std::string> counters;
    if (requests)
        counters.push_back(fmt::format("out_of_sequence on {} and packet_seq_err on {} count the NAKs",
                                       names.receiving_host, names.sending_host));
    if (responses)
        counters.push_back(
            fmt::format("implied_nak_seq_err on {} counts gaps in the responses", names.sending_host));
    const std::string hosts = !responses  ? names.receiving_host
                              : !requests ? names.sending_host
                                          : "both hosts";
    return fmt::format("{} In hw_counters, {}.", drop_counters(names, hosts), fmt::join(counters, "; "));
}

std::string tell_losses(const std::string& what, const facts::Losses& losses, const Names& names) {
    std::vector<std::string> parts;
    const auto tell = [&](std::uint64_t count, const std::string& where) {
        if (count > 0) parts.push_back(fmt::format("{} {}", format_times(count), where));
    };
    tell(losses.near_sender, "between " + names.sending_host + " and the capture point");
    tell(losses.near_receiver, "between the capture point and " + names.receiving_host);
    tell(losses.somewhere, "at a place that this capture cannot tell");
    return parts.empty() ? "" : fmt::format("{} were lost {}. ", what, fmt::join(parts, ", and "));
}

std::string tell_queue(const PauseSummary& queue) {
    const Nanoseconds length = queue.paused.time_lost;
    return fmt::format(
        "{} {} ({})",
        queue.priority == event::Paused::whole_link ? "the whole link"
                                                    : fmt::format("priority {}", queue.priority),
        length == 0 ? "briefly" : (queue.at_most ? "for at most " : "for ") + format_duration(length),
        format_count(queue.paused.count, "frame"));
}

}  // namespace

Words word(const facts::Loss& loss, const Names& names) {
    std::string summary =
        tell_losses(fmt::format("Requests from {} to {}", names.sending_qp, names.receiving_qp),
                    loss.requests, names) +
        tell_losses(
            fmt::format("READ or atomic responses from {} to {}", names.receiving_qp, names.sending_qp),
            loss.responses, names);
    if (loss.requests.near_receiver > 0)
        summary += fmt::format(
            "The packet was seen here. {} did not accept it: it was dropped or overtaken further on, or "
            "discarded by the receiver. ",
            names.receiving_host);
    if (loss.unexplained_rounds > 0)
        summary +=
            fmt::format("{} went back {} for a reason that the capture does not hold, most likely a NAK. ",
                        names.sending_qp, format_times(loss.unexplained_rounds));
    if (loss.resent_packets > 0)
        summary += fmt::format("The sender repeated {} ({} of its requests). ",
                               format_count(loss.resent_packets, "packet"),
                               format_percent(loss.resent_packets, loss.request_packets));
    summary.pop_back();
    return {
        summary, names.stretch,
        loss_advice(names, loss.requests.all() + loss.unexplained_rounds != 0, loss.responses.all() != 0)};
}

Words word(const facts::UnreliableLoss& loss, const Names& names) {
    return {fmt::format("The capture lacks {} of the unreliable connection from {} to {}. UC has no ACKs, so "
                        "it cannot be told whether the network or the capture lost them. If it was the "
                        "network, the receiver dropped those messages whole.",
                        format_count(loss.packets, "packet"), names.sending_qp, names.receiving_qp),
            names.stretch + ", or the capture itself",
            "The capturing tool's drop count first. Then " + drop_counters(names, "both hosts")};
}

Words word(const facts::Corruption& corruption, const Names& names) {
    const std::string packets = format_count(corruption.packets, "packet");
    if (corruption.all_wrong) {
        return {fmt::format("The ICRC is wrong in every whole packet from {} ({}). That points to the "
                            "capture and not to the network, so they were analysed as if it were right.",
                            names.sending_host, packets),
                "the capture: taken before the adapter fills in the ICRC, or sliced, anonymised or rewritten "
                "since",
                "If that host's requests also go unanswered, its ICRCs really are wrong: see "
                "rx_icrc_encapsulated in the receiver's hw_counters, and look for NAT on the path."};
    }
    return {fmt::format("The ICRC was wrong in {} from {} to {}, and right in that host's others. A receiver "
                        "drops such packets.",
                        packets, names.sending_qp, names.receiving_qp),
            names.stretch,
            fmt::format("{} on {}, and the CRC and symbol error counters of each hop. If the links count "
                        "none, a switch or an adapter damages or rewrites packets inside.",
                        names.on_ethernet ? "rx_icrc_encapsulated in hw_counters" : "port_rcv_errors",
                        names.receiving_host)};
}

Words word(const facts::Reordering& reordering, const Names& names) {
    const std::string lead = fmt::format("Between {} and {}, {} arrived after later ones. ", names.sending_qp,
                                         names.receiving_qp, format_count(reordering.packets, "packet"));
    if (reordering.naks == 0) {
        return {lead +
                    "No NAK was seen for them: the receiver places data out of order, or only the capture "
                    "has them in this order.",
                names.stretch, "Nothing, if the fabric is meant to spread packets over several paths."};
    }
    return {lead + fmt::format("The receiver discards what comes early, so this drew {} and retransmissions.",
                               format_count(reordering.naks, "sequence NAK")),
            names.stretch,
            "Per-packet load balancing (adaptive routing, packet spraying, a bond in balance-rr) and route "
            "changes. Hash by flow, or turn on out-of-order placement in both adapters."};
}

Words word(const facts::Duplication& duplication, const Names& names) {
    if (duplication.mirrored) {
        return {fmt::format("Packets between {} and {} are in the capture twice. The copies were set aside.",
                            names.sending_host, names.receiving_host),
                "the capture: a mirror of both ingress and egress, or a bond and its member",
                "Mirror one direction of each port, or capture on one interface, to halve the load."};
    }
    return {fmt::format("The capture has exact copies of {} from {} to {}. A receiver drops them.",
                        format_count(duplication.copies, "packet"), names.sending_qp, names.receiving_qp),
            names.stretch,
            fmt::format("duplicate_request in hw_counters on {}: if it rises too, look for flooding or a "
                        "loop; if not, only the capture has the copies.",
                        names.receiving_host)};
}

Words word(const facts::Congestion& congestion, const Names& names) {
    std::vector<std::string> parts;
    if (congestion.marks > 0)
        parts.push_back(fmt::format("switches marked {} ({}) with ECN",
                                    format_count(congestion.marks, "packet"),
                                    format_percent(congestion.marks, congestion.packets)));
    if (congestion.cnps > 0)
        parts.push_back(fmt::format("the receiver sent {} to slow the sender down",
                                    format_count(congestion.cnps, "CNP")));
    if (congestion.cnps > 1 && congestion.duration > 0)
        parts.back() +=
            fmt::format(", one every {} on average",
                        format_duration(congestion.duration / static_cast<Nanoseconds>(congestion.cnps)));
    return {fmt::format("The way from {} to {} was congested: {}.", names.sending_qp, names.receiving_qp,
                        fmt::join(parts, ", and ")),
            fmt::format("a switch queue on the way to {}{}", names.receiving_host,
                        congestion.marks > 0 ? ", before the capture point" : ""),
            fmt::format(
                "np_ecn_marked_roce_packets and np_cnp_sent in hw_counters on {}, and rp_cnp_handled on {}; "
                "many senders to one receiver, uneven ECMP hashing, and the switches' ECN thresholds.",
                names.receiving_host, names.sending_host)};
}

Words word(const facts::Pause& pause, const Names& /*names*/) {
    std::vector<std::string> parts;
    std::ranges::transform(pause.queues, std::back_inserter(parts), tell_queue);
    const std::string port = fmt::format("{:02x}", fmt::join(pause.queues.front().port, ":"));
    std::string summary = fmt::format("The port {} paused {}.", port, fmt::join(parts, ", and "));
    if (pause.silent > 0)
        summary += fmt::format(" For {} of that, no request passed the capture point.",
                               format_duration(pause.silent));
    if (std::ranges::any_of(pause.queues, &PauseSummary::at_most))
        summary +=
            " The link's speed is not known, and a pause ends sooner on a link that is faster than 10 Gb/s.";
    if (pause.covered > 0)
        summary += fmt::format(" The longest pause covers the longest wait of {}.",
                               format_count(pause.covered, "connection"));
    return {
        summary,
        fmt::format("whatever fills the buffers behind {}: a congested link, or a slow receiver", port),
        "rx_prio*_pause_duration and tx_prio*_pause in ethtool -S, and the switches' PFC counters, hop by "
        "hop to the port that pauses first. If that is a host, check its PCIe link and memory bandwidth."};
}

}  // namespace rdmascope::analysis
