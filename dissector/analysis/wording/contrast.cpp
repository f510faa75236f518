// Words for what sets the failing traffic apart from the healthy.
#include "dissector/analysis/wording/steps.hpp"

namespace rdmascope::analysis {
namespace {

using Attribute = facts::Contrast::Attribute;
using Difference = facts::Contrast::Difference;

/// What follows "use".
std::string tell_value(Attribute attribute, std::int64_t value) {
    using enum facts::Contrast::Attribute;
    switch (attribute) {
        case network: return std::string(name(static_cast<wire::Network>(value)));
        case p_key: return fmt::format("P_Key {:#06x}", value);
        case link_local: return value != 0 ? "a link-local GID (fe80::)" : "a routable GID";
        case vlan:
            return value == Difference::none ? "no VLAN tag"
                   : value == 0              ? "a VLAN tag with ID 0 (a priority tag)"
                                             : fmt::format("VLAN {}", value);
        case vni: return value == Difference::none ? "no tunnel" : fmt::format("VNI {}", value);
        case dscp: return fmt::format("DSCP {}", value);
        case priority: return fmt::format("priority {}", value);
        case ecn: return value != 0 ? "ECN" : "no ECN";
        case hop_limit: return fmt::format("TTL {}", value);
        case source_port: return fmt::format("UDP source port {}", value);
        case size: return fmt::format("packets of {} bytes or more", value);
        case long_messages:
            return value != 0 ? "messages of more than one packet" : "only messages of one packet";
        case operation: return fmt::format("mostly {}", name(static_cast<wire::Operation>(value)));
    }
    return {};
}

std::string tell_others(const Difference& difference) {
    constexpr std::size_t most_listed = 3;
    if (difference.attribute == Attribute::size)
        return fmt::format("packets of at most {} bytes", difference.others.back());
    if (difference.others.size() > most_listed) return "other values";
    std::vector<std::string> values;
    for (const std::int64_t value : difference.others)
        values.push_back(tell_value(difference.attribute, value));
    return fmt::to_string(fmt::join(values, " or "));
}

/// What treats packets differently by this attribute, and how to check it.
std::pair<std::string_view, CheckStep> advise_on(Attribute attribute, const Names& names) {
    using enum facts::Contrast::Attribute;
    const std::string& host = names.sending_host;
    switch (attribute) {
        case dscp:
        case priority:
        case ecn:
            return {
                "the queue that the switches and adapters give it",
                step::for_each_interface(host, "dcb app show dev",
                                         "This maps each DSCP to a priority. Give these QPs the traffic "
                                         "class of the healthy ones (NCCL_IB_TC, UCX_IB_TRAFFIC_CLASS).")};
        case vlan:
        case vni:
            return {"a port on the way that does not accept it",
                    {names.receiving_host, "ip -d link show",
                     "This host, and each switch port on the way, must accept packets with that tag."}};
        case source_port:
            return {
                "the one ECMP path or bond link that it leads to",
                step::trace_route(
                    names,
                    "On these switches, look for one of several equal links that counts errors or drops.")};
        case hop_limit:
            return {
                "a router that it does not get past, or a different route",
                step::trace_route(names, "The QP's hop_limit must be higher than the number of routers.")};
        case network:
        case link_local:
            return {"the GID index",
                    step::gids(host, "Use the same kind of GID as the healthy connections.")};
        case p_key:
            return {"the P_Key index",
                    {names.receiving_host, "grep -v 0x0000 /sys/class/infiniband/*/ports/*/pkeys/*",
                     "This host must be a member of that partition."}};
        case size:
        case long_messages:
            return {"the MTUs and buffers on the way",
                    step::path_mtu(
                        names.receiving_host,
                        "Both QPs must have the same path MTU, and every port on the way must carry it.")};
        case operation: break;
    }
    return {"what the receiver does with it",
            step::qp(names.observation.receiver,
                     "This names the process. Its QP and its memory must allow this operation.")};
}

std::string tell_novelty(const facts::Contrast& contrast) {
    constexpr std::uint32_t fewest_messages = 3;
    const Novelty& novelty = contrast.novelty;
    if (novelty.messages_before < fewest_messages) return "";
    const std::string before = format_count(novelty.messages_before, "message");
    if (novelty.is_first_of_operation)
        return fmt::format("The failing message is a {}, and none of the {} before it was.",
                           name(contrast.operation), before);
    if (!novelty.is_first_long) return "";
    return fmt::format(
        "The failing message has more than one packet, and each of the {} before it had only one. The two "
        "QPs may have different path MTUs.",
        before);
}

}  // namespace

void tell_contrast(const facts::Contrast& contrast, const Names& names, Words& words) {
    constexpr std::size_t most_differences = 3;
    Paragraph text;
    words.summary = Paragraph().add(words.summary).add(tell_novelty(contrast));
    text.add(words.others);
    if (contrast.still_answered != 0) {
        text.say("Meanwhile {} still answered {}, so the host and its link were up.", names.receiving_host,
                 format_count(contrast.still_answered, "other connection"));
        if (contrast.has_own_port && contrast.differences.empty())
            text.say("This one has its own UDP source port, so it may take another ECMP path.");
        words.suspect =
            fmt::format("this one QP on {}, or the one path that its packets take; not the whole host",
                        names.receiving_host);
    }
    for (const Difference& difference :
         std::span(contrast.differences).first(std::min(contrast.differences.size(), most_differences))) {
        const std::string value = tell_value(difference.attribute, difference.value);
        text.add(contrast.troubled == 1   ? fmt::format("The failing connection uses {}.", value)
                 : contrast.troubled == 2 ? fmt::format("Both failing connections use {}.", value)
                                          : fmt::format("All {} failing connections use {}.",
                                                        fmt::group_digits(contrast.troubled), value));
        text.say("{} {} {}.", format_count(difference.unlike, "healthy connection"),
                 difference.unlike == 1 ? "uses" : "use", tell_others(difference));
        if (difference.alike != 0)
            text.say("{} with {} had no trouble.", format_count(difference.alike, "connection"), value);
    }
    words.others = text;
    if (contrast.differences.empty()) return;
    const Difference& first = contrast.differences.front();
    auto [place, check] = advise_on(first.attribute, names);
    words.suspect = fmt::format("{}, and {}. Otherwise {}", tell_value(first.attribute, first.value), place,
                                words.suspect);
    std::erase_if(words.steps,
                  [command = check.command](const CheckStep& one) { return one.command == command; });
    words.steps.insert(words.steps.begin(), std::move(check));
}

}  // namespace rdmascope::analysis
