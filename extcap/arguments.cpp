#include "extcap/arguments.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <boost/algorithm/string/trim.hpp>

namespace rdmascope::extcap {
namespace {

constexpr std::size_t help_width = 80;
constexpr std::size_t help_indent = 30;

/// Breaks a description into lines that fit beside its option.
std::string wrapped(std::string text) {
    constexpr std::size_t width = help_width - help_indent - 1;
    for (std::size_t line = 0; text.size() - line > width; ++line) {
        line = text.rfind(' ', line + width);
        text.at(line) = '\n';
    }
    return text;
}

constexpr const char* help_footer = R"(Examples:
  rdmadump -i mlx5_0 -c 20
  rdmadump -i mlx5_0 -w out.pcapng --duration 10
  rdmadump -i mlx5_0 -w out.pcapng --trigger fault --before 20ms
  rdmadump -i mlx5_0,mlx5_1 -w '{host}.pcapng' -C 1000 -W 20
  rdmadump -i mlx5_0 -w rec.pcapng --trigger fault --keep 7d,50G --events -
  rdmadump -r big.pcapng -w small.pcapng --qp 0x244

Sizes, counts and times take units: 1G, 64MiB, 5k, 100ms, 1h.

Exit status: 0 done, even with drops; 1 failed; 2 wrong usage.)";

std::string trigger_help() {
    std::string text =
        "Write only the packets around these events: fault (whatever rdmascope would report as a warning or "
        "an error), nak (any), rnr, counter:NAME (an adapter counter rises), signal (SIGUSR1, which works "
        "with the others too), or a flag of the analysis:";
    for (const analysis::FlagDefinition& flag : analysis::flag_definitions)
        text += fmt::format(" {},", flag.name);
    text.pop_back();
    return text;
}

void add_action(CLI::App& app, const std::string& name, Action action, Options& options,
                const std::string& help = {}) {
    app.add_flag_callback(
        name, [&options, action] { options.action = action; }, wrapped(help));
}

/// An unset shell variable must not turn `-r "$file"` into a live capture, or `-w $file -q` into a file "-q".
void refuse_missing_values(const CLI::App& app) {
    for (const CLI::Option* option : app.get_options()) {
        if (!option->nonpositional()) continue;
        for (const std::string& value : option->results()) {
            if (boost::algorithm::trim_copy(value).empty())
                throw std::invalid_argument(option->get_name() + " has an empty value");
            if (value.starts_with('-') && app.get_option_no_throw(value) != nullptr)
                throw std::invalid_argument(
                    fmt::format("{} lacks its value before {}", option->get_name(), value));
        }
    }
}

/// Adds options under one heading of the help.
class Group {
public:
    Group(CLI::App& app, std::string heading) : app_(app), heading_(std::move(heading)) {}

