// Words for what routers and switches say that they dropped.
#include "dissector/analysis/wording/steps.hpp"

namespace rdmascope::analysis {
namespace {

/// "switch 203.0.113.7, input port 7, output port 21".
std::string tell_place(const event::DropNotice& notice) {
    std::string text = "switch " + to_string(notice.reporter);
    if (notice.input_port != 0) text += fmt::format(", input port {}", notice.input_port);
    if (notice.output_port != 0) text += fmt::format(", output port {}", notice.output_port);
    return text;
}

std::string tell_sflow(const NoticeSummary& notice) {
    return fmt::format("sFlow reports {} at {}: {}.", format_count(notice.notices.count, "drop"),
                       tell_place(notice.notice), name(notice.notice.reason));
}

CheckStep check_switch(const event::DropNotice& notice, const Names& names) {
    const std::uint32_t port = notice.output_port != 0 ? notice.output_port : notice.input_port;
    std::string look_for = port != 0 ? fmt::format("Find the port with ifIndex {} on the switch {}.", port,
                                                   to_string(notice.reporter))
                                     : fmt::format("Find the switch {}.", to_string(notice.reporter));
    look_for += notice.reason == wire::DropReason::no_buffer
                    ? " Check its buffers, and PFC and ECN for this traffic's priority."
                    : " Check its settings for this reason.";
    return step::trace_route(names, look_for + " This command shows the way to it.");
}

/// Says whose fault a router's drop is, and what to check.
void advise_on_icmp(const facts::Dropped& dropped, const Names& names, Words& words) {
    using enum wire::DropReason;
    const event::DropNotice& notice = dropped.notice.notice;
    const std::string reporter = to_string(notice.reporter);
    if (wire::is_about_size(notice.reason)) {
        words.suspect = fmt::format("the MTU of the link behind {}", reporter);
        words.steps = {
            step::reach(names, dropped.notice.size, "If it fails, raise the MTU of every port on the way."),
            step::path_mtu(names.sending_host,
                           "Or set the QPs' path MTU lower. It must be at least 100 bytes below the smallest "
                           "link MTU.")};
    } else if (notice.reason == ttl_exceeded && !dropped.may_be_loop) {
        words.suspect =
            fmt::format("the hop_limit that the application on {} gave its QP", names.sending_host);
        words.steps = {step::trace_route(
            names, "Count the routers. The hop_limit in the QP's address must be higher. 64 is usual.")};
    } else if (notice.reason == ttl_exceeded) {
        words.suspect = fmt::format("a routing loop through {}", reporter);
        words.steps = {step::trace_route(names, "In a loop, the same routers appear again and again.")};
    } else if (notice.reason == beyond_scope) {
        words.suspect = fmt::format("the GID index on {}", names.sending_host);
        words.steps = {step::gids(names.sending_host,
                                  "Choose the index of a RoCE v2 GID that does not begin with fe80.")};
    } else if (notice.reason == port_unreachable || notice.reason == protocol_unreachable) {
        words.suspect = fmt::format(
            "{}, whose kernel got the packets: RoCEv2 is not on for that interface, or a firewall refuses it",
            reporter);
        words.steps = {
            step::gids(reporter, fmt::format("There must be a RoCE v2 GID for {}.", names.receiving_host))};
    } else {
        words.suspect =
            fmt::format("the {} of {}",
                        wire::is_about_filter(notice.reason) ? "filter rules" : "routes and links", reporter);
        words.steps = {
            step::trace_route(names, "See where it ends. The routers on the way must pass UDP port 4791.")};
    }
}

}  // namespace

Words word(const facts::Dropped& dropped, const Names& names) {
    const NoticeSummary& notice = dropped.notice;
    const bool is_icmp = notice.notice.means == event::DropNotice::Means::icmp;
    Paragraph text;
    text.say("{} dropped packets from {} to {}.",
             (is_icmp ? "" : "The switch ") + to_string(notice.notice.reporter), names.sending_qp,
             names.receiving_qp);
    text.add(is_icmp ? fmt::format("It said so by ICMP, {}: {}.", format_times(notice.notices.count),
                                   name(notice.notice.reason))
                     : tell_sflow(notice));
    if (wire::is_about_size(notice.notice.reason) && notice.size != 0)
        text.say("The packet had {} bytes.", notice.size);
    if (notice.notice.mtu) text.say("The next link's MTU is {}.", *notice.notice.mtu);
    if (notice.notice.reason == wire::DropReason::ttl_exceeded && dropped.hop_limit)
        text.say("At the capture point, the packets had TTL {}.", *dropped.hop_limit);
    if (!dropped.is_in_capture) {
        text.say("The capture does not have this connection itself.");
    } else if (notice.qpn && notice.matched == 0) {
        text.say("The capture does not show that these PSNs were sent again.");
    }
    Words words{text, tell_place(notice.notice), {check_switch(notice.notice, names)}};
    if (is_icmp) advise_on_icmp(dropped, names, words);
    return words;
}

void tell_switches(const std::vector<NoticeSummary>& notices, const Names& names, Words& words) {
    constexpr std::size_t most_told = 3;
    Paragraph text;
    text.add(words.summary);
    for (const NoticeSummary& notice : std::span(notices).first(std::min(notices.size(), most_told)))
        text.add(tell_sflow(notice));
    words.summary = text.say("The dropped packets include PSNs that were lost here.");
    words.suspect =
        fmt::format("{} ({})", tell_place(notices.front().notice), name(notices.front().notice.reason));
    words.steps = {check_switch(notices.front().notice, names)};
}

}  // namespace rdmascope::analysis
