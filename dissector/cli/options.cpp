#include "dissector/cli/options.hpp"

#include <CLI/CLI.hpp>

#include <cmath>
#include <limits>
#include <stdexcept>
#include <string>

#include "dissector/arguments/log_line.hpp"
#include "dissector/arguments/quantities.hpp"
#include "dissector/cli/io/file_reader.hpp"

namespace rdmascope::cli {
namespace {

constexpr unsigned max_threads = 256;

constexpr const char* footer = R"(Several files are read as one rotated capture, in order of time.
A file may be pcap or pcapng, plain or compressed with gzip, zstd or lz4.

Exit status: 0 analysed, 1 what --fail-on names, 2 could not analyse.)";

/// The words of the command line, before they are checked against each other.
struct Arguments {
    std::vector<std::string> files;
    /// Those of job and summary.
    std::vector<std::string> captures;
    std::string first;
    std::string second;
    std::string html;
    std::vector<std::string> fail_on;
    std::string colour = "auto";
    std::string since;
    std::string until;
    std::string log;
    std::vector<std::uint32_t> streams;
    std::vector<std::string> qps;
    std::vector<std::string> hosts;
    std::vector<std::uint16_t> ports;
    std::string mtu;
    std::string top = "20";
    bool json = false;
    bool csv = false;
    unsigned threads = default_threads();
    bool no_icrc = false;
    std::string stall_threshold = "1";
    std::string slow_command = "100ms";
};

/// An option that may be repeated, or take a list with commas, and never swallows the file after it.
template <class Value>
CLI::Option* add_list(CLI::App& app, const std::string& name, std::vector<Value>& values,
                      const std::string& help) {
    return app.add_option(name, values, help)->allow_extra_args(false)->delimiter(',');
}

void add_selection(CLI::App& app, Arguments& words) {
    add_list(app, "--qp", words.qps, "Only connections with this QP number at either end: 580 or 0x244")
        ->option_text("QPN");
    add_list(app, "--host", words.hosts,
             "Only connections with this IP address, subnet, GID or lid:N at either end")
        ->option_text("ADDRESS");
    add_list(app, "--stream", words.streams,
             "Only the connection with this number, as in the report and in rdma.stream")
        ->option_text("N");
    app.add_option("--log", words.log,
                   "Only the connections that this error line of NCCL, UCX or the kernel names")
        ->option_text("LINE");
    app.add_option("--since", words.since,
                   "Only from this time on: '2026-03-01 17:04:05', 17:04, or 2.5s after the first packet")
        ->option_text("TIME");
    app.add_option("--until", words.until, "Only up to this time")->option_text("TIME");
}

void add_decoding(CLI::App& app, Arguments& words) {
    add_list(app, "--port", words.ports, "Also take this UDP port for RoCEv2, besides 4791")
        ->check(CLI::Range(1, 65535))
        ->option_text("PORT");
    app.add_option("--mtu", words.mtu, "Path MTU, for connections whose packets do not tell it")

        ->option_text("BYTES");
    app.add_flag("--no-icrc", words.no_icrc, "Do not check the ICRC of whole packets");
    app.add_option("--threads", words.threads,
                   "The most threads to use (default: one for each core, up to " +
                       std::to_string(most_default_threads) + ")")
        ->check(CLI::Range(1U, max_threads))
        ->option_text("N");
}

void add_thresholds(CLI::App& app, Arguments& words) {
    app.add_option("--stall-threshold", words.stall_threshold,
                   "Shortest silence that can be a stall (default 1s)")
        ->option_text("TIME");
    app.add_option("--slow-command", words.slow_command,
                   "A storage command that takes longer is slow (default 100ms)")
        ->option_text("TIME");
}

void add_fail_on(CLI::App& app, Arguments& words) {
    add_list(app, "--fail-on", words.fail_on,
             "Exit with 1 on an error; on a warning too; or also if the traffic was not judged")
        ->transform(CLI::IsMember({"error", "warning", "not_judged"}, CLI::ignore_case))
        ->option_text("error|warning|not_judged");
}

void add_printing(CLI::App& app, Arguments& words) {
    app.add_flag("--json", words.json, "Print JSON in place of text");
    app.add_option("--top", words.top, "Entries of each list in text (default 20; 0 is all)")
        ->option_text("N");
}

void require(bool condition, const std::string& complaint) {
    if (!condition) throw std::runtime_error(complaint);
}

analysis::Selection to_selection(const Arguments& words) {
    analysis::Selection selection;
    for (const std::string& text : words.qps) {
        const auto qpn = wire::parse_qpn(text);
        if (!qpn) throw std::runtime_error("--qp: " + text + " is not a 24-bit number, such as 580 or 0x244");
        selection.qpns.push_back(*qpn);
    }
    for (const std::string& text : words.hosts) {
        const auto subnet = wire::parse_subnet(text);
        if (!subnet)
            throw std::runtime_error("--host: " + text + " is not an IP address, a subnet, a GID or lid:N");
        selection.hosts.push_back(*subnet);
    }
    selection.streams = words.streams;
    return selection;
}

std::optional<arguments::Moment> to_moment(const CLI::App& app, const std::string& option,
                                           const std::string& text) {
    if (app.count(option) == 0) return std::nullopt;
    const std::optional<arguments::Moment> moment = arguments::parse_moment(text);
    require(moment.has_value(),
            option + ": " + text +
                " is not a time such as '2026-03-01 17:04:05', 17:04:05.5, or 2.5s after the first packet");
    return moment;
}

void apply_selection(const CLI::App& app, const Arguments& words, Options& options) {
    options.selection = to_selection(words);
    require(
        app.count("--log") == 0 || arguments::select_by_log(words.log, options.selection),
        "--log: the line has no QP number, GID or IP address; UCX prints them on the line after the error");
    options.since = to_moment(app, "--since", words.since);
    options.until = to_moment(app, "--until", words.until);
    options.selection.has_period = options.since || options.until;
}

FailOn to_fail_on(const std::vector<std::string>& names) {
    const auto has = [&](std::string_view name) { return std::ranges::count(names, name) != 0; };
    if (names.empty()) return {};
    return {has("error") && !has("warning") ? analysis::Severity::error : analysis::Severity::warning,
            has("not_judged")};
}

analysis::Nanoseconds to_threshold(const std::string& option, const std::string& text,
                                   const std::string& example) {
    constexpr double shortest = 1e-6, longest = 1e6;
    const double seconds = arguments::parse_seconds(text).value_or(0);
    require(seconds >= shortest && seconds <= longest,
            option + ": give a time such as " + example + ", from 0.000001 to 1000000 seconds");
    return std::llround(seconds * 1e9);
}

void apply(const Arguments& words, Options& options) {
    constexpr double most_rows = 1e9;
    require(!words.json || !words.csv, "--json and --csv both want standard output");
    options.format = words.json ? Format::json : words.csv ? Format::csv : Format::text;
    options.colour = words.colour == "always"  ? Colour::always
                     : words.colour == "never" ? Colour::never
                                               : Colour::on_terminal;
    const double top = arguments::parse_count(words.top).value_or(-1);
    require(top >= 0 && top <= most_rows && top == std::floor(top),
            "--top: " + words.top + " is not a number from 0 to 1000000000");
    options.top = top == 0 ? std::numeric_limits<std::size_t>::max() : static_cast<std::size_t>(top);
    options.fail_on = to_fail_on(words.fail_on);

    for (const std::uint16_t port : words.ports) options.parser.add_port(port);
    options.parser.check_icrc(!words.no_icrc);
    options.threads = words.threads;
    if (!words.mtu.empty()) {
        const double mtu = arguments::parse_size(words.mtu, arguments::Prefixes::binary).value_or(0);
        require(std::ranges::count(std::array{256, 512, 1024, 2048, 4096}, mtu) != 0,
                "--mtu: " + words.mtu + " is not 256, 512, 1024, 2048 or 4096");
        options.engine.path_mtu = static_cast<std::uint32_t>(mtu);
    }
    options.engine.stall_threshold = to_threshold("--stall-threshold", words.stall_threshold, "100ms");
    options.engine.slow_command = to_threshold("--slow-command", words.slow_command, "5ms");
}

void add_report_forms(CLI::App& app, Arguments& words) {
    add_printing(app, words);
    app.add_flag("--csv", words.csv, "Print the connections as CSV in place of text");
    app.add_option("--color", words.colour,
                   "Colour the text (default auto: on a terminal, unless NO_COLOR is set)")
        ->transform(CLI::IsMember({"auto", "always", "never"}, CLI::ignore_case))
        ->option_text("auto|always|never");
    app.add_option("--html", words.html, "Also write the report, with plots, as one HTML file")
        ->option_text("FILE");
}

void add_commands(CLI::App& app, Arguments& words) {
    CLI::App& annotate =
        *app.add_subcommand("annotate", "Copy a capture to pcapng, with the analysis as packet comments");
    annotate.add_option("IN", words.first, "The capture; - is standard input")->required()->option_text(" ");
    annotate.add_option("OUT", words.second, "The copy; - is standard output")->required()->option_text(" ");
    add_thresholds(annotate, words);
    add_fail_on(annotate, words);
    add_decoding(annotate, words);

    CLI::App& compare =
        *app.add_subcommand("compare", "List what happened to packets between two capture points");
    compare.add_option("A", words.first, "The capture at one point")->required()->option_text(" ");
    compare.add_option("B", words.second, "The capture at the other")->required()->option_text(" ");
    add_printing(compare, words);
    add_fail_on(compare, words);
    add_decoding(compare, words);

    CLI::App& job = *app.add_subcommand(
        "job", "Tell one story from the captures of many hosts: who is late, and where packets were lost");
    job.add_option("FILE", words.captures,
                   "One capture or summary for each host. Their clocks need not agree")
        ->required()
        ->option_text("...");
    add_report_forms(job, words);
    add_thresholds(job, words);
    add_fail_on(job, words);
    add_decoding(job, words);

    CLI::App& summary = *app.add_subcommand("summary", "Reduce one host's capture to a small file for job");
    summary.add_option("FILE", words.captures, "The capture; - is standard input")
        ->required()
        ->option_text("...");
    summary.add_option("-o,--output", words.second, "The summary; - is standard output")
        ->required()
        ->option_text("FILE");
    add_thresholds(summary, words);
    add_decoding(summary, words);
}

void apply_files(const CLI::App& app, const Arguments& words, Options& options) {
    const CLI::App& command = app.get_subcommands().empty() ? app : *app.get_subcommands().front();
    const std::string& name = command.get_name();
    options.command = name == "annotate"  ? Command::annotate
                      : name == "compare" ? Command::compare
                      : name == "job"     ? Command::job
                      : name == "summary" ? Command::summary
                                          : Command::report;
    const bool is_report = options.command == Command::report || options.command == Command::job;
    const bool has_html = app.count("--html") != 0 || (is_report && command.count("--html") != 0);
    const bool has_foreign_form =
        !is_report && (has_html || words.csv || (options.command != Command::compare && words.json));
    require(&command == &app || (words.files.empty() && options.selection.empty() && !has_foreign_form),
            name + " does not take all of these (see rdmascope " + name + " --help)");

    const std::vector<std::string>& files = &command == &app ? words.files : words.captures;
    options.inputs.assign(files.begin(), files.end());
    if (options.command == Command::annotate) options.inputs = {words.first};
    if (options.command == Command::compare) options.inputs = {words.first, words.second};
    if (options.command == Command::annotate || options.command == Command::summary)
        options.output = words.second;
    require(!options.inputs.empty(), "name a capture file (see rdmascope --help)");
    require(options.format == Format::text || words.html != "-",
            std::string(words.json ? "--json" : "--csv") + " and --html - both want standard output");
    if (has_html) options.output = words.html;
}

}  // namespace

std::optional<Options> parse_command_line(int argc, const char* const* argv) {
    Options options;
    Arguments words;
    CLI::App app("Reads a capture of RDMA traffic, and says what went wrong, where, and what to check.",
                 "rdmascope");
    app.set_version_flag("--version", "rdmascope " RDMASCOPE_VERSION, "Print the version and exit");
    app.require_subcommand(0, 1);

    add_commands(app, words);
    app.footer(footer);
    app.add_option("FILE", words.files, "The capture; - is standard input")->option_text("...");
    add_report_forms(app, words);
    add_selection(app, words);
    add_thresholds(app, words);
    add_fail_on(app, words);
    add_decoding(app, words);

    try {
        app.parse(argc, argv);
    } catch (const CLI::Success& answer) {
        app.exit(answer);
        return std::nullopt;
    } catch (const CLI::ParseError& error) {
        throw std::runtime_error(std::string(error.what()) + " (see rdmascope --help)");
    }
    apply(words, options);
    apply_selection(app, words, options);
    apply_files(app, words, options);
    return options;
}

}  // namespace rdmascope::cli
