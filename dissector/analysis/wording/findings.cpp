#include "dissector/analysis/wording/phrases.hpp"

namespace rdmascope::analysis {
namespace {

using Scope = Sharing::Scope;

std::string name_of(const Party& party) {
    std::string text = to_string(party.address);
    if (party.qpn) text += fmt::format(" QP {:#x}", *party.qpn);
    if (party.tcp_port) text += fmt::format(" port {}", *party.tcp_port);
    if (party.inner_address) text += fmt::format(" (IPoIB {})", to_string(*party.inner_address));
    return text;
}

/// The words so far are those for the worst connection. This adds the others, and what they all share.
void tell_sharing(const Conclusion& conclusion, Words& words) {
    constexpr std::size_t fewest_hosts_for_incast = 4;
    const Sharing& sharing = conclusion.sharing;
    const Tally& evidence = conclusion.evidence;
    const std::vector<wire::Address>& ends = sharing.common_ends;
    std::string whose;
    if (ends.size() == 2) whose = fmt::format(" between {} and {}", to_string(ends[0]), to_string(ends[1]));
    if (ends.size() == 1) whose = " of " + to_string(ends[0]);
    if (ends.empty() && sharing.scope == Scope::fabric) whose = " of " + format_count(sharing.hosts, "host");
    const bool about_capture = sharing.scope == Scope::capture;
    const bool counts_connections = conclusion.streams.size() == sharing.members;

    Paragraph text;
    text.say("This is {} of {}{} with this finding.",
             about_capture || evidence.time_lost == 0 ? "one" : "the worst",
             format_count(sharing.members, counts_connections ? "connection" : "case"), whose);
    if (evidence.count > sharing.members && !about_capture)
        text.say("On all of them, it happened {}.", format_times(evidence.count));
    // Effects tell their own time.
    if (evidence.time_lost != 0 && conclusion.effects.empty())
        text.say("Their waits add up to {}, but may overlap.", format_duration(evidence.time_lost));
    const bool is_about_drops =
        conclusion.kind == FindingKind::network_loss || conclusion.kind == FindingKind::timeout;
    if (is_about_drops && ends == std::vector{conclusion.observations.front().receiver.address} &&
        sharing.hosts >= fewest_hosts_for_incast) {
        text.say(
            "{} hosts have a connection to {}. If they send at the same time, its switch port overflows "
            "(incast).",
            sharing.hosts - 1, to_string(ends[0]));
    }
    words.others = text;

    if (sharing.scope == Scope::fabric) {
        words.suspect =
            "no single host, but what they share: the fabric, its settings or their software. For the worst "
            "connection: " +
            words.suspect;
    } else if (sharing.scope == Scope::hub && ends.size() == 2) {
        words.suspect = "both hosts, and the whole path" + whose;
    } else if (sharing.scope == Scope::hub && ends.size() == 1) {
        words.suspect = fmt::format(
            "what these connections share: {}, its link and its switch. For the worst connection: {}",
            to_string(ends[0]), words.suspect);
    }
}

}  // namespace

Names::Names(const Observation& observed, const Conclusion& conclusion, std::string_view capture_host)
    : observation(observed),
      sending_host(to_string(observed.sender.address)),
      receiving_host(to_string(observed.receiver.address)),
      sending_qp(name_of(observed.sender)),
      receiving_qp(name_of(observed.receiver)),
      capture_point(capture_host.empty() ? "the capture point"
                                         : fmt::format("the capture point (on {})", capture_host)),
      capturing_host(capture_host.empty() ? "the capturing host" : capture_host),
      host_at_place(observed.place == Place::senders_side ? sending_host : receiving_host),
      on_ethernet(observed.network != wire::Network::infiniband),
      is_explained(conclusion.shares_suspect) {
    const bool ascending = observed.sender.address < observed.receiver.address;
    stretch = observed.place == Place::whole_path
                  ? fmt::format("the whole path between {} and {}", ascending ? sending_host : receiving_host,
                                ascending ? receiving_host : sending_host)
                  : fmt::format("the path between {} and {}, including that host's adapter", capture_point,
                                host_at_place);
}

Words word(const Conclusion& conclusion, std::string_view capture_host) {
    Words words;
    for (const Observation& observation : conclusion.observations) {
        Words more = std::visit(
            [&](const auto& facts) { return word(facts, Names(observation, conclusion, capture_host)); },
            observation.facts);
        if (words.summary.empty()) {
            words = std::move(more);
        } else if (more.summary != words.summary) {
            words.summary += " In the other direction: " + more.summary;
            if (more.suspect != words.suspect) words.suspect += "; and " + more.suspect;
        }
    }
    const Names worst(conclusion.observations.front(), conclusion, capture_host);
    if (conclusion.views) tell_points(conclusion.views->losses, words);
    if (!conclusion.dropped_at.empty()) tell_switches(conclusion.dropped_at, worst, words);
    if (conclusion.sharing.members > 1) tell_sharing(conclusion, words);
    tell_contrast(conclusion.contrast, worst, words);
    return words;
}

}  // namespace rdmascope::analysis
