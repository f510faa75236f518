#include "dissector/cli/report/slowness.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "dissector/analysis/wording/limits.hpp"
#include "dissector/analysis/wording/printable.hpp"
#include "dissector/analysis/wording/units.hpp"

namespace rdmascope::cli {
namespace {

using namespace analysis;

Cell bytes_cell(std::uint64_t bytes) { return {format_bytes(bytes), static_cast<double>(bytes)}; }
Cell time_cell(std::optional<Nanoseconds> time) {
    return !time ? Cell{"-", -1}
                 : Cell{*time == 0 ? "0" : format_duration(*time), static_cast<double>(*time)};
}
Cell list_cell(const auto& items) { return {items.empty() ? "-" : fmt::to_string(fmt::join(items, ", "))}; }

template <class Row>
std::span<const Row> first_rows(const std::vector<Row>& all, std::size_t rows) {
    return std::span(all).first(std::min(rows, all.size()));
}

/// Drops the column if no row has anything in it.
void drop_if_empty(Table& table, std::string_view title) {
    const auto at = std::ranges::find(table.columns, title, &Column::title) - table.columns.begin();
    if (std::ranges::any_of(table.rows, [&](const std::vector<Cell>& row) { return row.at(at).text != "-"; }))
        return;
    table.columns.erase(table.columns.begin() + at);
    for (std::vector<Cell>& row : table.rows) row.erase(row.begin() + at);
}

Cell frame_cell(FrameNumber frame, const CaptureSummary& capture) {
    for (const FileSummary& file : capture.files) {
        if (const auto own = file.own_number(frame))
            return {fmt::format("{}{}", *own, capture.files.size() > 1 ? " in " + printable(file.name) : ""),
                    static_cast<double>(frame)};
    }
    return {"-", -1};
}

}  // namespace

std::vector<const Connection*> busiest_connections(const Report& report, std::size_t rows) {
    std::vector<const Connection*> known;
    for (const Connection& one : report.connections) {
        if (one.time_parts().back() < one.last_time - one.first_time) known.push_back(&one);
    }
    const auto end = known.begin() + static_cast<std::ptrdiff_t>(std::min(rows, known.size()));
    std::ranges::partial_sort(known, end, std::greater(), [](const Connection* one) {
        return std::pair(one->a.packets + one->b.packets, ~one->stream);
    });
    known.erase(end, known.end());
    return known;
}

Table time_table(std::span<const Connection* const> connections) {
    Table table{{{"Stream", true},
                 {"Limited by"},
                 {"Window", true},
                 {"Link", true},
                 {"Application", true},
                 {"Congestion", true},
                 {"Recovery", true},
                 {"Unknown", true},
                 {"Longest silence", true}},
                {}};
    for (const Connection* one : connections) {
        std::vector<Cell>& row = table.rows.emplace_back(std::vector<Cell>{
            {std::to_string(one->stream), one->stream}, {std::string(name(one->limited_by()))}});
        for (const Nanoseconds part : one->time_parts()) {
            const double percent =
                100 * static_cast<double>(part) / static_cast<double>(one->last_time - one->first_time);
            row.push_back({part == 0 ? "0" : percent < 1 ? "<1%" : fmt::format("{:.0f}%", percent), percent});
        }
        row.push_back(time_cell(one->longest_silence().length()));
    }
    return table;
}

std::vector<Fact> limit_facts(std::span<const Connection* const> connections,
                              const analysis::Report& report) {
    constexpr std::size_t most_told = 3;
    std::vector<Fact> facts;
    for (const Connection* one : connections.first(std::min(most_told, connections.size()))) {
        std::string text = tell_limit(*one, report);
        if (text.empty()) continue;
        if (const auto same = std::ranges::find(facts, text, &Fact::text); same != facts.end()) {
            same->label += fmt::format(", {}", one->stream);
        } else {
            facts.push_back({fmt::format("Stream {}", one->stream), std::move(text)});
        }
    }
    return facts;
}

Table storage_table(const Report& report, std::size_t rows) {
    Table table{{{"Operation"},
                 {"Protocol"},
                 {"Client"},
                 {"Server"},
                 {"Commands", true},
                 {"Errors", true},
                 {"p50", true},
                 {"p99", true},
                 {"Max", true},
                 {"No reply", true},
                 {"Statuses"}},
                {}};
    for (const StorageRow& one : first_rows(report.storage, rows)) {
        const auto latency = [&](Nanoseconds Latency::*part) {
            return time_cell(one.latency ? std::optional(*one.latency.*part) : std::nullopt);
        };
        constexpr std::size_t most_statuses = 2;
        std::vector<std::pair<std::uint32_t, std::uint64_t>> commonest(one.statuses.begin(),
                                                                       one.statuses.end());
        std::ranges::stable_sort(commonest, std::greater(), [](const auto& status) { return status.second; });
        std::vector<std::string> statuses;
        for (const auto& [status, count] : first_rows(commonest, most_statuses))
            statuses.push_back(fmt::format("{} {}", grouped(count), status_name(one.protocol, status)));
        if (commonest.size() > most_statuses) statuses.emplace_back("and others");
        table.rows.push_back({{one.operation},
                              {std::string(title(one.protocol))},
                              {to_string(one.client)},
                              {to_string(one.server)},
                              number_cell(one.commands),
                              number_cell(one.errors),
                              latency(&Latency::p50),
                              latency(&Latency::p99),
                              latency(&Latency::max),
                              one.unanswered != 0 ? number_cell(one.unanswered) : Cell{"-", 0},
                              list_cell(statuses)});
    }
    for (const std::string_view column : {"No reply", "Statuses"}) drop_if_empty(table, column);
    return table;
}

Table slow_command_table(const Diagnosis& diagnosis, std::size_t rows) {
    Table table{{{"Stream", true}, {"Frame", true}, {"Sent"}, {"Operation"}, {"Took", true}, {"Held up by"}},
                {}};
    for (const SlowCommandRow& one : first_rows(diagnosis.report.slow_commands, rows)) {
        const event::Command& command = one.command;
        table.rows.push_back({{std::to_string(one.stream), one.stream},
                              frame_cell(one.frame, diagnosis.capture),
                              {format_time(command.time.from)},
                              {operation_name(command.protocol, command.operation)},
                              time_cell(command.time.length()),
                              {tell_cause(command)}});
    }
    drop_if_empty(table, "Frame");
    return table;
}

bool shows_hosts(const Diagnosis& diagnosis) {
    const std::vector<HostRow>& hosts = diagnosis.report.host_rows;
    return (diagnosis.is_job && !hosts.empty()) || hosts.size() > 2 ||
           std::ranges::any_of(hosts, [](const HostRow& one) { return !one.ranks.empty(); });
}

Table host_table(const Report& report, std::size_t rows) {
    Table table{{{"Host"},
                 {"Rank"},
                 {"Others waited", true},
                 {"Sent", true},
                 {"Received", true},
                 {"Resent", true},
                 {"Time lost", true},
                 {"Blamed for"}},
                {}};
    for (const HostRow& one : first_rows(report.host_rows, rows)) {
        std::vector<std::string_view> kinds;
        kinds.reserve(one.blamed_for.size());
        for (const FindingKind kind : one.blamed_for) kinds.push_back(name(kind));
        table.rows.push_back({{to_string(one.address)},
                              list_cell(one.ranks),
                              time_cell(one.waited_for),
                              bytes_cell(one.sent_bytes),
                              bytes_cell(one.received_bytes),
                              number_cell(one.retransmissions),
                              time_cell(one.time_lost),
                              list_cell(kinds)});
    }
    for (const std::string_view column : {"Rank", "Others waited", "Blamed for"})
        drop_if_empty(table, column);
    return table;
}

}  // namespace rdmascope::cli
