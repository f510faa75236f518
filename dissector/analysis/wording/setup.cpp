// Words for connections that do not come up, or whose ends were set up differently.
#include "dissector/analysis/wording/steps.hpp"

namespace rdmascope::analysis {
namespace {

CheckStep check_listeners(const std::string& host, std::string look_for) {
    return {host, "rdma resource show cm_id | grep LISTEN", std::move(look_for)};
}

std::string callee(const HandshakeSummary& handshake, const Names& names) {
    const std::optional<std::uint16_t> port = wire::port_of_service(handshake.service_id);
    return port ? fmt::format("{} port {}", names.receiving_host, *port) : names.receiving_host;
}

Words tell_rejection(const HandshakeSummary& handshake, const Names& names) {
    const std::uint16_t reason = handshake.reject_reason.value_or(0);
    const std::string& rejecter = handshake.rejected_by_active ? names.sending_host : names.receiving_host;
    Paragraph text;
    text.say("A connection from {} to {} was rejected by {}.", names.sending_host, callee(handshake, names),
             rejecter)
        .add(handshake.reject_reason
                 ? fmt::format("The CM reason is {}: {}.", reason, wire::reject_reason_name(reason))
                 : "The snap length cut the reason off.");
    const bool may_lack_listener = reason == wire::reject_reason::consumer && !handshake.rejected_by_active;
    if (may_lack_listener)
        text.say("Either the application refused, or it listens on this port with another address.");
    Words words{text, "the software on " + rejecter};
    if (may_lack_listener || reason == wire::reject_reason::invalid_service_id)
        words.steps.push_back(check_listeners(
            rejecter, fmt::format("A server must listen on {}, or on that port with all addresses.",
                                  callee(handshake, names))));
    if (reason != wire::reject_reason::invalid_service_id)
        words.steps.push_back(step::kernel_log(rejecter,
                                               "Look for the reason here and in the application's log. Both "
                                               "hosts must agree on MTU, GID and partition."));
    return words;
}

}  // namespace

Words word(const facts::ConnectFailure& failure, const Names& names) {
    const HandshakeSummary& handshake = failure.handshake;
    const bool has_reject = handshake.rejects.count != 0;
    if (has_reject && handshake.reject_reason != wire::reject_reason::timeout)
        return tell_rejection(handshake, names);

    const Tally& requests = handshake.requests;
    const std::string target = callee(handshake, names);
    Paragraph text;
    if (has_reject && !handshake.rejected_by_active) {
        text.say("{} accepted a connection from {}, but got no answer to its reply.", target,
                 names.sending_host);
    } else if (handshake.answered && !has_reject) {
        text.say("The connection from {} to {} came up {} late.", names.sending_host, target,
                 format_duration(requests.time_lost));
    } else {
        text.say("{} asked {} for a connection, and got no answer{}.", names.sending_host, target,
                 handshake.answered ? " in time" : "");
    }
    const bool has_told_time = handshake.answered && !has_reject;
    if (requests.count > 1)
        text.say("The caller sent its request (CM REQ) {}{}.", format_times(requests.count),
                 has_told_time ? "" : " over " + format_duration(requests.time_lost));
    if (handshake.new_ids != 0)
        text.say("It began anew under another communication ID {}.", format_times(handshake.new_ids));
    if (has_reject)
        text.say("Then {} gave up, and said so with REJ 4 (timeout).",
                 handshake.rejected_by_active ? names.sending_host : names.receiving_host);
    if (handshake.is_pending) {
        text.say("An MRA shows that the request arrived, and that the application had not accepted it yet.");
        return {
            text,
            fmt::format("the software on {}, which accepts connections too slowly", names.receiving_host),
            {check_listeners(
                names.receiving_host,
                "This names the process. Look there for a blocked thread or a long queue of connections.")}};
    }
    const std::string& silent =
        has_reject && !handshake.rejected_by_active ? names.sending_host : names.receiving_host;
    return {text,
            fmt::format("the path between {} and {}, or that host", names.capture_point, silent),
            {step::reach(names, 0,
                         "If it fails, fix the route or the VLAN. If only the first ping is slow, the "
                         "neighbour was not resolved in time."),
             step::gids(names.receiving_host,
                        "There must be a GID for this address, with the caller's RoCE version."),
             step::drops(silent, names)}};
}

Words word(const facts::MpaReject& /*reject*/, const Names& names) {
    return {
        fmt::format("An iWARP connection from {} was rejected by {}. Its MPA reply has the reject bit set.",
                    names.sending_qp, names.receiving_qp),
        "the software on " + names.receiving_host,
        {step::kernel_log(names.receiving_host,
                          "Look for the reason here and in the application's log. Both hosts must agree on "
                          "the MPA version and the READ depth.")}};
}

Words word(const facts::SettingsMismatch& mismatch, const Names& names) {
    using enum facts::SettingsMismatch::Setting;
    const Envelope &ours = mismatch.sender, &theirs = mismatch.receiver;
    const auto tell = [&](const auto& sender_uses, const auto& receiver_uses, std::string_view what,
                          const auto& check) {
        return Words{Paragraph()
                         .say("{} sends with {}, but {} sends with {}.", names.sending_host, sender_uses,
                              names.receiving_host, receiver_uses)
                         .say("Both repeat their requests, and neither answers the other."),
                     fmt::format("{} that the applications on {} and {} chose", what, names.sending_host,
                                 names.receiving_host),
                     {check(names.sending_host), check(names.receiving_host)}};
    };
    if (mismatch.setting == p_key) {
        return tell(fmt::format("P_Key {:#06x}", ours.p_key), fmt::format("P_Key {:#06x}", theirs.p_key),
                    "the P_Key index", [](const std::string& host) {
                        return CheckStep{host, "grep -v 0x0000 /sys/class/infiniband/*/ports/*/pkeys/*",
                                         "The lower 15 bits must be the same on both hosts, and one of them "
                                         "must have the top bit set."};
                    });
    }
    if (mismatch.setting == vlan) {
        return tell(
            fmt::format("VLAN {}", ours.vlan.value_or(0)), fmt::format("VLAN {}", theirs.vlan.value_or(0)),
            "the GID index", [](const std::string& host) {
                return CheckStep{host, "grep -s . /sys/class/infiniband/*/ports/*/gid_attrs/ndevs/*",
                                 "Choose a GID index whose interface is in the same VLAN on both hosts."};
            });
    }
    return tell(name(ours.network), name(theirs.network), "the GID index", [](const std::string& host) {
        return step::gids(host, "Choose a GID index with the same RoCE version on both hosts.");
    });
}

Words word(const facts::PsnMismatch& mismatch, const Names& names) {
    Paragraph text;
    text.say("{} sends from PSN {} on, but {} expects PSN {}.", names.sending_qp, mismatch.sent,
             names.receiving_qp, mismatch.expected)
        .add(!mismatch.by_nak ? "The receiver takes each request for an old one, and acknowledges a PSN that "
                                "was never sent."
                              : "The receiver asks for that PSN with a NAK. It never comes, and the sender "
                                "repeats its own.")
        .say(
            "{} the two ends were given different first PSNs, and no request is accepted. This often "
            "happens when only one end is reset.",
            mismatch.may_be_loss ? "Possibly" : "So");
    std::vector steps{step::qp(names.observation.sender,
                               "Note its sq-psn. After a reconnect, the application must set it anew."),
                      step::qp(names.observation.receiver, "Its rq-psn must be the sender's sq-psn.")};
    std::string suspect = fmt::format("the setup of the two QPs: sq_psn on {} must equal rq_psn on {}",
                                      names.sending_host, names.receiving_host);
    if (!mismatch.may_be_loss) return {text, suspect + "; not the network", steps};
    text.say(
        "Or the first packets are lost each time before the capture point, for example because they are too "
        "large.");
    steps.push_back(step::drops(names.sending_host, names));
    return {text, suspect + "; or the MTU before the capture point", steps};
}

}  // namespace rdmascope::analysis