    void value(const char* name, const char* kind, std::string& target, const std::string& help) {
        app_.add_option(name, target, wrapped(help))->type_name(kind)->group(heading_)->take_last();
    }
    /// Repeated, or with commas. It takes one word at a time, so that a filter may follow.
    void list(const char* name, const char* kind, std::vector<std::string>& target, const std::string& help) {
        app_.add_option(name, target, wrapped(help))
            ->type_name(kind)
            ->group(heading_)
            ->allow_extra_args(false)
            ->delimiter(',');
    }
    void flag(const char* name, bool& target, const std::string& help) {
        app_.add_flag(name, target, wrapped(help))->group(heading_);
    }

private:
    CLI::App& app_;
    std::string heading_;
};

void add_shared_options(CLI::App& app, Options& options, Arguments& words) {
    Group keep(app, "What to keep");
    keep.value(
        "-s,--snap-len,--snapshot-length", "BYTES", words.snap_length,
        "Bytes to keep of each packet; 0 is all. Default: transport headers, and management packets whole. "
        "'commands' adds the headers of storage commands and NCCL's clear-to-send");
    keep.list("--qp", "QPN", words.qpns, "Only connections with this QP at either end; decimal or 0x hex");
    keep.list("--host", "ADDRESS", words.hosts,
              "Only RDMA packets from or to this IP address, subnet, GID or lid:N");
    keep.list("--port", "PORT", words.ports, "A UDP port that carries RoCEv2, besides 4791");
    keep.value("-c,--count", "N", words.count, "Stop after writing N packets");
    keep.value("--duration", "TIME", words.duration, "Stop after this long");

    Group recorder(app, "Flight recorder");
    recorder.list("--trigger", "EVENT", words.triggers, trigger_help());
    recorder.value("--before", "N|TIME", words.before,
                   "Packets, or a time such as 5ms, before each trigger. Default: 10000");
    recorder.value("--after", "N|TIME", words.after, "Packets, or a time, after each trigger. Default: 1000");
    recorder.value("--max-triggers", "N", words.max_triggers,
                   "Stop after the window of the Nth trigger. Default: no limit");

    Group tuning(app, "Tuning");
    tuning.value(
        "-B,--buffer-size", "KIB", words.buffer_kib,
        fmt::format("Memory for each interface's unwritten packets. Default: {}", default_buffer_kib));
    tuning.flag("--memory-first", options.memory_first,
                "Write nothing until the capture ends, at the latest when -B is full");
    tuning.list("--cpu", "CPU", words.cpus, "Poll on this CPU; one for each interface and queue");
    tuning.value(
        "--queues", "N", words.queues,
        "Have the adapter spread the pairs of hosts over N queues, each with its own thread. Default: 1");
    tuning.flag(
        "--mirror", options.mirror,
        "The port hears a switch's mirror: take all that it receives by a flow rule, with no sniffer");
    tuning.flag("--no-direct", words.no_direct, "On mlx5, receive through the verbs, which is slower");
    tuning.flag("-p,--no-promiscuous-mode", words.no_promiscuous, "Do not make the port promiscuous");
    Group(app, "Output")
        .value("--stats", "FILE", options.stats_path,
               "Write the counts as JSON at exit; - is standard output");
}

void add_command_options(CLI::App& app, Options& options, Arguments& words) {
    add_action(app, "-D,--list-interfaces", Action::list_ports, options,
               "List the RDMA ports, and say which can capture and why not");
    add_action(app, "--doctor", Action::doctor, options, "Say what stands in the way of a lossless capture");
    add_action(app, "--self-test", Action::self_test, options,
               "Check the adapter's sniffer on live traffic, and print a report");
    app.add_option("filter", words.filter, "A capture filter, as for tcpdump")->type_name("");

    Group input(app, "Input");
    input.list("-i,--interface", "PORT", options.interfaces,
               "Capture on mlx5_0, mlx5_0:1 or a network interface. Several, repeated or with commas, are "
               "merged by time. Default: the host's only RDMA port");
    input.value("-r,--read", "FILE", options.input, "Read a capture instead; - is standard input");

    Group output(app, "Output");
    output.value(
        "-w,--write", "FILE", options.output,
        "Write the packets here; - is standard output. {host} in the name becomes this host's name. A name "
        "that "
        "ends in .gz or .zst is compressed. With no -w, --events or --metrics, print a line for each packet");
    output.value("--format", "pcapng|pcap", words.format,
                 "pcap has no room for drop counts or comments. Default: pcapng");
    output.value("-C,--file-size", "MB", words.file_megabytes,
                 "Begin a new file after so many million bytes");
    output.value("-G,--rotate-seconds", "TIME", words.file_seconds,
                 "Begin a new file this often; -w is a strftime pattern");
    output.value("-W,--file-count", "N", words.file_count,
                 "With -C, reuse N files in turn; with -G, stop after N");
    output.list("--keep", "TIME|SIZE", words.keep,
                "Go on for ever, and delete the oldest files beyond this age or total size: 7d, 50G, or "
                "both. Each file gets its time in its name, so a restart overwrites nothing");
    output.flag("--anonymize", options.anonymize.enabled,
                "Make the file safe to send: replace addresses and names, and drop payloads and other "
                "people's comments");
    output.value(
        "--anonymize-key", "FILE", options.anonymize.key_path,
        "The same, with a key that gives several captures the same stand-ins. It is made if it is not there");
    output.value("--anonymize-map", "FILE", options.anonymize.map_path,
                 "The same, and list here what each stand-in stands for");
    output.value("--events", "FILE", options.events_path,
                 "Append a line of JSON for each fault, as it happens; - is standard output");
    output.value("--metrics", "FILE", options.metrics_path,
                 "Keep Prometheus metrics in this file, for node_exporter's textfile collector");
    output.flag("-v,--verbose", options.line_style.is_verbose,
                "In printed lines, show more of the headers, and round trips");
    output.flag("-e,--link-header", options.line_style.shows_link,
                "In printed lines, show MAC addresses and VLANs");
    output.flag("-q,--quiet", options.quiet, "Print only warnings and errors");
    // These are habits from tcpdump, and ask for what is done anyway.
    app.add_flag("-n,-U,-l")->group("");
}

void add_extcap_options(CLI::App& app, Options& options, Arguments& words) {
    // Newer versions of Wireshark pass options that we do not know.
    app.allow_extras();
    add_action(app, "--extcap-interfaces", Action::extcap_interfaces, options);
    add_action(app, "--extcap-dlts", Action::extcap_dlts, options);
    add_action(app, "--extcap-config", Action::extcap_config, options);
    Group extcap(app, "Wireshark");
    extcap.flag("--capture", words.capture, "");
    extcap.list("--extcap-interface", "", options.interfaces, "");
    extcap.value("--extcap-capture-filter", "", options.cut.filter, "");
    extcap.value("--extcap-control-in", "", options.control_in, "");
    extcap.value("--extcap-control-out", "", options.control_out, "");
    extcap.value("--fifo", "", options.output, "");
    extcap.value("--file", "", options.input, "");
}

}  // namespace

bool read_arguments(int argc, const char* const* argv, Options& options, Arguments& words) {
    CLI::App app("Captures RDMA traffic at line rate, and counts every packet that it loses.", "rdmadump");
    app.set_version_flag("--version", "rdmadump " RDMASCOPE_VERSION, "Print the version and exit");
    app.get_formatter()->column_width(help_indent);
    app.footer(help_footer);
    options.extcap ? add_extcap_options(app, options, words) : add_command_options(app, options, words);
    add_shared_options(app, options, words);
    try {
        app.parse(argc, argv);
    } catch (const CLI::Success& request) {
        app.exit(request);
        return false;
    }
    if (options.extcap) return true;
    refuse_missing_values(app);
    if (app.count("-r") > 1) throw std::invalid_argument("-r takes one file: join several with mergecap");
    if (app.count("-D") + app.count("--doctor") + app.count("--self-test") > 1)
        throw std::invalid_argument("-D, --doctor and --self-test exclude each other");
    return true;
}

}  // namespace rdmascope::extcap
