#include "dissector/analysis/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <boost/unordered/unordered_flat_map.hpp>

#include "dissector/analysis/memory/pages.hpp"
#include "dissector/analysis/wording/findings.hpp"
#include "dissector/analysis/wording/phrases.hpp"

namespace rdmascope::analysis {
namespace {

/// `side` is "src" or "dst".
std::string address_filter(const wire::Address& address, wire::Network network, std::string_view side) {
    if (address.is_lid()) return fmt::format("infiniband.lrh.{}lid == {}", side[0], address.low);
    const std::string text = wire::to_string(address);
    if (network == wire::Network::roce_v2) {
        return fmt::format("{}.{} == {}", address.is_ipv4() ? "ip" : "ipv6", side, text);
    }
    return fmt::format("infiniband.grh.{}gid == {}{}", side[0], address.is_ipv4() ? "::ffff:" : "", text);
}

Finding put_in_words(const Conclusion& conclusion, std::string_view capture_host) {
    const Tally& evidence = conclusion.evidence;
    Words words = word(conclusion, conclusion.views ? conclusion.views->point : capture_host);
    const std::size_t stop = words.summary.find(". ");
    const bool has_more = stop != std::string::npos;
    Finding finding{.kind = conclusion.kind,
                    .severity = conclusion.severity,
                    .confidence = conclusion.confidence,
                    .blames = conclusion.blames,
                    .streams = conclusion.streams,
                    .frames = {evidence.frames.begin(), evidence.frames.end()},
                    .when = evidence.when,
                    .what_happened = has_more ? words.summary.substr(0, stop + 1) : words.summary,
                    .evidence = has_more ? words.summary.substr(stop + 2) : "",
                    .others = std::move(words.others),
                    .suspect = std::move(words.suspect),
                    .steps = std::move(words.steps)};
    std::ranges::sort(finding.frames);
    for (const Observation& observation : conclusion.observations)
        finding.requesters.push_back(observation.sender);
    if (evidence.time_lost != 0) finding.time_lost = evidence.time_lost;
    if (evidence.time_lost != 0 && evidence.longest_wait.length() != 0)
        finding.longest_wait = evidence.longest_wait;
    return finding;
}

/// Each cause, followed by its effects.
std::vector<Finding> flatten(const std::vector<Conclusion>& conclusions, std::string_view capture_host) {
    std::vector<Finding> findings;
    findings.reserve(conclusions.size());
    for (const Conclusion& conclusion : conclusions) {
        const std::size_t cause = findings.size();
        findings.push_back(put_in_words(conclusion, capture_host));
        for (const Conclusion& effect : conclusion.effects) {
            Finding& finding = findings.emplace_back(put_in_words(effect, capture_host));
            finding.caused_by = cause;
            if (effect.shares_suspect)
                std::tie(finding.suspect, finding.steps) =
                    std::tie(findings[cause].suspect, findings[cause].steps);
        }
    }
    return findings;
}

std::vector<Connection> worst_first(std::vector<ConnectionSummary> summaries,
                                    const std::vector<Finding>& findings) {
    boost::unordered_flat_map<std::uint32_t, Severity> worst;
    for (const Finding& finding : findings) {
        for (const std::uint32_t stream : finding.streams)
            worst[stream] = std::max(worst[stream], finding.severity);
    }
    // Connections are large, so their order is found on small keys.
    using Key = std::tuple<int, Nanoseconds, std::int64_t>;
    std::vector<std::pair<Key, std::size_t>> troubled;
    std::vector<std::size_t> others;
    for (std::size_t i = 0; i < summaries.size(); ++i) {
        const ConnectionSummary& summary = summaries[i];
        const auto found = worst.find(summary.stream);
        Nanoseconds time_lost = 0;
        std::uint64_t trouble = 0;
        for (const End* end : {&summary.a, &summary.b}) {
            if (end->troubles.empty()) continue;
            time_lost = add_time(time_lost, end->troubles.time_lost());
            for (const Flag flag : {Flag::retransmission, Flag::nak_seq, Flag::nak_rnr, Flag::nak_fatal})
                trouble += end->troubles[flag].count;
        }
        const Key key{found == worst.end() ? 0 : -static_cast<int>(found->second), -time_lost,
                      -static_cast<std::int64_t>(trouble)};
        if (key == Key{}) {
            others.push_back(i);
        } else {
            troubled.emplace_back(key, i);
        }
    }
    std::ranges::sort(troubled);
    std::vector<Connection> connections;
    reserve_in_huge_pages(connections, summaries.size());
    for (const auto& [key, i] : troubled) connections.emplace_back(std::move(summaries[i]));
    for (const std::size_t i : others) connections.emplace_back(std::move(summaries[i]));
    return connections;
}

}  // namespace

Report make_report(Summary summary, const CaptureFacts& facts, const Selection& selection) {
    CaptureFacts all_facts = facts;
    // Nothing marks what a recorder left out after its last window.
    all_facts.has_unseen_omissions |= summary.totals.triggers != 0;
    const Judgement judgement = judge(summary, all_facts, selection);
    Report report{.outcome = judgement.outcome,
                  .obstacle = judgement.obstacle,
                  .unjudged = judgement.unjudged,
                  .judged_connections = judgement.judged_connections,
                  .hosts = judgement.hosts,
                  .stranger = summary.totals.stranger,
                  .rdma_packets = summary.totals.rdma_packets,
                  .missed_packets = judgement.missed_packets,
                  .evicted_flows = summary.totals.evicted_flows,
                  .findings = flatten(judgement.conclusions, facts.host),
                  .verdict = flatten(judgement.verdict, facts.host)};
    for (Finding& finding : report.verdict) {
        // What to check is the cause's to say.
        if (!finding.caused_by) continue;
        finding.suspect.clear();
        finding.steps.clear();
    }
    report.connections = worst_first(std::move(summary.connections), report.findings);
    if (report.obstacle == Obstacle::omissions) {
        for (Connection& connection : report.connections) connection.is_counted_in_full = false;
    }
    report.job_coverage = judgement.job.coverage;
    add_rows(report, judgement.job, std::move(summary.turns));
    if (selection.empty()) {
        report.totals = summary.totals.flags;
    } else {
        for (const Connection& connection : report.connections) report.totals.add(connection.flags());
    }
    return report;
}

std::optional<double> Connection::goodput() const {
    if (last_time <= first_time || !is_counted_in_full) return std::nullopt;
    return static_cast<double>(a.bytes + b.bytes) * 8e9 / static_cast<double>(last_time - first_time);
}

std::optional<double> Connection::retransmitted_share() const {
    const std::uint64_t requests = a.request_packets + b.request_packets;
    if (requests == 0 || !is_counted_in_full) return std::nullopt;
    return static_cast<double>(std::min(count(Flag::retransmission), requests)) /
           static_cast<double>(requests);
}

std::array<Nanoseconds, limit_count> Connection::time_parts() const {
    std::array<Nanoseconds, limit_count> parts{};
    Nanoseconds left = elapsed(first_time, last_time);
    for (std::size_t i = 0; is_counted_in_full && i < a.time.parts.size(); ++i) {
        // Where the clock steps back, the pauses can add up to more than the duration.
        parts[i] = std::min(left, add_time(a.time.parts[i], b.time.parts[i]));
        left -= parts[i];
    }
    parts.back() = left;
    return parts;
}

Limit Connection::limited_by() const {
    const std::array<Nanoseconds, limit_count> parts = time_parts();
    const auto* largest = std::ranges::max_element(parts);
    return *largest == 0 ? Limit::unknown : static_cast<Limit>(largest - parts.begin());
}

const End& Connection::limited_end() const {
    const Limit limit = limited_by();
    return limit != Limit::unknown && b.time[limit] > a.time[limit] ? b : a;
}

std::optional<wire::Address> Connection::waiting_for() const {
    return limited_by() == Limit::application ? std::optional(limited_end().address) : std::nullopt;
}

Interval Connection::longest_silence() const {
    const Interval &one = a.time.longest_silence, &other = b.time.longest_silence;
    return !is_counted_in_full ? Interval{} : other.length() > one.length() ? other : one;
}

FlagCounts Connection::flags() const {
    FlagCounts counts;
    a.troubles.count_flags(counts);
    b.troubles.count_flags(counts);
    return counts;
}

std::string Connection::filter() const {
    std::vector<std::string> directions;
    for (const auto& [from, to] : {std::pair(&a, &b), std::pair(&b, &a)}) {
        if (from->tcp_port && to->tcp_port) {
            directions.push_back(fmt::format("({} && {} && tcp.srcport == {} && tcp.dstport == {})",
                                             address_filter(from->address, network, "src"),
                                             address_filter(to->address, network, "dst"), *from->tcp_port,
                                             *to->tcp_port));
        }
        if (!to->qpn) continue;
        directions.push_back(fmt::format("({} && {} && infiniband.bth.destqp == {:#x})",
                                         address_filter(from->address, network, "src"),
                                         address_filter(to->address, network, "dst"), *to->qpn));
    }
    return fmt::format("{}", fmt::join(directions, " || "));
}

std::string Finding::summary() const { return Paragraph().add(what_happened).add(evidence).add(others); }

std::string Finding::filter() const {
    return frames.empty() ? "" : fmt::format("frame.number in {{{}}}", fmt::join(frames, ", "));
}

std::string_view name(Limit limit) {
    constexpr std::array<std::string_view, limit_count> names{"window",     "link",     "application",
                                                              "congestion", "recovery", "unknown"};
    return names.at(static_cast<std::size_t>(limit));
}

std::string_view name(Pairing pairing) {
    constexpr std::array<std::string_view, 4> names{"none", "provisional", "established", "cm"};
    return names.at(static_cast<std::size_t>(pairing));
}

std::string_view name(Outcome outcome) {
    constexpr std::array<std::string_view, 4> names{"problems", "healthy", "not_judged", "no_rdma"};
    return names.at(static_cast<std::size_t>(outcome));
}

std::string_view name(Obstacle obstacle) {
    constexpr auto names = std::to_array<std::string_view>(
        {"one_direction", "sample", "sflow", "no_acknowledgements", "iwarp", "dc", "mrc", "unknown_opcodes",
         "ultra_ethernet", "esp", "psp", "omissions", "empty_selection"});
    return names.at(static_cast<std::size_t>(obstacle));
}

std::string_view name(Blame::Part part) {
    constexpr std::array<std::string_view, 6> names{"path",          "application", "adapter",
                                                    "configuration", "capture",     "unknown"};
    return names.at(static_cast<std::size_t>(part));
}

std::string_view name(Severity severity) {
    constexpr std::array<std::string_view, 3> names{"info", "warning", "error"};
    return names.at(static_cast<std::size_t>(severity));
}

std::string_view name(Confidence confidence) {
    constexpr std::array<std::string_view, 3> names{"possible", "likely", "proven"};
    return names.at(static_cast<std::size_t>(confidence));
}

}  // namespace rdmascope::analysis
