#include "dissector/cli/html/html_report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <utility>

#include "dissector/analysis/wording/headline.hpp"
#include "dissector/analysis/wording/limits.hpp"
#include "dissector/analysis/wording/printable.hpp"
#include "dissector/analysis/wording/units.hpp"
#include "dissector/cli/html/assets.hpp"
#include "dissector/cli/html/charts.hpp"
#include "dissector/cli/report/headers.hpp"
#include "dissector/cli/report/sections.hpp"
#include "dissector/cli/report/slowness.hpp"

namespace rdmascope::cli {
namespace {

using analysis::Finding;

constexpr std::size_t max_findings = 100;
constexpr std::size_t max_connections = 1500;

/// By the stream as its table shows it: the id of the connection's first plot, or of its row among those with
/// none.
using Places = std::map<std::string, std::string>;

std::string id_of(const Plot& plot) {
    return fmt::format("plot-{}{}", plot.connection->stream,
                       plot.requester == &plot.connection->a ? 'a' : 'b');
}
std::string id_of(const ConnectionFindings& one) { return fmt::format("frames-{}", one.connection->stream); }

std::span<const ConnectionFindings> listed(const Plots& plots) {
    return std::span(plots.left_out).first(std::min(plots.left_out.size(), max_connections));
}

std::string escape(std::string_view text) {
    std::string html;
    for (const char c : text) {
        const bool is_markup = c == '&' || c == '<' || c == '>' || c == '"' || c == '\'';
        html += is_markup ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
    }
    return html;
}

std::string to_html(const std::vector<Fact>& facts) {
    std::string html = "<dl>";
    for (const Fact& fact : facts) {
        const std::string text = escape(fact.text);
        html += fmt::format("<dt>{}</dt><dd>{}</dd>", escape(fact.label),
                            fact.is_literal ? "<code>" + text + "</code>" : text);
    }
    return html + "</dl>\n";
}

/// A row whose first cell is one of the `places` links to it.
std::string to_html(const Table& table, std::string_view id, const Places& places = {}) {
    const auto alignment = [&](std::size_t column) {
        return table.columns[column].is_number ? " class=n" : "";
    };
    std::string html = fmt::format("<div class=scroll><table id={}><thead><tr>", id);
    for (std::size_t i = 0; i < table.columns.size(); ++i) {
        html += fmt::format("<th{}><button>{}</button></th>", alignment(i), escape(table.columns[i].title));
    }
    html += "</tr></thead><tbody>\n";
    for (const std::vector<Cell>& row : table.rows) {
        html += "<tr>";
        for (std::size_t i = 0; i < row.size(); ++i) {
            std::string text = escape(row[i].text);
            if (i == 0 && places.contains(text))
                text = fmt::format("<a href=\"#{}\">{}</a>", places.at(text), text);
            const auto& value = row[i].value;
            html += fmt::format("<td{}{}>{}</td>", alignment(i),
                                value ? fmt::format(" data-v={:.9g}", *value) : "", text);
        }
        html += "</tr>\n";
    }
    return html + "</tbody></table></div>\n";
}

std::string to_html(const std::vector<analysis::CheckStep>& steps) {
    std::string html;
    for (const analysis::CheckStep& step : steps)
        html += fmt::format("<li>On {}: <code>{}</code><br>{}</li>", escape(step.host), escape(step.command),
                            escape(step.look_for));
    return steps.empty() ? "" : "<h4>Check</h4><ol>" + html + "</ol>\n";
}

/// To the direction that the finding's words name, and to its own evidence there.
std::string plot_link(const Finding& finding, const Plots& plots) {
    for (const Plot& plot : plots.plots) {
        if (!std::ranges::binary_search(finding.streams, plot.connection->stream) ||
            (!finding.requesters.empty() && finding.requesters.front() != *plot.requester))
            continue;
        const auto own = std::ranges::find(plot.findings, finding.kind, &Finding::kind);
        return fmt::format(R"( <a href="#{}" data-frames="{}">plot</a>)", id_of(plot),
                           fmt::join(own != plot.findings.end() ? (*own)->frames : finding.frames, ","));
    }
    // A pause is no connection's, and every plot shows it.
    if (finding.kind != analysis::FindingKind::pause || plots.plots.empty()) return {};
    return fmt::format(R"( <a href="#{}" data-frames="{}">plot</a>)", id_of(plots.plots.front()),
                       fmt::join(finding.frames, ","));
}

std::string finding_html(const Finding& finding, const CaptureSummary& capture, const Plots& plots) {
    const std::string link = plot_link(finding, plots);
    return fmt::format("<article class=\"{}{}\"><h3>{}{}{}</h3><p>{}</p>{}</article>\n",
                       name(finding.severity), finding.caused_by ? " effect" : "",
                       finding.caused_by ? "As a result: " : "", escape(finding_title(finding)), link,
                       escape(finding.what_happened),
                       to_html(finding_facts(finding, capture)) + to_html(finding.steps));
}

std::string verdict_html(const Diagnosis& diagnosis, const Plots& plots) {
    std::string html = fmt::format("<section id=verdict><h1>{}</h1>\n",
                                   escape(headline(diagnosis.report, diagnosis.reading)));
    if (const std::string advice = headline_advice(diagnosis.report, diagnosis.reading); !advice.empty())
        html += "<p>" + escape(advice) + "</p>\n";
    const std::span<const Finding> verdict = diagnosis.report.verdict;
    std::size_t causes = 0;
    for (const Finding& finding : verdict.first(std::min(verdict.size(), max_findings))) {
        if (!finding.caused_by && causes++ == causes_in_full)
            html += "<details><summary>Show the other findings</summary>\n";
        html += finding_html(finding, diagnosis.capture, plots);
    }
    if (verdict.size() > max_findings) {
        html += fmt::format("<p class=note>{} more; --json lists all.</p>\n",
                            grouped(verdict.size() - max_findings));
    }
    return html + (causes > causes_in_full ? "</details>" : "") + "</section>\n";
}

std::string capture_html(const Diagnosis& diagnosis) {
    std::string html = "<section id=capture><h2>Capture</h2>" + to_html(capture_facts(diagnosis));
    if (const Table counters = counter_table(diagnosis); !counters.rows.empty()) {
        html += "<h3>Adapter counters, for all of the port's traffic</h3>" + to_html(counters, "counters");
    }
    return html + "</section>\n";
}

std::string connections_html(const analysis::Report& report, const Places& places) {
    const std::size_t count = report.connections.size();
    if (count == 0) return {};
    const std::string shown = count > max_connections ? fmt::format("The worst {} of {}; --json lists all.",
                                                                    grouped(max_connections), grouped(count))
                                                      : "Worst first.";
    const Table owners = owner_table(report, max_connections);
    return fmt::format(
        "<section><h2>Connections</h2><p class=note>{} Click a heading to "
        "sort.</p>{}{}<h3>Headers</h3>{}</section>\n",
        shown, to_html(connection_table(report, max_connections), "connections", places),
        owners.rows.empty() ? "" : "<h3>Owners of the QPs</h3>" + to_html(owners, "owners", places),
        to_html(header_table(report, max_findings), "headers"));
}

std::string hosts_html(const Diagnosis& diagnosis) {
    if (!shows_hosts(diagnosis)) return {};
    return fmt::format("<section><h2>Hosts</h2><p class=note>{}</p>{}{}</section>\n",
                       escape(job_note(diagnosis.report)), job_lanes(diagnosis),
                       to_html(host_table(diagnosis.report, max_connections), "hosts"));
}

std::string storage_html(const Diagnosis& diagnosis, const CommandSamples& commands) {
    const analysis::Report& report = diagnosis.report;
    if (report.storage.empty()) return {};
    std::string html = "<section><h2>Storage commands</h2>" + latency_chart(diagnosis, commands) +
                       to_html(storage_table(report, max_connections), "storage");
    if (!report.slow_commands.empty())
        html += "<h3>Slowest commands</h3>" + to_html(slow_command_table(diagnosis, max_findings), "slowest");
    return html + "</section>\n";
}

std::string time_html(const analysis::Report& report) {
    const std::vector<const analysis::Connection*> busiest = busiest_connections(report, max_findings);
    if (busiest.empty()) return {};
    return fmt::format(
        "<section><h2>Where the time went</h2><p class=note>{} A limit is no fault.</p>{}{}{}</section>\n",
        busiest.size() == max_findings ? fmt::format("The {} busiest connections.", max_findings)
                                       : "Busiest first.",
        to_html(limit_facts(busiest, report)), time_bars(busiest), to_html(time_table(busiest), "time"));
}

std::string plots_html(const Plots& plots, const WaitLog& waits, const CaptureSummary& capture) {
    if (plots.plots.empty()) return {};
    std::string html = fmt::format(
        "<section><h2>PSN against time</h2><p class=\"note usage\">Drag across a plot to zoom in, and click "
        "a mark "
        "for its frame. In a plot, the left and right arrow keys go from packet to packet, and + and - zoom. "
        "Away from the events, packets are joined into runs.</p>"
        "<noscript><p>The plots need JavaScript.</p></noscript><script id=pauses "
        "type=application/json>{}</script>\n",
        pause_data(waits, capture));
    for (const Plot& plot : plots.plots) {
        html += fmt::format(
            "<figure id={}><figcaption><b>Stream {}</b>: requests from {} to {}</figcaption>"
            "<script type=application/json>{}</script><p class=note>Display filter: "
            "<code>{}</code></p></figure>\n",
            id_of(plot), plot.connection->stream, escape(describe(*plot.requester)),
            escape(describe(*plot.responder)), plot_data(plot, waits, capture),
            escape(plot.connection->filter()));
    }
    return html + "</section>\n";
}

std::string unplotted_html(const Plots& plots) {
    if (plots.left_out.empty()) return {};
    std::string html = fmt::format(
        "<section><h2>Troubled connections without a plot</h2><p class=note>{} of them{}. For a plot, run "
        "rdmascope "
        "with --qp or --host on the capture.</p><div class=scroll><table id=unplotted><thead><tr>"
        "<th class=n><button>Stream</button><th><button>Findings and their frames</button>"
        "<th><button>Display filter</button></thead><tbody>\n",
        grouped(plots.left_out.size()),
        plots.left_out.size() > max_connections ? "; the worst " + grouped(max_connections) + " are listed"
                                                : "");
    for (const ConnectionFindings& one : listed(plots)) {
        std::vector<std::string> findings;
        for (const Finding* finding : one.findings) {
            findings.push_back(fmt::format("{}{}{}", name(finding->kind), finding->frames.empty() ? "" : ": ",
                                           fmt::join(finding->frames, ", ")));
        }
        html += fmt::format("<tr id={}><td class=n>{}<td>{}<td><code>{}</code>\n", id_of(one),
                            one.connection->stream, fmt::join(findings, "<br>"),
                            escape(one.connection->filter()));
    }
    return html + "</tbody></table></div></section>\n";
}

}  // namespace

void write_html(const Diagnosis& diagnosis, const Plots& plots, const PlotNotes& notes, Output& out) {
    Places places;
    for (const Plot& plot : plots.plots) places.emplace(std::to_string(plot.connection->stream), id_of(plot));
    for (const ConnectionFindings& one : listed(plots))
        places.emplace(std::to_string(one.connection->stream), id_of(one));
    const auto& files = diagnosis.capture.files;
    std::string file_name = escape(analysis::printable(files.front().name));
    if (files.size() > 1) file_name += " and " + analysis::format_count(files.size() - 1, "more file");
    out.write(fmt::format(R"(<!DOCTYPE html>
<html lang=en><head><meta charset=utf-8>
<meta http-equiv=Content-Security-Policy content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<meta name=viewport content="width=device-width, initial-scale=1">
<title>rdmascope: {0}</title>
<style>
{1}</style></head><body>
<header>rdmascope )" RDMASCOPE_VERSION R"( report on <code>{0}</code></header>
)",
                          file_name, report_style));
    out.write(verdict_html(diagnosis, plots));
    out.write(capture_html(diagnosis));
    out.write(hosts_html(diagnosis));
    out.write(storage_html(diagnosis, notes.commands));
    out.write(connections_html(diagnosis.report, places));
    out.write(time_html(diagnosis.report));
    out.write(plots_html(plots, notes.waits, diagnosis.capture));
    out.write(unplotted_html(plots));
    out.write(fmt::format("<script>\n{}</script></body></html>\n", report_script));
}

}  // namespace rdmascope::cli
