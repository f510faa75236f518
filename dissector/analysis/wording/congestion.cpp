// Words for a network that slows senders down.
#include "dissector/analysis/wording/steps.hpp"

namespace rdmascope::analysis {
namespace {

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

Words word(const facts::Congestion& congestion, const Names& names) {
    Paragraph text;
    text.say("The way from {} to {} was congested.", names.sending_qp, names.receiving_qp);
    if (congestion.marks > 0)
        text.say("Switches marked {} ({}) with ECN.", format_count(congestion.marks, "packet"),
                 format_percent(congestion.marks, congestion.packets));
    if (congestion.cnps > 0)
        text.say("The receiver sent {} to slow the sender down.", format_count(congestion.cnps, "CNP"));
    if (congestion.cnps > 1 && congestion.cnp_time > 0) {
        text.say("They came within {}, on average one every {}.", format_duration(congestion.cnp_time),
                 format_duration(congestion.cnp_time / static_cast<Nanoseconds>(congestion.cnps - 1)));
    }
    return {text,
            fmt::format("a switch queue on the way to {}{}", names.receiving_host,
                        congestion.marks > 0 ? ", before " + names.capture_point : ""),
            {step::counters(names.receiving_host, "np_ecn_marked|np_cnp_sent",
                            "If they still rise, look for many senders to this host, uneven ECMP hashing, or "
                            "an ECN threshold that is too low."),
             step::counters(names.sending_host, "rp_cnp_",
                            "rp_cnp_handled must rise too. If rp_cnp_ignored rises, congestion control is "
                            "off on this host.")}};
}

Words word(const facts::Pause& pause, const Names& names) {
    std::vector<std::string> parts;
    std::ranges::transform(pause.queues, std::back_inserter(parts), tell_queue);
    const PauseSummary& first = pause.queues.front();
    const std::string mac = fmt::format("{:02x}", fmt::join(first.port, ":"));
    const std::string host = first.host ? to_string(*first.host) : "";
    Paragraph text;
    text.say("{} paused {}.", first.host ? fmt::format("{} (MAC {})", host, mac) : "The port " + mac,
             fmt::join(parts, ", and "));
    if (pause.silent > 0)
        text.say("For {} of that time, no request passed the capture point.", format_duration(pause.silent));
    if (std::ranges::any_of(pause.queues, &PauseSummary::at_most))
        text.say(
            "The link's speed is not known. On a link that is faster than 10 Gb/s, a pause ends sooner.");
    if (pause.covered > 0)
        text.say("The longest pause covers the longest wait of {}.",
                 format_count(pause.covered, "connection"));

    // A pause of the whole link (802.3x) has no counters by priority.
    const std::string counters =
        first.priority == event::Paused::whole_link ? "pause_ctrl|global_pause" : "prio._pause";
    if (!first.host) {
        return {
            text,
            fmt::format("whatever fills the buffers behind {}: a congested link, or a slow receiver", mac),
            {step::port_counters(names.capturing_host, counters,
                                 "If the rx counters rise, the switch pauses this host. Follow the switches' "
                                 "pause counters to the port that pauses first.")}};
    }
    return {text,
            fmt::format("{}, which cannot take the data as fast as it arrives", host),
            {step::port_counters(host, counters, "If the tx counters rise, this host still asks for pauses."),
             {host, "sudo lspci -vv -d ::0200 | grep -E '^[0-9a-f]|LnkSta:'",
              "A PCIe link that is marked as downgraded is too slow. If none is, check the memory bandwidth "
              "and the NUMA placement."}}};
}

Words word(const facts::SharedPort& shared, const Names& names) {
    return {Paragraph()
                .say("All {} from {} to {} use the same UDP source port, {}.",
                     format_count(shared.connections, "connection"), names.sending_host, names.receiving_host,
                     shared.port)
                .say("Bonds and ECMP choose a link by this port, so all of them take the same link. That "
                     "does no harm if there is only one path."),
            fmt::format(
                "the application or driver on {}, which gives every QP the same flow label or source port",
                names.sending_host),
            {step::port_counters(names.sending_host, "tx_bytes_phy",
                                 "Run it twice. If only one link of a bond carries the traffic, give each QP "
                                 "its own flow label, or update the driver.")}};
}

}  // namespace rdmascope::analysis
