#include <algorithm>
#include <cstdio>
#include <exception>
#include <new>

#include "dissector/cli/io/printable.hpp"
#include "dissector/cli/options.hpp"
#include "dissector/cli/report/json_report.hpp"
#include "dissector/cli/report/text_report.hpp"

namespace rdmascope::cli {
namespace {

enum ExitStatus : int { analysed = 0, found = 1, could_not = 2 };

void complain(const std::string& text) { std::fprintf(stderr, "rdmascope: %s\n", printable(text).c_str()); }

void warn(const std::vector<std::string>& warnings) {
    for (const std::string& warning : warnings) complain("warning: " + warning);
}

ExitStatus judge(const analysis::Report& report, const Options& options) {
    const auto fails = [&](const analysis::Finding& finding) {
        return options.fail_on && finding.severity >= *options.fail_on;
    };
    return std::ranges::any_of(report.findings, fails) ? found : analysed;
}

ExitStatus run_report(const Options& options) {
    const std::vector<InputFile> files = open_inputs(options.inputs);
    const Diagnosis diagnosis = diagnose(files, options);
    Output out;
    // The text report has the warnings too, and a terminal need not show them twice.
    if (options.json || !is_terminal(stdout)) warn(diagnosis.warnings);
    if (options.json) {
        write_json(diagnosis, out);
    } else {
        write_text(diagnosis, options.top, out);
    }
    out.finish();
    return judge(diagnosis.report, options);
}

}  // namespace
}  // namespace rdmascope::cli

int main(int argc, char** argv) {
    using namespace rdmascope::cli;
    try {
        const std::optional<Options> options = parse_command_line(argc, argv);
        return options ? run_report(*options) : analysed;
    } catch (const std::bad_alloc&) {
        std::fputs("rdmascope: out of memory\n", stderr);
    } catch (const std::exception& error) {
        complain(error.what());
    }
    return could_not;
}
