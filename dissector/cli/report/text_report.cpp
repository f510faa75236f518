#include "dissector/cli/report/text_report.hpp"

#include <fmt/format.h>

#include <limits>

#include "dissector/cli/report/sections.hpp"

namespace rdmascope::cli {
namespace {

std::string_view first_sentence(std::string_view text) {
    const std::size_t stop = text.find(". ");
    return stop == std::string_view::npos ? text : text.substr(0, stop + 1);
}

void write_verdict(const Diagnosis& diagnosis, std::size_t top, Output& out) {
    out.write(headline(diagnosis.report, diagnosis.reading) + '\n');
    if (const std::string advice = headline_advice(diagnosis.report, diagnosis.reading); !advice.empty())
        out.write(wrap("", advice));
    const std::size_t in_full =
        top == std::numeric_limits<std::size_t>::max() ? top : std::min(top, causes_in_full);
    std::size_t causes = 0;
    for (const analysis::Finding& finding : diagnosis.report.verdict) {
        if (!finding.caused_by) ++causes;
        if (causes > top || (causes > in_full && finding.caused_by)) continue;
        const std::string lead = finding.caused_by ? "     As a result: " : fmt::format("{}. ", causes);
        const std::string indent(finding.caused_by ? 5 : lead.size(), ' ');
        out.write(fmt::format("\n{}{}\n", lead, finding_title(finding)));
        if (causes > in_full) {
            out.write(wrap(indent, first_sentence(finding.summary)));
            continue;
        }
        out.write(wrap(indent, finding.summary));
        out.write(to_text(finding_facts(finding, diagnosis.capture), indent + "  "));
    }
    if (causes > in_full) out.write(fmt::format("\n--top 0 tells all {} in full.\n", grouped(causes)));
}

void write_connections(const analysis::Report& report, std::size_t top, Output& out) {
    const std::size_t count = report.connections.size();
    if (count == 0) return;
    out.write(count == 1 ? "\nConnection\n" : "\nConnections, worst first\n");
    out.write(to_text(connection_table(report, top), "  ") + more_rows(count, top));
}

}  // namespace

void write_text(const Diagnosis& diagnosis, std::size_t top, Output& out) {
    write_verdict(diagnosis, top, out);
    out.write("\nCapture\n" + to_text(capture_facts(diagnosis), "  "));
    if (const Table counters = counter_table(diagnosis); !counters.rows.empty()) {
        out.write("\nAdapter counters, for all of the port's traffic\n" + to_text(counters, "  "));
    }
    write_connections(diagnosis.report, top, out);
}

}  // namespace rdmascope::cli
