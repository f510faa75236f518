#include "dissector/plugin/views/tables.hpp"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <algorithm>
#include <array>
#include <optional>
#include <string_view>
#include <unordered_set>

#include "dissector/analysis/wording/headline.hpp"
#include "dissector/analysis/wording/host.hpp"
#include "dissector/analysis/wording/limits.hpp"
#include "dissector/analysis/wording/report.hpp"
#include "dissector/analysis/wording/units.hpp"

namespace rdmascope::plugin {
namespace {

using analysis::Flag;

constexpr std::string_view unknown = "-";
/// What fits in the dialog at the size that Wireshark opens it.
constexpr std::size_t details_width = 68;

constexpr auto connection_columns = std::to_array<Column>({
    {"Stream", true},
    {"Address A"},
    {"QP A"},
    {"Address B"},
    {"QP B"},
    // The dialog opens narrow, so trouble comes first.
    {"Resent", true},
    {"NAKs", true},
    {"Timeouts", true},
    {"CNPs", true},
    {"Lost ms", true},
    {"Type"},
    {"Packets", true},
    {"Bytes", true},
    {"Mb/s", true},
    {"ACK p50 us", true},
    {"ACK p99 us", true},
    {"Limited by"},
    {"Owner"},
    {"Filter"},
});
constexpr auto commands_columns = std::to_array<Column>({{"Protocol"},
                                                         {"Operation"},
                                                         {"Client"},
                                                         {"Server"},
                                                         {"Commands", true},
                                                         {"Errors", true},
                                                         {"No reply", true},
                                                         {"p50 us", true},
                                                         {"p99 us", true},
                                                         {"Max us", true}});
constexpr auto hosts_columns = std::to_array<Column>({{"Address"},
                                                      {"Rank"},
                                                      {"Others waited ms", true},
                                                      {"Bytes sent", true},
                                                      {"Bytes received", true},
                                                      {"Resent", true},
                                                      {"Lost ms", true}});
constexpr auto findings_columns = std::to_array<Column>({{"Rank", true}, {"Finding"}});

std::string qp_cell(const std::optional<std::uint32_t>& qpn) {
    return qpn ? fmt::format("{:#08x}", *qpn) : std::string(unknown);
}

std::string scaled(const std::optional<double>& value, double unit) {
    return value ? fmt::format("{:.2f}", *value / unit) : std::string(unknown);
}

void pad_numbers(std::vector<Row>& rows, std::span<const Column> columns) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
        if (!columns[i].is_number) continue;
        std::size_t width = 0;
        for (const Row& row : rows) width = std::max(width, row.cells[i].size());
        for (Row& row : rows) row.cells[i].insert(0, width - row.cells[i].size(), ' ');
    }
}

bool has_frames(const analysis::Connection& connection) { return connection.a.flow + connection.b.flow != 0; }

/// "window (92%)", "application on 192.0.2.1 (88%)".
std::string limit_cell(const analysis::Connection& connection) {
    const analysis::Limit limit = connection.limited_by();
    if (limit == analysis::Limit::unknown) return std::string(unknown);
    const std::optional<wire::Address> host = connection.waiting_for();
    return fmt::format("{}{} ({})", name(limit), host ? " on " + to_string(*host) : "",
                       analysis::format_percent(connection.time_parts().at(static_cast<std::size_t>(limit)),
                                                connection.last_time - connection.first_time));
}

/// "A: python3 (pid 4242)".
std::string owner_cell(const analysis::Connection& connection) {
    std::vector<std::string> parts;
    for (const auto& [side, end] : {std::pair('A', &connection.a), std::pair('B', &connection.b)}) {
        if (const analysis::Owner* owner = connection.owner_of(*end))
            parts.push_back(fmt::format("{}: {}", side, describe(*owner)));
    }
    return parts.empty() ? std::string(unknown) : fmt::to_string(fmt::join(parts, "; "));
}

