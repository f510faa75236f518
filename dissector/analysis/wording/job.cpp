// Words for the hosts that hold a job up.
#include "dissector/analysis/wording/steps.hpp"

namespace rdmascope::analysis {
namespace {

/// "192.0.2.3 (rank 2)".
std::string with_ranks(const std::string& host, const std::vector<std::uint32_t>& ranks) {
    return ranks.empty()
               ? host
               : fmt::format("{} (rank{} {})", host, ranks.size() > 1 ? "s" : "", fmt::join(ranks, ", "));
}

std::string share_of_job(double share) { return fmt::format("about {:.0f}% of the job's time", 100 * share); }

CheckStep check_gpus(const std::string& host) {
    return {host, "nvidia-smi -q -d PERFORMANCE,TEMPERATURE,ECC",
            "If the job uses GPUs: look for a slowdown that is Active, and for errors."};
}

}  // namespace

Words word(const facts::Straggler& straggler, const Names& names) {
    using Role = facts::Straggler::Role;
    const std::string& host = names.sending_host;
    Paragraph text;
    text.say("{} is late again and again, and keeps a job of {} waiting.", with_ranks(host, straggler.ranks),
             format_count(straggler.hosts, "host"))
        .say("It was late by about {} in each of {}, which is {}.",
             format_duration(straggler.time /
                             static_cast<Nanoseconds>(std::max<std::uint64_t>(1, straggler.rounds))),
             format_count(straggler.rounds, "round"), share_of_job(straggler.lateness.share));
    // In the order of Lateness::Sign.
    constexpr std::array<std::string_view, 3> signs{
        "After its last input, it takes longer to send than the other hosts do.",
        "It has the other hosts' data for the round, and does not send its own.",
        "It is silent while the other hosts begin a round, and they go on only after it has sent."};
    text.add(signs.at(static_cast<std::size_t>(straggler.lateness.sign)));
    if (straggler.role == Role::late_receiver)
        text.say(
            "It is a receiver that is not ready: its peers wait for its NCCL clear-to-send. So it starts the "
            "collective late.");
    if (straggler.role == Role::late_sender)
        text.say(
            "It is a late sender: it has its peers' NCCL clear-to-send, and has no data yet. So its GPU is "
            "late.");
    if (straggler.is_mirrored)
        text.say("If the capture lacks some of its traffic, it may be waiting for another host itself.");
    return {text,
            fmt::format("the application, the CPUs or the GPUs on {}; not the network", host),
            {{host, "top -b -n 1 | head -n 20",
              "Compare with another host. Look for a process that takes the job's CPUs, and for I/O wait."},
             check_gpus(host),
             step::kernel_log(host, "Look for throttling, and for memory or PCIe errors.")}};
}

Words word(const facts::Hang& hang, const Names& names) {
    const std::string& host = names.sending_host;
    Paragraph text;
    text.say("{} has stopped, and a job of {} hangs.", with_ranks(host, hang.ranks),
             format_count(hang.hosts, "host"))
        .say("It sent no request in the last {} of the capture. Before that, its gaps lasted about {}.",
             format_duration(hang.silence), format_duration(hang.usual_gap))
        .say("Other hosts began the next round, and wait. It alone has its input and does not go on.")
        .say("If the job ended normally at that time, with data sent to this host, nothing is wrong.");
    return {text,
            fmt::format("the application on {}; not the network", host),
            {{host, "ps -eo pid,stat,wchan:24,cmd --sort=-rss | head",
              "Find the job's process. State T means that it is stopped, and D that it waits for a disk or a "
              "driver."},
             step::kernel_log(host, "Look for blocked tasks, the OOM killer, and a GPU's Xid errors.")}};
}

Words word(const facts::SlowPath& slow, const Names& names) {
    const SlowLink& link = slow.link;
    const std::string& host = names.sending_host;
    Paragraph text;
    text.say("The link of {} is slow, and keeps a job of {} waiting.", host,
             format_count(slow.hosts, "host"));
    if (link.round_trip != 0) {
        text.say("An ACK takes at least {} where this host is part of the path, and {} elsewhere.",
                 format_duration(link.round_trip), format_duration(link.usual_round_trip));
    } else {
        text.say("The packets of one message leave it at {}, and leave the other hosts at {}.",
                 format_rate(link.bits_per_second), format_rate(link.usual_bits_per_second));
    }
    text.say("The adapter sends these by itself, so the application is not the cause.")
        .say("This costs {}.", share_of_job(link.share));
    return {text,
            fmt::format("the link of {}: its adapter, its cable, or the way to its switch", host),
            {{host, "ibv_devinfo -v | grep -E 'hca_id|active_(speed|width)'",
              "Compare with another host. A link may have come up at a lower speed."},
             {host, "grep '' /sys/class/infiniband/*/device/{current,max}_link_{speed,width}",
              "This is the adapter's PCIe link. Its current speed and width should be its maximum."},
             step::drops(host, names)}};
}

void tell_points(const std::vector<LossBetweenPoints>& losses, Words& words) {
    Paragraph text;
    text.add(words.summary);
    const LossBetweenPoints* most = nullptr;
    for (const LossBetweenPoints& loss : losses) {
        const std::string packets = fmt::format("{} from {} to {}", format_count(loss.packets, "packet"),
                                                to_string(loss.from), to_string(loss.to));
        if (loss.missing_at.empty()) {
            text.say("{} reached {}, and got lost after that capture point.", packets, loss.seen_at);
        } else {
            text.say("{} passed {} and never reached {}.", packets, loss.seen_at, loss.missing_at);
        }
        if (most == nullptr || loss.packets > most->packets) most = &loss;
    }
    words.summary = text;
    if (most == nullptr) return;
    words.suspect =
        most->missing_at.empty()
            ? fmt::format("the path between the capture point on {} and {}, including that host's adapter",
                          most->seen_at, to_string(most->to))
            : fmt::format("the network between the capture points on {} and on {}", most->seen_at,
                          most->missing_at);
}

}  // namespace rdmascope::analysis
