#include "dissector/analysis/wording/headline.hpp"

#include "dissector/analysis/wording/phrases.hpp"

namespace rdmascope::analysis {
namespace {

std::string describe_whole(const Report& report, Obstacle obstacle, const Reading& reading) {
    if (obstacle == Obstacle::empty_selection) return "no connection in this capture matches the selection";
    if (obstacle != Obstacle::omissions) return describe(report.unjudged.front());
    if (reading.packets == 0U && !reading.recorder && reading.omitted_packets != 0)
        return fmt::format("no trigger fired, so the recorder kept none of {}",
                           format_count(reading.omitted_packets, "packet"));
    return "this is a flight recording, and no summary covers the packets that it left out";
}

std::string list_hosts(const std::vector<wire::Address>& hosts) {
    constexpr std::size_t most_listed = 16;
    if (hosts.empty()) return "The capture has no RDMA packet in that time.";
    std::vector<std::string> names;
    for (const wire::Address& host : std::span(hosts).first(std::min(hosts.size(), most_listed)))
        names.push_back(to_string(host));
    if (hosts.size() > most_listed)
        names.push_back(fmt::format("and {} more", fmt::group_digits(hosts.size() - most_listed)));
    return fmt::format(
        "The capture has these addresses: {}. A log may name a host by another address: NCCL's \"from peer\" "
        "is often not the RDMA one.",
        fmt::join(names, ", "));
}

std::string remedy(const Report& report, Obstacle obstacle) {
    using enum Obstacle;
    switch (obstacle) {
        case one_direction:
            return "With one direction only, loss and timeouts may go unnoticed. Capture both, on one of the "
                   "two hosts if you can.";
        case sample:
        case sflow:
            return "A sample cannot show gaps or timeouts. Capture every packet, or run rdmadump --trigger "
                   "fault on one of the two hosts.";
        case no_acknowledgements: return "Nothing on the wire shows which of these packets arrived.";
        case iwarp:
            return "Only rejects and Terminates are reported. Loss on iWARP is TCP's: see tcp.analysis.flags "
                   "in Wireshark.";
        case esp:
        case psp: return "The transport headers are encrypted. Capture on a host, where the packets are not.";
        case omissions:
            return "Faults, goodput and resent packets outside the windows are unknown. The recorder stores "
                   "its summary at the end of each file. "
                   "It is missing if the recorder is still running, was killed or is an older one. It is "
                   "also missing if tshark is reading live, "
                   "or if another tool has copied the packets.";
        case empty_selection: return list_hosts(report.hosts);
        default: return "These packets are only counted. Loss and timeouts among them go unnoticed.";
    }
}

std::string no_trigger_fired(const Reading& reading) {
    if (!reading.recorder || reading.recorder->is_reduced || reading.recorder->triggers != 0 ||
        reading.packets > 0U)
        return {};
    return fmt::format("No trigger fired: the recorder watched {} and kept none.",
                       format_count(reading.recorder->packets, "packet"));
}

std::string tell_stranger(const Stranger& stranger) {
    using enum Stranger::Kind;
    const auto commonest = [&](const std::string& kind, std::string_view remark) {
        return fmt::format("The commonest unknown traffic in it is {} ({}). {}", kind,
                           format_count(stranger.packets, "packet"), remark);
    };
    constexpr std::string_view may_be_mirror =
        "If that is a mirror's header or a tunnel, the RDMA may be inside it.";
    switch (stranger.kind) {
        case ether_type: return commonest(fmt::format("EtherType {:#06x}", stranger.number), may_be_mirror);
        case gre_type:
            return commonest(fmt::format("a tunnel with protocol type {:#06x}", stranger.number),
                             may_be_mirror);
        case ip_protocol: return commonest(fmt::format("IP protocol {}", stranger.number), may_be_mirror);
        case udp_port:
            return commonest(fmt::format("UDP to port {}", stranger.number),
                             fmt::format("If that is RoCEv2, give --port {}, or use Decode As in Wireshark. "
                                         "If it is a tunnel, the RDMA may be inside it.",
                                         stranger.number));
        case sflow:
            return fmt::format("It has {}, with no RDMA packet in them.",
                               format_count(stranger.packets, "sFlow datagram"));
        case ipoib: break;
    }
    return fmt::format("{}.", ipoib_note);
}

std::string tell_why_no_rdma(const Report& report) {
    Paragraph text;
    if (report.stranger) text.add(tell_stranger(*report.stranger));
    if (report.stranger && report.stranger->kind == Stranger::Kind::ipoib) return text;
    return text.say(
        "RDMA bypasses ordinary capture: the adapter sends and receives it without the kernel. So tcpdump "
        "and Wireshark do not see it "
        "on the network interface. Capture with rdmadump (rdmadump -D lists the ports), or on a mirror "
        "port.");
}

}  // namespace

std::string describe(const Unjudged& unjudged) {
    using enum Obstacle;
    const std::string packets = format_count(unjudged.packets, "packet");
    const std::string connections = format_count(unjudged.connections, "connection");
    const std::string opcode = unjudged.opcode ? fmt::format(" (opcode {:#04x})", *unjudged.opcode) : "";
    switch (unjudged.obstacle) {
        case one_direction:
            return fmt::format("{} on {}, of which the capture has only one direction", packets, connections);
        case sample:
            return fmt::format("{} on {}, which are only a sample of the traffic", packets, connections);
        case sflow: return format_count(unjudged.packets, "sFlow sample") + " of RDMA traffic";
        case no_acknowledgements: return packets + " of UD or UC, which have no ACKs";
        case iwarp: return fmt::format("{} of iWARP, on {}", packets, connections);
        case dc: return packets + " of NVIDIA's DC transport, or of RD" + opcode;
        case mrc: return packets + " of the MRC transport" + opcode;
        case ultra_ethernet: return packets + " of Ultra Ethernet (UDP port 4793)";
        case esp: return packets + " that are encrypted with ESP (IPsec), and may be RoCE";
        case psp: return packets + " that are encrypted with PSP (UDP port 1000), and may be RoCE";
        default: return packets + " of a vendor's own or an unknown transport" + opcode;
    }
}

std::string headline(const Report& report, const Reading& reading) {
    if (report.outcome == Outcome::problems) {
        const std::size_t problems = std::ranges::count_if(report.verdict, [](const Finding& finding) {
            return !finding.caused_by && finding.severity != Severity::info;
        });
        // A knock-on effect may be the only warning.
        return fmt::format("Found {}{}.{}", format_count(std::max<std::size_t>(problems, 1), "problem"),
                           problems > 1 ? ", the worst first" : "",
                           report.obstacle ? " There may be more, because not all could be judged." : "");
    }
    if (report.obstacle)
        return fmt::format("Not judged: {}.", describe_whole(report, *report.obstacle, reading));
    if (report.outcome == Outcome::no_rdma) {
        const std::optional<std::uint64_t> packets =
            reading.recorder ? reading.recorder->packets : reading.packets;
        return fmt::format("No RDMA traffic in this capture{}.",
                           packets ? " of " + format_count(*packets, "packet") : "");
    }
    const std::string connections = format_count(report.judged_connections, "connection");
    if (!report.unjudged.empty())
        return fmt::format("No fault was found in {}, but other traffic was not judged.", connections);
    if (!report.verdict.empty())
        return fmt::format("No harm to the traffic was found in {}, but note:", connections);
    return fmt::format("Healthy{}: no fault was found in {}.",
                       reading.has_warnings ? " as far as it could be read" : "", connections);
}

std::string headline_advice(const Report& report, const Reading& reading) {
    Paragraph text;
    if (report.outcome == Outcome::no_rdma) return tell_why_no_rdma(report);
    if (report.obstacle && report.outcome == Outcome::problems)
        text.say("Not judged: {}.", describe_whole(report, *report.obstacle, reading));
    if (report.obstacle) text.add(remedy(report, *report.obstacle));
    for (const Unjudged& unjudged : report.unjudged) {
        if (unjudged.obstacle != report.obstacle)
            text.say("{}: {}.", report.obstacle ? "Also not judged" : "Not judged", describe(unjudged));
    }
    if (report.obstacle && report.obstacle < Obstacle::omissions && report.outcome == Outcome::not_judged &&
        report.judged_connections != 0)
        text.say("No fault was found in the other {}.",
                 format_count(report.judged_connections, "connection"));
    return text.add(no_trigger_fired(reading));
}

std::string table_headline(const Report& report, const Reading& reading) {
    const std::string advice = headline_advice(report, reading);
    if (report.outcome == Outcome::problems) return report.obstacle ? "There may be more. " + advice : advice;
    Paragraph text;
    if (report.outcome == Outcome::no_rdma) {
        text.say("There is no RDMA in this capture.")
            .add(report.stranger ? tell_stranger(*report.stranger) : "");
        return text.say("RDMA bypasses ordinary capture: choose an rdma- interface.");
    }
    if (report.obstacle || !report.verdict.empty() || !report.unjudged.empty())
        return text.add(headline(report, reading)).add(advice);
    return text
        .say("No trouble found in {}{}.", format_count(report.rdma_packets, "RDMA packet"),
             reading.has_warnings ? ", as far as they could be read" : "")
        .add(advice);
}

}  // namespace rdmascope::analysis
