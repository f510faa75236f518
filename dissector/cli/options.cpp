#include "dissector/cli/options.hpp"

#include <CLI/CLI.hpp>

#include <limits>
#include <stdexcept>
#include <string>

#include "dissector/cli/io/file_reader.hpp"

namespace rdmascope::cli {
namespace {

constexpr unsigned max_threads = 256;

constexpr const char* footer = R"(Several files are read as one rotated capture, in order of time.
A file may be pcap or pcapng, plain or compressed with gzip, zstd or lz4.

Exit status: 0 analysed, 1 a finding that --fail-on names, 2 could not analyse.)";

/// The words of the command line, before they are checked against each other.
struct Arguments {
    std::vector<std::string> files;
    std::string first;
    std::string second;
    std::string html;
    std::string fail_on;
    std::vector<std::string> qps;
    std::vector<std::string> hosts;
    std::vector<std::uint16_t> ports;
    std::uint32_t mtu = 0;
    unsigned threads = default_threads();
    bool no_icrc = false;
    double stall_seconds = 1;
};

/// An option that may be repeated, or take a list with commas, and never swallows the file after it.
template <class Value>
CLI::Option* add_list(CLI::App& app, const std::string& name, std::vector<Value>& values,
                      const std::string& help) {
    return app.add_option(name, values, help)->allow_extra_args(false)->delimiter(',');
}

void add_selection(CLI::App& app, Arguments& arguments) {
    add_list(app, "--qp", arguments.qps, "Only connections with this QP number at either end: 580 or 0x244")
        ->option_text("QPN");
    add_list(app, "--host", arguments.hosts,
             "Only connections with this IP address, GID or lid:N at either end")
        ->option_text("ADDRESS");
}

void add_decoding(CLI::App& app, Arguments& arguments) {
    add_list(app, "--port", arguments.ports, "Also take this UDP port for RoCEv2, besides 4791")
        ->check(CLI::Range(1, 65535))
        ->option_text("PORT");
    app.add_option("--mtu", arguments.mtu, "Path MTU, for connections whose packets do not tell it")
        ->check(CLI::IsMember({256, 512, 1024, 2048, 4096}))
        ->option_text("BYTES");
    app.add_flag("--no-icrc", arguments.no_icrc, "Do not check the ICRC of whole packets");
    app.add_option("--threads", arguments.threads,
                   "The most threads to use (default: one for each core, up to " +
                       std::to_string(most_default_threads) + ")")
        ->check(CLI::Range(1U, max_threads))
        ->option_text("N");
}

void add_judging(CLI::App& app, Arguments& arguments) {
    app.add_option("--stall-threshold", arguments.stall_seconds,
                   "Shortest silence that can be a stall (default 1)")
        ->option_text("SECONDS");
    app.add_option("--fail-on", arguments.fail_on, "Exit with 1 if a finding is at least this severe")
        ->check(CLI::IsMember({"warning", "error"}))
        ->option_text("warning|error");
}

void add_printing(CLI::App& app, Options& options) {
    app.add_flag("--json", options.json, "Print JSON in place of text");
    app.add_option("--top", options.top, "Entries of each list in text (default 20; 0 is all)")
        ->check(CLI::Range(0, 1'000'000'000))
        ->option_text("N");
}

analysis::Selection to_selection(const Arguments& arguments) {
    analysis::Selection selection;
    for (const std::string& text : arguments.qps) {
        const auto qpn = wire::parse_qpn(text);
        if (!qpn) throw std::runtime_error("--qp: " + text + " is not a 24-bit number, such as 580 or 0x244");
        selection.qpns.push_back(*qpn);
    }
    for (const std::string& text : arguments.hosts) {
        const auto address = wire::parse_address(text);
        if (!address) throw std::runtime_error("--host: " + text + " is not an IP address, a GID or lid:N");
        selection.hosts.push_back(*address);
    }
    return selection;
}

void apply(const Arguments& arguments, Options& options) {
    options.selection = to_selection(arguments);
    if (options.top == 0) options.top = std::numeric_limits<std::size_t>::max();
    for (const std::uint16_t port : arguments.ports) options.parser.add_port(port);
    options.parser.check_icrc(!arguments.no_icrc);
    options.threads = arguments.threads;
    if (arguments.mtu != 0) options.engine.path_mtu = arguments.mtu;
    const bool in_range = arguments.stall_seconds >= 1e-6 && arguments.stall_seconds <= 1e6;
    if (!in_range) throw std::runtime_error("--stall-threshold: give from 0.000001 to 1000000 seconds");
    options.engine.stall_threshold = static_cast<analysis::Nanoseconds>(arguments.stall_seconds * 1e9);
    if (!arguments.fail_on.empty()) {
        options.fail_on =
            arguments.fail_on == "error" ? analysis::Severity::error : analysis::Severity::warning;
    }
}

}  // namespace

std::optional<Options> parse_command_line(int argc, const char* const* argv) {
    Options options;
    Arguments arguments;
    CLI::App app("Reads a capture of RDMA traffic, and says what went wrong, where, and what to check.",
                 "rdmascope");
    app.set_version_flag("--version", "rdmascope " RDMASCOPE_VERSION, "Print the version and exit");
    app.require_subcommand(0, 1);

    CLI::App& annotate =
        *app.add_subcommand("annotate", "Copy a capture to pcapng, with the analysis as packet comments");
    annotate.add_option("IN", arguments.first, "The capture; - is standard input")
        ->required()
        ->option_text(" ");
    annotate.add_option("OUT", arguments.second, "The copy; - is standard output")
        ->required()
        ->option_text(" ");
    add_judging(annotate, arguments);
    add_decoding(annotate, arguments);

    CLI::App& compare =
        *app.add_subcommand("compare", "List what happened to packets between two capture points");
    compare.add_option("A", arguments.first, "The capture at one point")->required()->option_text(" ");
    compare.add_option("B", arguments.second, "The capture at the other")->required()->option_text(" ");
    add_printing(compare, options);
    add_decoding(compare, arguments);

    app.footer(footer);
    app.add_option("FILE", arguments.files, "The capture; - is standard input")->option_text("...");
    add_printing(app, options);
    const CLI::Option* html =
        app.add_option("--html", arguments.html, "Also write the report, with plots, as one HTML file")
            ->option_text("FILE");
    add_selection(app, arguments);
    add_judging(app, arguments);
    add_decoding(app, arguments);

    try {
        app.parse(argc, argv);
    } catch (const CLI::Success& answer) {
        app.exit(answer);
        return std::nullopt;
    } catch (const CLI::ParseError& error) {
        throw std::runtime_error(std::string(error.what()) + " (see rdmascope --help)");
    }
    apply(arguments, options);

    if (annotate.parsed() || compare.parsed()) {
        const bool foreign = !arguments.files.empty() || html->count() != 0 || !options.selection.empty() ||
                             (compare.parsed() ? options.fail_on.has_value() : options.json);
        if (foreign) {
            const std::string name = app.get_subcommands().front()->get_name();
            throw std::runtime_error(name + " does not take all of these (see rdmascope " + name +
                                     " --help)");
        }
    }
    if (annotate.parsed()) {
        options.command = Command::annotate;
        options.inputs = {arguments.first};
        options.output = arguments.second;
    } else if (compare.parsed()) {
        options.command = Command::compare;
        options.inputs = {arguments.first, arguments.second};
    } else {
        if (arguments.files.empty()) throw std::runtime_error("name a capture file (see rdmascope --help)");
        options.inputs.assign(arguments.files.begin(), arguments.files.end());
        if (options.json && arguments.html == "-")
            throw std::runtime_error("--json and --html - both want standard output");
        if (html->count() != 0) options.output = arguments.html;
    }
    return options;
}

}  // namespace rdmascope::cli