Row connection_row(const analysis::Connection& connection) {
    const auto& latency = connection.ack_latency;
    return {{connection.stream},
            {
                fmt::to_string(connection.stream),
                wire::to_string(connection.a.address),
                qp_cell(connection.a.qpn),
                wire::to_string(connection.b.address),
                qp_cell(connection.b.qpn),
                fmt::to_string(connection.count(Flag::retransmission)),
                fmt::to_string(connection.naks()),
                fmt::to_string(connection.count(Flag::timeout)),
                fmt::to_string(connection.count(Flag::cnp)),
                scaled(connection.time_lost(), 1e6),
                std::string(wire::name(connection.transport)),
                fmt::to_string(connection.a.packets + connection.b.packets),
                fmt::to_string(connection.a.bytes + connection.b.bytes),
                scaled(connection.goodput(), 1e6),
                latency ? scaled(latency->p50, 1e3) : std::string(unknown),
                latency ? scaled(latency->p99, 1e3) : std::string(unknown),
                limit_cell(connection),
                owner_cell(connection),
                has_frames(connection)  ? fmt::format("rdma.stream == {}", connection.stream)
                : connection.a.tcp_port ? connection.filter()
                                        : std::string(unknown),
            },
            has_frames(connection)};
}

std::vector<Row> connection_rows(const Diagnosis& diagnosis) {
    const analysis::Report& report = diagnosis.report;
    std::vector<Row> rows;
    rows.reserve(report.connections.size());
    for (const analysis::Connection& connection : report.connections)
        rows.push_back(connection_row(connection));
    pad_numbers(rows, connection_columns);
    return rows;
}

std::vector<Row> command_rows(const Diagnosis& diagnosis) {
    std::vector<Row> rows;
    for (const analysis::StorageRow& one : diagnosis.report.storage) {
        const auto latency = [&](analysis::Nanoseconds analysis::Latency::*part) {
            return one.latency ? scaled(*one.latency.*part, 1e3) : std::string(unknown);
        };
        rows.push_back({one.streams,
                        {std::string(title(one.protocol)), one.operation, to_string(one.client),
                         to_string(one.server), fmt::to_string(one.commands), fmt::to_string(one.errors),
                         fmt::to_string(one.unanswered), latency(&analysis::Latency::p50),
                         latency(&analysis::Latency::p99), latency(&analysis::Latency::max)},
                        !diagnosis.reading.recorder});
    }
    pad_numbers(rows, commands_columns);
    return rows;
}

std::vector<Row> host_rows(const Diagnosis& diagnosis) {
    std::map<wire::Address, std::vector<std::uint32_t>> streams;
    for (const analysis::Connection& one : diagnosis.report.connections) {
        for (const analysis::End* end : {&one.a, &one.b}) streams[end->address].push_back(one.stream);
    }
    std::vector<Row> rows;
    for (const analysis::HostRow& one : diagnosis.report.host_rows) {
        rows.push_back(
            {std::move(streams[one.address]),
             {to_string(one.address),
              one.ranks.empty() ? std::string(unknown) : fmt::to_string(fmt::join(one.ranks, ",")),
              scaled(one.waited_for, 1e6), fmt::to_string(one.sent_bytes), fmt::to_string(one.received_bytes),
              fmt::to_string(one.retransmissions), scaled(one.time_lost, 1e6)},
             !diagnosis.reading.recorder});
    }
    pad_numbers(rows, hosts_columns);
    return rows;
}

std::string wrap(std::string text) {
    for (std::size_t line = 0; text.size() - line > details_width;) {
        const std::size_t space = text.rfind(' ', line + details_width);
        if (space == std::string::npos || space < line) break;
        text[space] = '\n';
        line = space + 1;
    }
    return text;
}

std::string heading(const analysis::Finding& finding) {
    std::string text =
        fmt::format("{}: {} ({})", name(finding.severity), name(finding.kind), name(finding.confidence));
    if (finding.streams.size() == 1) text += fmt::format(", stream {}", finding.streams.front());
    if (finding.streams.size() > 1) text += ", " + analysis::format_count(finding.streams.size(), "stream");

    if (finding.caused_by) text += fmt::format(", caused by rank {}", *finding.caused_by + 1);
    return text;
}

