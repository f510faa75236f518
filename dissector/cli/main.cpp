#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <new>
#include <stdexcept>

#include "dissector/analysis/wording/headline.hpp"
#include "dissector/analysis/wording/printable.hpp"
#include "dissector/analysis/wording/units.hpp"
#include "dissector/cli/compare/compare.hpp"
#include "dissector/cli/compare/compare_report.hpp"
#include "dissector/cli/html/html_report.hpp"
#include "dissector/cli/io/signals.hpp"
#include "dissector/cli/job/job.hpp"
#include "dissector/cli/options.hpp"
#include "dissector/cli/report/annotate.hpp"
#include "dissector/cli/report/csv_report.hpp"
#include "dissector/cli/report/json_report.hpp"
#include "dissector/cli/report/text_report.hpp"

namespace rdmascope::cli {
namespace {

enum ExitStatus : int { analysed = 0, found = 1, could_not = 2 };

void tell(const std::string& text) {
    std::fprintf(stderr, "rdmascope: %s\n", analysis::printable(text).c_str());
}

void warn(const std::vector<std::string>& warnings) {
    for (const std::string& warning : warnings) tell("warning: " + warning);
}

ExitStatus judge(std::optional<analysis::Severity> worst, bool is_judged, const FailOn& fail_on) {
    return (fail_on.severity && worst >= fail_on.severity) || (fail_on.not_judged && !is_judged) ? found
                                                                                                 : analysed;
}

ExitStatus judge(const analysis::Report& report, const Options& options) {
    std::optional<analysis::Severity> worst;
    for (const analysis::Finding& finding : report.findings)
        worst = std::max(worst, std::optional(finding.severity));
    return judge(worst, !report.obstacle && report.outcome != analysis::Outcome::no_rdma, options.fail_on);
}

/// See no-color.org.
bool wants_colour(Colour colour) {
    const auto variable = [](const char* name) {
        const char* value = std::getenv(name);
        return std::string_view(value != nullptr ? value : "");
    };
    return colour == Colour::always || (colour == Colour::on_terminal && is_terminal(stdout) &&
                                        variable("NO_COLOR").empty() && variable("TERM") != "dumb");
}

/// `rdmascope --html a.pcap b.pcap` is a slip, and must not cost a capture.
void refuse_to_replace_capture(const std::string& option, const std::filesystem::path& path) {
    std::error_code missing;
    if (path == "-" || !std::filesystem::is_regular_file(path, missing)) return;
    try {
        const capture::Reader reader(path);
    } catch (const capture::ReadError&) {
        return;
    }
    throw std::runtime_error(option + ": " + path.string() + " is a capture, and is not overwritten");
}

ExitStatus run_report(const Options& options) {
    const bool is_job = options.command == Command::job;
    std::vector<InputFile> files = is_job ? name_inputs(options.inputs) : open_inputs(options.inputs);
    Output out("-", options.inputs);
    std::optional<Output> page;
    if (options.output) {
        refuse_to_replace_capture("--html", *options.output);
        page.emplace(*options.output, options.inputs);
        make_rereadable(files);
    }
    const InterruptGrace grace(has_pipe(files));
    PlotNotes notes;
    const Diagnosis diagnosis = is_job ? diagnose_job(files, options)
                                : page ? diagnose_for_plots(files, options, notes)
                                       : diagnose(files, options);
    // The text report has the warnings too, and a terminal need not show them twice.
    if (options.format != Format::text || !is_terminal(stdout)) warn(diagnosis.warnings);
    if (page) {
        write_html(
            diagnosis,
            is_job ? without_plots(diagnosis.report) : gather_plots(files, options, diagnosis, notes.journal),
            notes, *page);
        page->finish();
    }
    if (options.format == Format::json) {
        write_json(diagnosis, out);
    } else if (options.format == Format::csv) {
        write_csv(diagnosis.report, out);
        // The table alone must not pass for an all-clear.
        if (diagnosis.report.outcome != analysis::Outcome::healthy)
            tell(headline(diagnosis.report, diagnosis.reading));
    } else if (options.output != "-") {
        write_text(diagnosis, {options.top, wants_colour(options.colour)}, out);
    }
    out.finish();
    return judge(diagnosis.report, options);
}

ExitStatus run_annotate(const Options& options) {
    const std::filesystem::path target = options.output.value_or("-");
    if (target == "-" && is_terminal(stdout))
        throw std::runtime_error("a capture is not written to a terminal");
    std::vector<InputFile> files = open_inputs(options.inputs);
    Output out(target, options.inputs);
    make_rereadable(files);
    const Diagnosis diagnosis = diagnose(files, options);
    warn(diagnosis.warnings);
    const std::uint64_t commented = write_annotated(files.front(), options, diagnosis, out);
    out.finish();
    tell("commented on " + analysis::format_count(commented, "packet") +
         "; the display filter frame.comment contains \"rdmascope\" shows them");
    return judge(diagnosis.report, options);
}

ExitStatus run_compare(const Options& options) {
    std::vector<InputFile> files = name_inputs(options.inputs);
    Output out("-", options.inputs);
    make_rereadable(files);
    const Comparison comparison = compare(std::span(files).first<2>(), options);
    if (options.format != Format::text || !is_terminal(stdout)) {
        for (const CapturePoint& point : comparison.points) warn(point.capture.warnings());
    }
    options.format == Format::json ? write_json(comparison, out) : write_text(comparison, options.top, out);
    out.finish();
    return judge(comparison.severity(), comparison.is_judged(), options.fail_on);
}

ExitStatus run_summary(const Options& options) {
    const std::filesystem::path target = options.output.value_or("-");
    if (target == "-" && is_terminal(stdout))
        throw std::runtime_error("a summary is not written to a terminal");
    if (!is_summary_file(target)) refuse_to_replace_capture("-o", target);
    const std::vector<InputFile> files = open_inputs(options.inputs);
    Output out(target, options.inputs);
    const InterruptGrace grace(has_pipe(files));
    warn(write_summary(files, options, out));
    out.finish();
    return analysed;
}

ExitStatus run(const Options& options) {
    switch (options.command) {
        case Command::annotate: return run_annotate(options);
        case Command::compare: return run_compare(options);
        case Command::summary: return run_summary(options);
        default: return run_report(options);
    }
}

}  // namespace
}  // namespace rdmascope::cli

int main(int argc, char** argv) {
    using namespace rdmascope::cli;
    try {
        const std::optional<Options> options = parse_command_line(argc, argv);
        return options ? run(*options) : analysed;
    } catch (const std::bad_alloc&) {
        std::fputs("rdmascope: out of memory\n", stderr);
    } catch (const std::exception& error) {
        tell(error.what());
    }
    return could_not;
}
