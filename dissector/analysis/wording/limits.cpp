#include "dissector/analysis/wording/limits.hpp"

#include "dissector/analysis/wording/phrases.hpp"

namespace rdmascope::analysis {
namespace {

std::string tell_window(const Connection& connection, const End& end) {
    const End& other = &end == &connection.a ? connection.b : connection.a;
    const auto started = [&](wire::Operation operation) {
        return end.operations[static_cast<std::size_t>(operation)];
    };
    const bool reads = started(wire::Operation::read) + started(wire::Operation::atomic) >
                       started(wire::Operation::send) + started(wire::Operation::write);
    const std::uint32_t depth = end.most_messages_in_flight.value_or(1);
    const std::optional<Nanoseconds> round_trip = other.request_packets == 0 && connection.ack_latency
                                                      ? connection.ack_latency->p50
                                                      : end.shortest_round_trip;
    const std::string facts = fmt::format(
        "{} has {} in flight{}", to_string(end.address), format_count(depth, reads ? "READ" : "message"),
        round_trip ? " on a " + format_duration(*round_trip) + " round trip" : "");
    if (reads) return facts + ": raise max_rd_atomic and the send queue's depth, or read more at a time.";
    if (depth <= 2 && other.request_packets != 0)
        return facts + ", and the two ends take turns: send several requests at once, or use a shorter path.";
    return facts + ": raise the send queue's depth, or send larger messages.";
}

/// In a job, a host whose turn it is may be waiting for another, so only a straggler is pointed at.
std::string tell_application(const wire::Address& host, const Report& report) {
    const std::string turn =
        fmt::format("The network has delivered all, and it is the turn of {} to send.", to_string(host));
    const auto row = std::ranges::find(report.host_rows, host, &HostRow::address);
    const bool is_straggler = row != report.host_rows.end() && row->is_straggler();
    if (report.job_coverage == JobJudgement::Coverage::no_job || is_straggler)
        return fmt::format("{} Look at the application on {}.", turn, to_string(host));
    return turn + " It may be computing, or waiting for another host of the job.";
}

}  // namespace

std::string tell_limit(const Connection& connection, const Report& report) {
    const End& end = connection.limited_end();
    const std::string host = to_string(end.address);
    switch (connection.limited_by()) {
        case Limit::window: return tell_window(connection, end);
        case Limit::link:
            return "The path is full: packets follow each other with no pause, or queue up on the way. "
                   "More messages in flight will not help. It takes a faster link or adapter, or less "
                   "other traffic.";
        case Limit::application: return tell_application(end.address, report);
        case Limit::congestion:
            return "CNPs or pause frames slow the sender down. Spread the traffic over more paths, or look "
                   "at the switches' ECN and PFC settings.";
        case Limit::recovery:
            return fmt::format("{} spends its time sending packets again. The findings say why.", host);
        case Limit::unknown: break;
    }
    return {};
}

std::string tell_cause(const event::Command& command) {
    std::string text(name(command.cause.value_or(Delay::server)));
    if (command.fault) text += fmt::format(" ({})", name(*command.fault));
    return command.reply == event::Command::Reply::never ? text + ", no reply" : text;
}

std::string commands_note(const Report& report) {
    const auto is_cut = [](const Connection& one) {
        return (one.a.lacks_payload || one.b.lacks_payload) && !one.a.upper && !one.b.upper;
    };
    const bool has_unnamed = std::ranges::count(report.storage, "unknown", &StorageRow::operation) != 0;
    if (!has_unnamed && std::ranges::none_of(report.connections, is_cut)) return {};
    return fmt::format("{} To get them, capture with rdmadump -s commands.",
                       has_unnamed ? "The names of some storage commands are cut off, or encrypted."
                                   : "The payloads are cut off, so storage commands and NCCL's ranks, if "
                                     "there are any, were not read.");
}

std::string silence_note(const Report& report) {
    constexpr Nanoseconds long_silence = second;
    const Connection* silent = nullptr;
    std::uint64_t packets = 0;
    for (const Connection& one : report.connections) {
        packets += one.a.packets + one.b.packets;
        const Nanoseconds longest = silent != nullptr ? silent->longest_silence().length() : long_silence;
        if (one.longest_silence().length() > longest && one.time_lost() == 0) silent = &one;
    }
    // If a selection hides some connections, the analysis still had them to compare with.
    if (silent == nullptr || packets < report.rdma_packets) return {};
    const wire::Address& host = silent->a.address;
    const auto shares_the_host = [&](const Connection& one) {
        return &one != silent && one.transport != wire::Transport::ud &&
               (one.a.address == host || one.b.address == host);
    };
    if (std::ranges::any_of(report.connections, shares_the_host)) return {};
    return fmt::format(
        "Stream {} was silent for {}. Whether it stalled or was idle is not known, because the capture has "
        "no other connection of {} to compare it with.",
        silent->stream, format_duration(silent->longest_silence().length()), to_string(host));
}

std::string job_note(const Report& report) {
    using enum JobJudgement::Coverage;
    const std::size_t compared = std::ranges::count_if(
        report.host_rows, [](const HostRow& one) { return one.waited_for.has_value(); });
    switch (report.job_coverage) {
        case one_host:
            return "This capture has only one host's traffic, so it cannot show which host keeps a job "
                   "waiting. Capture on each host, and give all the files to rdmascope job.";
        case lossy_capture:
            return "The capture misses too many packets to show which host keeps a job waiting.";
        case some_hosts:
            return fmt::format(
                "Only {} could be compared, to see which keeps a job waiting. For the others, a capture is "
                "missing, or they do not take turns with these.",
                format_count(compared, "host"));
        case all_hosts:
            return fmt::format("{} were compared, to see which keeps a job waiting.",
                               format_count(compared, "host"));
        case no_job: break;
    }
    return {};
}

}  // namespace rdmascope::analysis
