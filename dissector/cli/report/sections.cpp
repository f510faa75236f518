#include "dissector/cli/report/sections.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "dissector/analysis/wording/fault.hpp"
#include "dissector/analysis/wording/host.hpp"
#include "dissector/analysis/wording/limits.hpp"
#include "dissector/analysis/wording/printable.hpp"
#include "dissector/analysis/wording/units.hpp"

namespace rdmascope::cli {
namespace {

using namespace analysis;

constexpr std::size_t max_listed_files = 12;
constexpr std::size_t max_listed_streams = 12;
constexpr std::size_t max_counter_rows = 200;
constexpr std::size_t longest_filter = 80;

/// The flag that counts the same kind of event as a counter of mlx5 or Soft-RoCE.
std::optional<Flag> related_flag(std::string_view counter) {
    static constexpr std::pair<std::string_view, Flag> related[] = {
        {"out_of_sequence", Flag::nak_seq},
        {"packet_seq_err", Flag::nak_seq},
        {"out_of_seq_request", Flag::nak_seq},
        {"rcvd_seq_err", Flag::nak_seq},
        {"implied_nak_seq_err", Flag::psn_gap},
        {"duplicate_request", Flag::retransmission},
        {"local_ack_timeout_err", Flag::timeout},
        {"roce_adp_retrans", Flag::timeout},
        {"out_of_buffer", Flag::nak_rnr},
        {"rnr_nak_retry_err", Flag::nak_rnr},
        {"rcvd_rnr_err", Flag::nak_rnr},
        {"send_rnr_err", Flag::nak_rnr},
        {"req_remote_access_errors", Flag::nak_fatal},
        {"req_remote_invalid_request", Flag::nak_fatal},
        {"resp_remote_access_errors", Flag::nak_fatal},
        {"rx_icrc_encapsulated", Flag::bad_icrc},
        {"np_cnp_sent", Flag::cnp},
        {"rp_cnp_handled", Flag::cnp},
        {"np_ecn_marked_roce_packets", Flag::ecn_ce},
    };
    for (const auto& [name, flag] : related) {
        if (name == counter) return flag;
    }
    return std::nullopt;
}

/// A dash, sorted below every number, where the value is unknown.
template <class Number, class Format>
Cell cell(const std::optional<Number>& value, Format format) {
    return value ? Cell{format(*value), static_cast<double>(*value)} : Cell{"-", -1};
}

std::string format_share(double share) {
    if (share == 0) return "0";
    return share < 0.001 ? "<0.1%" : fmt::format("{:.1f}%", 100 * share);
}

Cell operations_cell(const Connection& connection) {
    std::vector<std::string> parts;
    std::uint64_t total = 0;
    for (std::size_t i = 0; i < wire::request_operation_count; ++i) {
        const std::uint64_t count = connection.a.operations[i] + connection.b.operations[i];
        if (count != 0)
            parts.push_back(fmt::format("{} {}", grouped(count), name(static_cast<wire::Operation>(i))));
        total += count;
    }
    return {parts.empty() ? "-" : fmt::to_string(fmt::join(parts, ", ")), static_cast<double>(total)};
}

std::vector<Cell> connection_row(const Connection& connection) {
    const auto latency = [&](Nanoseconds Latency::*percentile) {
        const auto& all = connection.ack_latency;
        return cell(all ? std::optional(*all.*percentile) : std::nullopt, format_duration);
    };
    const Cell no_time_lost{"0", 0};
    return {{std::to_string(connection.stream), connection.stream},
            {std::string(name(connection.transport))},
            {describe(connection.a)},
            {describe(connection.b)},
            cell(connection.retransmitted_share(), format_share),
            number_cell(connection.naks()),
            connection.time_lost() == 0 ? no_time_lost
                                        : cell(std::optional(connection.time_lost()), format_duration),
            cell(std::optional(connection.a.bytes + connection.b.bytes), format_bytes),
            cell(connection.goodput(), format_rate),
            latency(&Latency::p50),
            latency(&Latency::p99),
            operations_cell(connection)};
}

void add_frames_by_file(const Finding& finding, const CaptureSummary& capture, std::vector<Fact>& facts) {
    for (const FileSummary& file : capture.files) {
        Finding part;
        for (const FrameNumber frame : finding.frames) {
            if (const auto own = file.own_number(frame)) part.frames.push_back(*own);
        }
        if (part.frames.empty()) continue;
        // A filter is pasted, so it stays on one line.
        while (part.filter().size() > longest_filter) part.frames.pop_back();
        if (capture.files.size() > 1) facts.push_back({"In file", analysis::printable(file.name), true});
        facts.push_back({"Filter", part.filter(), true});
    }
}

void add_files(const CaptureSummary& capture, bool is_job, std::vector<Fact>& facts) {
    const std::size_t count = capture.files.size();
    for (std::size_t i = 0; i < count; ++i) {
        const FileSummary& file = capture.files[i];
        if (i >= max_listed_files && i + 1 < count) {
            if (i == max_listed_files)
                facts.push_back({"", fmt::format("({} more)", count - max_listed_files - 1)});
            continue;
        }
        std::string text = analysis::printable(file.name);
        if (is_job && !file.host.empty()) text += fmt::format("  (on {})", analysis::printable(file.host));
        if (!is_job && count > 1 && file.frames != 0) {
            text +=
                fmt::format("  (frames {} to {})", file.frames_before + 1, file.frames_before + file.frames);
        }
        facts.push_back({i != 0 ? "" : count == 1 ? "File" : "Files", text, true});
    }
}

/// The label stands beside the first.
void add_lines(const char* label, const std::vector<std::string>& lines, std::vector<Fact>& facts) {
    for (const std::string& line : lines) facts.push_back({&line == &lines.front() ? label : "", line});
}

std::string flag_totals(const FlagCounts& totals) {
    std::vector<std::string> parts;
    for (const FlagDefinition& flag : flag_definitions) {
        if (totals[flag.flag] != 0)
            parts.push_back(fmt::format("{} {}", grouped(totals[flag.flag]), flag.name));
    }
    return parts.empty() ? "none" : fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace

std::string grouped(std::uint64_t number) { return fmt::format("{}", fmt::group_digits(number)); }

std::string more_rows(std::size_t count, std::size_t top) {
    return count > top ? fmt::format("  {} more; --top 0 shows all.\n", grouped(count - top)) : "";
}

std::string describe(const Party& end) { return party_name(end) + (end.qpn || end.tcp_port ? "" : " QP ?"); }

std::vector<Fact> finding_facts(const Finding& finding, const CaptureSummary& capture) {
    std::vector<Fact> facts;
    if (finding.when) facts.push_back({"When", finding_time(finding)});
    if (!finding.evidence.empty()) facts.push_back({"Evidence", finding.evidence});
    if (!finding.others.empty()) facts.push_back({"Others", finding.others});
    if (!finding.suspect.empty()) facts.push_back({"Suspect", finding.suspect});
    add_lines("Owner", finding.owners, facts);
    if (const std::size_t count = finding.streams.size(); count != 0) {
        const auto listed = std::span(finding.streams).first(std::min(count, max_listed_streams));
        std::string text = fmt::to_string(fmt::join(listed, ", "));
        if (count > listed.size()) text += fmt::format(" and {} more", grouped(count - listed.size()));
        facts.push_back({count == 1 ? "Stream" : "Streams", text});
    }

    add_frames_by_file(finding, capture, facts);
    return facts;
}

std::vector<Fact> capture_facts(const Diagnosis& diagnosis) {
    const CaptureSummary& capture = diagnosis.capture;
    std::vector<Fact> facts;
    add_files(capture, diagnosis.is_job, facts);
    std::string packets =
        fmt::format("{}, of which {} RDMA", grouped(capture.packets), grouped(diagnosis.rdma_packets));
    if (const auto start = capture.first_time(); start && !diagnosis.is_job) {
        packets += fmt::format(", over {} from {}", format_duration(capture.duration().value_or(0)),
                               format_time(*start));
    }
    if (!diagnosis.reading.host.empty()) facts.push_back({"Host", diagnosis.reading.host});
    const bool is_reduced = diagnosis.reading.recorder && diagnosis.reading.recorder->is_reduced;
    if (!is_reduced || capture.packets != 0) facts.push_back({"Packets", packets});
    if (capture.has_switch_times)
        facts.push_back({"Clock", "Waits are measured by the timestamps in the switch's mirror headers."});
    if (const auto& period = diagnosis.period) {
        facts.push_back(
            {"Period",
             fmt::format("Only from {} to {}", period->from != 0 ? format_time(period->from) : "the start",
                         period->to != latest_time ? format_time(period->to) : "the end")});
    }
    if (const auto& recorder = diagnosis.reading.recorder)
        facts.push_back({is_reduced ? "Summary" : "Recorder", recorder_note(*recorder)});
    const bool has_connections = !diagnosis.report.connections.empty();
    if (has_connections || capture.reported_drops.value_or(0) != 0)
        facts.push_back({"Coverage", coverage(diagnosis.report, diagnosis.reading)});
    if (has_connections) facts.push_back({"Flags", flag_totals(diagnosis.report.totals)});
    if (std::string note = commands_note(diagnosis.report); !note.empty())
        facts.push_back({"Commands", std::move(note)});
    if (std::string note = silence_note(diagnosis.report); !note.empty())
        facts.push_back({"Silence", std::move(note)});
    add_lines("Address", describe_addresses(capture.ports(), diagnosis.report), facts);
    add_lines("Link", describe_link_changes(capture.ports()), facts);
    add_lines("Counter", describe_rises(capture.ports()), facts);
    const auto listed =
        std::span(diagnosis.warnings).first(std::min(diagnosis.warnings.size(), max_listed_files));
    for (const std::string& warning : listed) facts.push_back({"Warning", analysis::printable(warning)});
    if (!capture.adapter_counters.empty() && counter_table(diagnosis).rows.empty()) {
        facts.push_back({"Adapter", "None of its error counters rose during the capture."});
    }
    return facts;
}

Table counter_table(const Diagnosis& diagnosis) {
    Table table{{{"Interface"}, {"Adapter counter"}, {"Rose by", true}, {"In the capture"}}, {}};
    for (const auto& [interface_name, counters] : diagnosis.capture.adapter_counters) {
        for (const auto& [counter, change] : counters) {
            const std::optional<Flag> flag = related_flag(counter);
            const std::uint64_t seen = flag ? diagnosis.report.totals[*flag] : 0;
            if ((change == 0 && seen == 0) || table.rows.size() == max_counter_rows) continue;
            const bool has_own_drops = counter == capture::format::drop_counter &&
                                       diagnosis.capture.sharing_drop_counter.contains(interface_name);
            table.rows.push_back(
                {{analysis::printable(interface_name)},
                 {analysis::printable(counter.substr(0, 64)) +
                  (has_own_drops ? " (with this capture's own drops)" : "")},
                 number_cell(change),
                 {flag ? fmt::format("{} {}", grouped(seen), definition(*flag).name) : "-"}});
        }
    }
    return table;
}

Table owner_table(const Report& report, std::size_t rows) {
    Table table{{{"Stream", true}, {"QP"}, {"Owner"}}, {}};
    for (const Connection& connection :
         std::span(report.connections).first(std::min(rows, report.connections.size()))) {
        for (const End* end : {&connection.a, &connection.b}) {
            if (const Owner* owner = connection.owner_of(*end))
                table.rows.push_back({{std::to_string(connection.stream), connection.stream},
                                      {describe(*end)},
                                      {analysis::describe(*owner)}});
        }
    }
    return table;
}

Cell number_cell(std::uint64_t number) { return {grouped(number), static_cast<double>(number)}; }

Table connection_table(const Report& report, std::size_t rows) {
    Table table{{{"Stream", true},
                 {"Type"},
                 {"A"},
                 {"B"},
                 {"Resent", true},
                 {"NAKs", true},
                 {"Time lost", true},
                 {"Bytes", true},
                 {"Goodput", true},
                 {"ACK p50", true},
                 {"ACK p99", true},
                 {"Operations"}},
                {}};
    for (const Connection& connection :
         std::span(report.connections).first(std::min(rows, report.connections.size()))) {
        table.rows.push_back(connection_row(connection));
    }
    return table;
}

}  // namespace rdmascope::cli
