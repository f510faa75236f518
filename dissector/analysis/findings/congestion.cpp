// Findings about a network that asks senders to slow down or stop: congestion and pause.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <span>
#include <utility>

#include "dissector/analysis/findings/rules.hpp"
#include "dissector/analysis/units.hpp"

namespace rdmascope::analysis {
namespace {

using Queues = std::map<Pauses::Key, PausedQueue>;

/// For the queues of one port.
Draft tell_pauses(Queues::const_iterator from, Queues::const_iterator to, Nanoseconds capture_length) {
    Tally all;
    Nanoseconds silent = 0;
    std::vector<std::string> parts;
    for (auto at = from; at != to; ++at) {
        const Tally total = at->second.total();
        if (total.count == 0) continue;
        const std::uint8_t priority = at->first.second;
        // A pause lasts for a count of bit times, and the link's speed is not in the capture.
        parts.push_back(fmt::format(
            "{} {} ({})",
            priority == Pauses::whole_link ? "the whole link" : fmt::format("priority {}", priority),
            total.time_lost > 0 ? "for " + format_duration(total.time_lost) : "briefly",
            format_count(total.count, "frame")));
        all.merge(total);
        silent = std::max(silent, at->second.silent);
    }
    all.time_lost = silent;
    const bool harm = silent > 0 && silent >= capture_length / 10;
    Draft draft(FindingKind::pause, harm ? Severity::warning : Severity::info, Confidence::proven, all);
    const std::string port = fmt::format("{:02x}", fmt::join(from->first.first, ":"));
    draft.finding.summary = fmt::format("The port {} paused {}.", port, fmt::join(parts, ", and "));
    if (silent > 0)
        draft.finding.summary +=
            fmt::format(" For {} of that, no request passed the capture point.", format_duration(silent));
    draft.finding.suspect =
        fmt::format("whatever fills the buffers behind {}: a congested link, or a slow receiver", port);
    draft.finding.advice =
        "rx_prio*_pause_duration and tx_prio*_pause in ethtool -S, and the switches' PFC counters, hop by "
        "hop "
        "to the port that pauses first. If that is a host, check its PCIe link and memory bandwidth.";
    return draft;
}

/// Whether the pause lasted for most of the finding's longest wait.
bool covers(const Draft& pause, const Finding& finding) {
    const bool waits = finding.kind == FindingKind::sender_stall || finding.kind == FindingKind::timeout ||
                       finding.kind == FindingKind::no_response;
    if (!waits || !finding.longest_wait || !pause.finding.longest_wait) return false;
    const Interval wait = *finding.longest_wait, paused = *pause.finding.longest_wait;
    return elapsed(std::max(wait.from, paused.from), std::min(wait.to, paused.to)) >
           (wait.to - wait.from) / 2;
}

}  // namespace

void examine_congestion(const Direction& direction, Case& found) {
    const Tally& marks = direction.from_sender(Flag::ecn_ce);
    const Tally& cnps = direction.from_receiver(Flag::cnp);
    if (marks.count + cnps.count == 0) return;
    Tally all = marks;
    all.merge(cnps);
    // Some marks are how congestion control works. It is a fault when it fails to prevent loss, or never lets
    // up.
    const std::uint64_t signals = std::max(marks.count, cnps.count), packets = direction.sender.packets;
    const bool harm = signals >= 10 && ((packets > 0 && signals * 4 >= packets) ||
                                        found.find(FindingKind::network_loss) != nullptr);
    Draft draft(FindingKind::congestion, harm ? Severity::warning : Severity::info, Confidence::proven, all);

    std::vector<std::string> parts;
    if (marks.count > 0)
        parts.push_back(fmt::format("switches marked {} ({}) with ECN", format_count(marks.count, "packet"),
                                    percent(marks.count, packets)));
    if (cnps.count > 0) {
        parts.push_back(
            fmt::format("the receiver sent {} to slow the sender down", format_count(cnps.count, "CNP")));
        const Nanoseconds length = elapsed(direction.connection.first_time, direction.connection.last_time);
        if (cnps.count > 1 && length > 0)
            parts.back() += fmt::format(", one every {} on average",
                                        format_duration(length / static_cast<Nanoseconds>(cnps.count)));
    }
    draft.finding.summary = fmt::format("The way from {} to {} was congested: {}.", direction.sending_qp(),
                                        direction.receiving_qp(), fmt::join(parts, ", and "));
    draft.finding.suspect = fmt::format("a switch queue on the way to {}{}", direction.receiving_host(),
                                        marks.count > 0 ? ", before the capture point" : "");
    draft.finding.advice = fmt::format(
        "np_ecn_marked_roce_packets and np_cnp_sent in hw_counters on {}, and rp_cnp_handled on {}; many "
        "senders to one receiver, uneven ECMP hashing, and the switches' ECN thresholds.",
        direction.receiving_host(), direction.sending_host());
    draft.blamed = direction.receiver.address;
    found.add(std::move(draft));
}

void examine_pauses(const Pauses& pauses, Nanoseconds capture_length, std::vector<Draft>& drafts) {
    const Queues& queues = pauses.queues();
    std::vector<Draft> ports;
    for (auto from = queues.begin(); from != queues.end();) {
        const auto to = queues.upper_bound({from->first.first, Pauses::whole_link});
        if (Draft draft = tell_pauses(from, to, capture_length); draft.events > 0)
            ports.push_back(std::move(draft));
        from = to;
    }
    if (ports.empty()) return;

    // Only the port that paused longest is held against the waits, so that this stays linear.
    Draft& worst = *std::ranges::max_element(ports, {}, [](const Draft& one) {
        const Interval wait = one.finding.longest_wait.value_or(Interval{});
        return wait.to - wait.from;
    });
    const auto is_apart = [&](const Draft& one) { return !covers(worst, one.finding); };
    const std::span covered(std::stable_partition(drafts.begin(), drafts.end(), is_apart), drafts.end());
    if (!covered.empty()) {
        worst.finding.severity = Severity::warning;
        worst.finding.summary += fmt::format(" The longest pause covers the longest wait of {}.",
                                             format_count(covered.size(), "connection"));
        const std::optional<Nanoseconds> own = std::exchange(worst.finding.time_lost, std::nullopt);
        for (Draft& effect : covered) worst.adopt(std::move(effect));
        worst.finding.time_lost = std::max(own, worst.finding.time_lost);
        drafts.erase(drafts.end() - std::ssize(covered), drafts.end());
    }
    std::ranges::move(ports, std::back_inserter(drafts));
}

}  // namespace rdmascope::analysis
