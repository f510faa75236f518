#include "dissector/cli/report/text_report.hpp"

#include <fmt/color.h>

#include <limits>

#include "dissector/analysis/wording/headline.hpp"
#include "dissector/analysis/wording/limits.hpp"
#include "dissector/analysis/wording/report.hpp"
#include "dissector/cli/report/headers.hpp"
#include "dissector/cli/report/sections.hpp"
#include "dissector/cli/report/slowness.hpp"

namespace rdmascope::cli {
namespace {

using analysis::Finding;
using fmt::terminal_color;

class TextWriter {
public:
    TextWriter(const Diagnosis& diagnosis, TextStyle style, Output& out)
        : diagnosis_(diagnosis), style_(style), out_(out) {}

    void write_all() {
        const analysis::Report& report = diagnosis_.report;
        write_verdict();
        write_part("Capture", to_text(capture_facts(diagnosis_), "  "));
        if (const Table counters = counter_table(diagnosis_); !counters.rows.empty())
            write_part("Adapter counters, for all of the port's traffic", to_text(counters, "  "));
        write_hosts();
        write_storage();
        if (const std::size_t count = report.connections.size(); count != 0) {
            write_part(count == 1 ? "Connection" : "Connections, worst first",
                       to_text(connection_table(report, style_.top), "  ") + more_rows(count, style_.top));
        }
        if (const Table owners = owner_table(report, style_.top); !owners.rows.empty())
            write_part("Owners of the QPs", to_text(owners, "  "));
        write_time();
        if (const Table headers = header_table(report, style_.top); !headers.rows.empty()) {
            write_part(headers.rows.size() < style_.top ? "Headers" : "Headers, as far as --top allows",
                       to_text(headers, "  "));
        }
    }

private:
    /// For whole lines.
    void write(const std::string& lines, fmt::text_style look) {
        out_.write(style_.has_colour ? fmt::format(look, "{}", lines.substr(0, lines.size() - 1)) + '\n'
                                     : lines);
    }

    void write_part(const std::string& title, const std::string& lines) {
        out_.write("\n");
        write(title + '\n', fmt::emphasis::bold);
        out_.write(lines);
    }

    void write_hosts() {
        if (!shows_hosts(diagnosis_)) return;
        const analysis::Report& report = diagnosis_.report;
        const std::string note = job_note(report);
        write_part("Hosts", (note.empty() ? "" : wrap("  ", note)) +
                                to_text(host_table(report, style_.top), "  ") +
                                more_rows(report.host_rows.size(), style_.top));
    }

    void write_storage() {
        const analysis::Report& report = diagnosis_.report;
        if (!report.storage.empty())
            write_part("Storage commands", to_text(storage_table(report, style_.top), "  ") +
                                               more_rows(report.storage.size(), style_.top));
        if (!report.slow_commands.empty())
            write_part("Slowest commands", to_text(slow_command_table(diagnosis_, style_.top), "  "));
    }

    void write_time() {
        const std::vector<const analysis::Connection*> busiest =
            busiest_connections(diagnosis_.report, style_.top);
        if (busiest.empty()) return;
        write_part(
            busiest.size() == 1 ? "Where the time went (a limit is no fault)"
                                : "Where the time went, busiest first (a limit is no fault)",
            to_text(time_table(busiest), "  ") + to_text(limit_facts(busiest, diagnosis_.report), "  "));
    }

    void write_verdict() {
        const analysis::Report& report = diagnosis_.report;
        // In the order of Outcome.
        constexpr std::array colours{terminal_color::red, terminal_color::green, terminal_color::yellow,
                                     terminal_color::yellow};
        write(wrap("", headline(report, diagnosis_.reading)),
              fmt::emphasis::bold | fg(colours.at(static_cast<std::size_t>(report.outcome))));
        if (const std::string advice = headline_advice(report, diagnosis_.reading); !advice.empty())
            out_.write(wrap("", advice));

        const std::size_t top = style_.top;
        const std::size_t in_full =
            top == std::numeric_limits<std::size_t>::max() ? top : std::min(top, causes_in_full);
        std::size_t causes = 0;
        for (const Finding& finding : report.verdict) {
            if (!finding.caused_by) ++causes;
            if (causes > top || (causes > in_full && finding.caused_by)) continue;
            write_finding(finding, causes, causes <= in_full);
        }
        if (causes > in_full) out_.write(fmt::format("\n--top 0 tells all {} in full.\n", grouped(causes)));
    }

    void write_finding(const Finding& finding, std::size_t number, bool in_full) {
        // In the order of Severity.
        constexpr std::array colours{terminal_color::cyan, terminal_color::yellow, terminal_color::red};
        const std::string lead = finding.caused_by ? "     As a result: " : fmt::format("{}. ", number);
        const std::string indent(finding.caused_by ? 5 : lead.size(), ' ');
        out_.write("\n");
        write(lead + finding_title(finding) + '\n',
              fmt::emphasis::bold | fg(colours.at(static_cast<std::size_t>(finding.severity))));
        out_.write(wrap(indent, finding.what_happened));
        if (!in_full) return;
        out_.write(to_text(finding_facts(finding, diagnosis_.capture), indent + "  "));
        if (!finding.steps.empty()) out_.write(indent + "Check\n");
        for (std::size_t i = 0; i < finding.steps.size(); ++i) {
            const analysis::CheckStep& step = finding.steps[i];
            out_.write(fmt::format("{}  {}. On {}:\n", indent, i + 1, step.host));
            write(lay_out_command(indent + "       ", step.command), fg(terminal_color::cyan));
            out_.write(wrap(indent + "     ", step.look_for));
        }
    }

    /// A shell goes on reading after a line that ends with a pipe, so the command can still be pasted.
    static std::string lay_out_command(const std::string& indent, std::string_view command) {
        const std::size_t pipe = command.rfind(" | ");
        if (indent.size() + command.size() <= line_width || pipe == std::string_view::npos)
            return fmt::format("{}{}\n", indent, command);
        return fmt::format("{0}{1} |\n{0}  {2}\n", indent, command.substr(0, pipe), command.substr(pipe + 3));
    }

    const Diagnosis& diagnosis_;
    TextStyle style_;
    Output& out_;
};

}  // namespace

void write_text(const Diagnosis& diagnosis, TextStyle style, Output& out) {
    TextWriter(diagnosis, style, out).write_all();
}

}  // namespace rdmascope::cli
