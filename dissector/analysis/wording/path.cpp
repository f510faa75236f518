// Words for what happens on the way between the hosts.
#include "dissector/analysis/wording/steps.hpp"

namespace rdmascope::analysis {
namespace {

void tell_losses(Paragraph& text, const std::string& what, const facts::Losses& losses, const Names& names) {
    if (losses.all() == 0) return;
    std::vector<std::pair<std::uint64_t, std::string>> places;
    const auto add = [&](std::uint64_t count, std::string where) {
        if (count > 0) places.emplace_back(count, std::move(where));
    };
    add(losses.near_sender, fmt::format("between {} and the capture point", names.sending_host));
    add(losses.near_receiver, fmt::format("between the capture point and {}", names.receiving_host));
    add(losses.somewhere, "at a place that this capture cannot show");
    text.say("{} were lost {}.", what, format_times(losses.all()));
    for (const auto& [count, where] : places)
        text.say("This happened {}{}.", places.size() > 1 ? format_times(count) + " " : "", where);
}

CheckStep check_flow_control(const std::string& host) {
    return step::for_each_interface(host, "dcb pfc show dev",
                                    "In a lossless network, PFC must be on for this traffic's priority: "
                                    "here, and on every switch port on the way.");
}

}  // namespace

Words word(const facts::Loss& loss, const Names& names) {
    Paragraph text;
    tell_losses(text, fmt::format("Requests from {} to {}", names.sending_qp, names.receiving_qp),
                loss.requests, names);
    tell_losses(text,
                fmt::format("READ or atomic responses from {} to {}", names.receiving_qp, names.sending_qp),
                loss.responses, names);
    if (loss.requests.near_receiver > 0)
        text.say("The capture has the packet, but {} asked for it again with a NAK.", names.receiving_host);
    if (loss.unexplained_rounds > 0) {
        text.say(
            "{} went back and sent packets again {}, and the capture does not show why. Most likely it got a "
            "NAK.",
            names.sending_qp, format_times(loss.unexplained_rounds));
    }
    if (loss.resent_packets > 0) {
        text.say("The sender repeated {} ({} of its requests).", format_count(loss.resent_packets, "packet"),
                 format_percent(loss.resent_packets, loss.request_packets));
    }
    if (loss.time_lost > 0) text.say("The recovery took {}.", format_duration(loss.time_lost));

    // A host counts the packets that it should have received. A lost response draws no NAK.
    const bool of_requests = loss.requests.all() + loss.unexplained_rounds >= loss.responses.all();
    const std::string& host = of_requests ? names.receiving_host : names.sending_host;
    Words words{text,
                names.stretch,
                {step::drops(host, names),
                 step::counters(host, of_requests ? "out_of_sequence" : "implied_nak_seq_err",
                                "It counts these losses. If it still rises, they go on.")}};
    if (names.on_ethernet) words.steps.push_back(check_flow_control(host));
    return words;
}

Words word(const facts::UnreliableLoss& loss, const Names& names) {
    return {Paragraph()
                .say("The packets from {} to {} have {} in their PSNs, and {} missing.", names.sending_qp,
                     names.receiving_qp, format_count(loss.gaps, "gap"),
                     format_count(loss.packets, "packet") + (loss.packets == 1 ? " is" : " are"))
                .say("This is an unreliable connection (UC), which has no ACKs. So the capture cannot show "
                     "whether the sender skipped "
                     "them, the network lost them, or the capture missed them. After a real gap, the "
                     "receiver drops the whole message."),
            names.stretch + ", or the capture itself",
            {step::drops(names.receiving_host, names),
             step::capture(names.sending_host, names.receiving_host,
                           "If this capture has gaps and no drops, the sender skips PSNs.")}};
}

Words word(const facts::Corruption& corruption, const Names& names) {
    const std::string packets = format_count(corruption.packets, "packet");
    const auto count_at = [&](const std::string& host, std::string look_for) {
        return names.on_ethernet ? step::counters(host, "rx_icrc_encapsulated", std::move(look_for))
                                 : step::drops(host, names);
    };
    if (corruption.is_unheard) {
        Paragraph text;
        text.say("Every packet from {} has a wrong ICRC ({}), and {} accepts none of them.",
                 names.sending_host, packets, names.receiving_host)
            .say("A receiver drops such packets without an answer.")
            .add(corruption.peer_is_sound
                     ? "The other host's packets have no wrong ICRC, so the capture did not spoil them."
                     : "The capture has no packet of the other host, so it may have spoiled the ICRCs "
                       "itself.");
        return {text,
                fmt::format("the RDMA stack on {}, which computes the ICRC wrongly; or NAT on the way",
                            names.sending_host),
                {count_at(names.receiving_host, "If it rises with each packet, the ICRCs really are wrong."),
                 step::capture(names.sending_host, names.receiving_host,
                               "Add -s 0. If the ICRCs are wrong there too, fix the stack: the ICRC also "
                               "covers the IP ID and flags.")}};
    }
    if (corruption.all_wrong) {
        return {
            Paragraph()
                .say("The ICRC is wrong in every whole packet from {} ({}).", names.sending_host, packets)
                .say("That points to the capture and not to the network. So the packets were analysed as if "
                     "it were right."),
            "the capture: it was taken before the adapter fills in the ICRC, or was changed afterwards",
            {count_at("a host that it sends to", "If this does not rise, the ICRCs on the wire are right.")}};
    }
    return {
        Paragraph()
            .say("The ICRC was wrong in {} from {} to {}.", packets, names.sending_qp, names.receiving_qp)
            .say("It was right in that host's other packets. A receiver drops a packet with a wrong ICRC."),
        names.stretch,
        {count_at(names.receiving_host,
                  "It counts these packets. If it rises and no link counts CRC errors, a switch or an "
                  "adapter damages packets inside."),
         step::qp(names.observation.sender, "Note the device. Check its cable and its switch port first.")}};
}

Words word(const facts::Reordering& reordering, const Names& names) {
    Paragraph text;
    text.say("Between {} and {}, {} arrived after later ones.", names.sending_qp, names.receiving_qp,
             format_count(reordering.packets, "packet"));
    if (reordering.naks == 0) {
        text.say(
            "No NAK came of it. Either the receiver accepts packets in any order, or only the capture has "
            "this order.");
        return {text,
                names.stretch,
                {step::counters(names.receiving_host, "out_of_sequence",
                                "If it does not rise, the order does no harm.")}};
    }
    text.say(
        "The receiver drops a packet that comes too early. So it sent {}, and the sender had to repeat "
        "packets.",
        format_count(reordering.naks, "sequence NAK"));
    return {text,
            names.stretch,
            {{names.sending_host, "grep -s Mode /proc/net/bonding/*",
              "A bond in round-robin mode changes the order. Use a mode that hashes by flow."},
             step::trace_route(names,
                               "On these switches, look for adaptive routing or packet spraying. Turn it "
                               "off, or turn on out-of-order placement in both adapters.")}};
}

Words word(const facts::Duplication& duplication, const Names& names) {
    const CheckStep count = step::counters(
        names.receiving_host, "duplicate_request",
        "If it rises, the copies are real: look for flooding or a loop. If not, only the capture has them.");
    if (duplication.mirrored) {
        return {fmt::format(
                    "Packets between {} and {} are in the capture twice. The analysis counts each only once.",
                    names.sending_host, names.receiving_host),
                "the capture: a mirror of both ingress and egress, or of a bond and its member",
                {count}};
    }
    return {fmt::format("The capture has exact copies of {} from {} to {}. A receiver drops them.",
                        format_count(duplication.copies, "packet"), names.sending_qp, names.receiving_qp),
            names.stretch,
            {count}};
}

}  // namespace rdmascope::analysis
