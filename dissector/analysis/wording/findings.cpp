#include "dissector/analysis/wording/phrases.hpp"

namespace rdmascope::analysis {
namespace {

using Scope = Sharing::Scope;

std::string name_of(const Party& party) {
    std::string text = to_string(party.address);
    if (party.qpn) text += fmt::format(" QP {:#x}", *party.qpn);
    if (party.inner_address) text += fmt::format(" (IPoIB {})", to_string(*party.inner_address));
    return text;
}

/// Puts what the connections share in front of the words for the worst of them.
void tell_sharing(const Conclusion& conclusion, Words& words) {
    const Sharing& sharing = conclusion.sharing;
    const std::vector<wire::Address>& ends = sharing.common_ends;
    std::string whose;
    if (ends.size() == 2) whose = fmt::format(" between {} and {}", to_string(ends[0]), to_string(ends[1]));
    if (ends.size() == 1) whose = " of " + to_string(ends[0]);
    if (ends.empty() && sharing.scope == Scope::fabric) whose = " of " + format_count(sharing.hosts, "host");

    const bool about_capture = sharing.scope == Scope::capture;
    std::string lead =
        fmt::format("Seen on {}{}",
                    format_count(sharing.members, conclusion.streams.empty() ? "host" : "connection"), whose);
    if (conclusion.evidence.count > sharing.members && !about_capture)
        lead += fmt::format(", {} in all", format_times(conclusion.evidence.count));
    if (conclusion.evidence.time_lost != 0) lead += "; the cost is their sum";
    words.summary =
        fmt::format("{}. {}: {}", lead, about_capture ? "For example" : "The worst", words.summary);

    if (sharing.scope == Scope::fabric) {
        words.suspect =
            "no single host, but what they share: the fabric, its settings or their software; for the "
            "worst, " +
            words.suspect;
    } else if (sharing.scope == Scope::hub && ends.size() == 2) {
        words.suspect = "both hosts, and the whole path" + whose;
    } else if (sharing.scope == Scope::hub && ends.size() == 1) {
        words.suspect =
            fmt::format("what these connections share: {}, its link and its switch; for the worst, {}",
                        to_string(ends[0]), words.suspect);
    }
}

}  // namespace

Names::Names(const Observation& observation)
    : sending_host(to_string(observation.sender.address)),
      receiving_host(to_string(observation.receiver.address)),
      sending_qp(name_of(observation.sender)),
      receiving_qp(name_of(observation.receiver)),
      host_at_place(observation.place == Place::senders_side ? sending_host : receiving_host),
      on_ethernet(observation.network != wire::Network::infiniband) {
    const bool ascending = observation.sender.address < observation.receiver.address;
    stretch = observation.place == Place::whole_path
                  ? fmt::format("the whole path between {} and {}", ascending ? sending_host : receiving_host,
                                ascending ? receiving_host : sending_host)
                  : fmt::format("the path between the capture point and {}, that host's adapter included",
                                host_at_place);
}

Words word(const Conclusion& conclusion) {
    Words words;
    for (const Observation& observation : conclusion.observations) {
        Words more =
            std::visit([&](const auto& facts) { return word(facts, Names(observation)); }, observation.facts);
        if (words.summary.empty()) {
            words = std::move(more);
            continue;
        }
        if (more.summary != words.summary) words.summary += " " + more.summary;
        if (more.suspect != words.suspect) words.suspect += "; and " + more.suspect;
    }
    if (conclusion.sharing.members > 1) tell_sharing(conclusion, words);
    return words;
}

}  // namespace rdmascope::analysis