std::string details(const analysis::Finding& finding) {
    std::string text = wrap(heading(finding)) + '\n' + wrap(finding.summary());
    if (finding.when) text += "\nWhen: " + finding_time(finding);
    if (!finding.suspect.empty()) text += '\n' + wrap("Suspect: " + finding.suspect);
    for (const std::string& owner : finding.owners) text += '\n' + wrap("Owner: " + owner);
    for (std::size_t i = 0; i < finding.steps.size(); ++i) {
        const analysis::CheckStep& step = finding.steps[i];
        text +=
            fmt::format("\nCheck {}, on {}:\n  {}\n{}", i + 1, step.host, step.command, wrap(step.look_for));
    }
    if (!finding.frames.empty()) text += "\nFilter: " + finding.filter();
    return text;
}

/// What is said of the capture as a whole.
std::string remarks(const Diagnosis& diagnosis) {
    std::string text = wrap(table_headline(diagnosis.report, diagnosis.reading));
    const auto add = [&](const std::string& paragraph) {
        text += (text.empty() ? "" : "\n") + wrap(paragraph);
    };
    if (const auto& recorder = diagnosis.reading.recorder) add(recorder_note(*recorder));
    if (diagnosis.report.job_coverage == analysis::JobJudgement::Coverage::one_host)
        add(job_note(diagnosis.report));
    for (const std::string& note : {commands_note(diagnosis.report), silence_note(diagnosis.report)}) {
        if (!note.empty()) add(note);
    }
    for (const std::string& remark : diagnosis.host_remarks) add(remark);
    for (const std::string& warning : diagnosis.warnings) add("Warning: " + warning + ".");
    return text;
}

std::vector<Row> findings_rows(const Diagnosis& diagnosis) {
    const analysis::Report& report = diagnosis.report;
    std::unordered_set<std::uint32_t> without_frames;
    for (const analysis::Connection& connection : report.connections) {
        if (!has_frames(connection)) without_frames.insert(connection.stream);
    }
    const auto is_in_file = [&](std::uint32_t stream) { return !without_frames.contains(stream); };
    std::vector<Row> rows;
    if (std::string text = remarks(diagnosis); !text.empty()) rows.push_back({{}, {"", std::move(text)}});
    std::size_t rank = 0;
    for (const analysis::Finding& finding : report.verdict) {
        rows.push_back({finding.streams,
                        {fmt::to_string(++rank), details(finding)},
                        std::ranges::any_of(finding.streams, is_in_file)});
    }
    pad_numbers(rows, findings_columns);
    return rows;
}

/// Takes the first line off `text`.
std::string_view next_line(std::string_view& text) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    return line;
}

/// Returns how many lines the row took.
int lay_out_row(std::string& out, std::span<const Column> columns, std::span<const std::size_t> widths,
                const Row& row) {
    std::vector<std::string_view> rest(row.cells.begin(), row.cells.end());
    int lines = 0;
    for (; !std::ranges::all_of(rest, &std::string_view::empty); ++lines) {
        for (std::size_t i = 0; i < columns.size(); ++i) {
            const std::string_view line = next_line(rest[i]);
            out += columns[i].is_number ? fmt::format("{:>{}}  ", line, widths[i])
                                        : fmt::format("{:<{}}  ", line, widths[i]);
        }
        out.erase(out.find_last_not_of(' ') + 1);
        out += '\n';
    }
    return lines;
}

}  // namespace

const Table connection_table{"RDMA Connections", "rdma,stat", connection_columns, connection_rows};
const Table findings_table{"RDMA Findings", "rdma,findings", findings_columns, findings_rows};
const Table commands_table{"RDMA Storage Commands", "rdma,commands", commands_columns, command_rows};
const Table hosts_table{"RDMA Hosts", "rdma,hosts", hosts_columns, host_rows};

std::string lay_out(const Table& table, std::span<const Row> rows) {
    Row titles;
    std::vector<std::size_t> widths;
    for (const Column& column : table.columns) {
        titles.cells.emplace_back(column.title);
        widths.push_back(titles.cells.back().size());
    }
    for (const Row& row : rows)
        for (std::size_t i = 0; i < widths.size(); ++i)
            for (std::string_view rest = row.cells[i]; !rest.empty();)
                widths[i] = std::max(widths[i], next_line(rest).size());

    std::string out;
    lay_out_row(out, table.columns, widths, titles);
    for (const Row& row : rows)
        if (lay_out_row(out, table.columns, widths, row) > 1 && &row != &rows.back()) out += '\n';
    return out;
}

}  // namespace rdmascope::plugin
