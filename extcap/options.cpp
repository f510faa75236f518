#include "extcap/options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sched.h>
#include <sys/utsname.h>

#include <CLI/CLI.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>

#include <charconv>
#include <cmath>
#include <filesystem>

namespace rdmascope::extcap {
namespace {

constexpr std::size_t smallest_buffer_kib = 1024;
constexpr std::uint64_t largest_number = 1'000'000'000'000;

/// The words of the command line. Numbers stay text until all is read, so that a mistake in Wireshark's
/// dialog leaves the pipe's name known.
struct Arguments {
    std::vector<std::string> filter, hosts, qpns, ports, triggers, cpus;
    std::string snap_length, count, duration, buffer_kib, before, after, max_triggers;
    std::string file_megabytes, file_seconds, file_count, format = "pcapng";
    bool no_promiscuous = false;
    bool capture = false;
};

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
  rdmadump -i mlx5_0 -w out.pcapng --duration 10
  rdmadump -i mlx5_0 -w out.pcapng --trigger nak,timeout --before 20ms
  rdmadump -i mlx5_0,mlx5_1 -w '{host}.pcapng' -C 1000 -W 20
  rdmadump -r big.pcapng -w small.pcapng --qp 0x244

Exit status: 0 done, even with drops; 1 failed; 2 wrong usage.)";

std::string trigger_help() {
    std::string text =
        "Write only the packets around these events: nak (any), rnr, counter:NAME (an adapter counter "
        "rises), signal (SIGUSR1, which works with the others too), or a flag of the analysis:";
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

/// An unset shell variable must not turn `-r "$file"` into a live capture, or `--qp "$qp"` into all of it.
void refuse_empty_values(const CLI::App& app) {
    const auto is_blank = [](const std::string& text) { return boost::algorithm::trim_copy(text).empty(); };
    for (const CLI::Option* option : app.get_options()) {
        if (option->nonpositional() && std::ranges::any_of(option->results(), is_blank))
            throw std::invalid_argument(option->get_name() + " has an empty value");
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
        "Bytes to keep of each packet; 0 is all. Default: transport headers, and management packets whole");
    keep.list("--qp", "QPN", words.qpns, "Only connections with this QP at either end; decimal or 0x hex");
    keep.list("--host", "ADDRESS", words.hosts, "Only RDMA packets from or to this IP address, GID or lid:N");
    keep.list("--port", "PORT", words.ports, "A UDP port that carries RoCEv2, besides 4791");
    keep.value("-c,--count", "N", words.count, "Stop after writing N packets");
    keep.value("--duration", "SECONDS", words.duration, "Stop after this long");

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
    tuning.list("--cpu", "CPU", words.cpus, "Poll on this CPU; one for each interface");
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
    output.value("-w,--write", "FILE", options.output,
                 "Write the packets here; - is standard output. {host} in the name becomes this host's name");
    output.value("--format", "pcapng|pcap", words.format,
                 "pcap has no room for drop counts or comments. Default: pcapng");
    output.value("-C,--file-size", "MB", words.file_megabytes,
                 "Begin a new file after so many million bytes");
    output.value("-G,--rotate-seconds", "SECONDS", words.file_seconds,
                 "Begin a new file this often; -w is a strftime pattern");
    output.value("-W,--file-count", "N", words.file_count,
                 "With -C, reuse N files in turn; with -G, stop after N");
    output.flag("-q,--quiet", options.quiet, "Print only warnings and errors");
    // tcpdump's -n and -U are habits, and ask for what is done anyway.
    app.add_flag("-n,-U")->group("");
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

void require(bool condition, const std::string& complaint) {
    if (!condition) throw std::invalid_argument(complaint);
}

/// Nothing for an option that was not given.
template <typename Number>
std::optional<Number> number(const char* option, const std::string& text, Number least, Number most,
                             std::string_view unit = {}) {
    if (text.empty()) return std::nullopt;
    Number value{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    require(error == std::errc{} && end == text.data() + text.size() && value >= least && value <= most,
            fmt::format("{} takes a number{}{} from {} to {}, not '{}'", option, unit.empty() ? "" : " of ",
                        unit, least, most, text));
    return value;
}

/// Wireshark's dialog may pass "a, b", or nothing at all.
std::vector<std::string> items(std::vector<std::string> list) {
    for (std::string& item : list) boost::algorithm::trim(item);
    std::erase(list, "");
    return list;
}

void read_selection(const Arguments& words, Options& options) {
    if (!words.filter.empty()) options.cut.filter = fmt::format("{}", fmt::join(words.filter, " "));
    options.cut.snap_length = number<std::uint32_t>("-s", words.snap_length, 0, 262'144, "bytes");
    for (const std::string& text : items(words.hosts)) {
        const std::optional<wire::Address> host = wire::parse_address(text);
        require(host.has_value(), fmt::format("--host takes an IP address, a GID or lid:N, not '{}'", text));
        options.cut.hosts.push_back(host.value_or(wire::Address{}));
    }
    for (const std::string& text : items(words.qpns)) {
        const std::optional<std::uint32_t> qpn = wire::parse_qpn(text);
        require(qpn.has_value(),
                fmt::format("--qp takes a 24-bit number, in decimal or 0x hex, not '{}'", text));
        options.qpns.push_back(qpn.value_or(0));
    }
    for (const std::string& text : items(words.ports)) {
        options.cut.ports.push_back(number<std::uint16_t>("--port", text, 1, 65'535).value_or(0));
    }
}

void read_triggers(const Arguments& words, Options& options) {
    TriggerOptions& trigger = options.trigger;
    for (const std::string& name : items(words.triggers)) trigger.add(name);
    if (!words.before.empty()) trigger.before = parse_extent(words.before);
    if (!words.after.empty()) trigger.after = parse_extent(words.after);
    trigger.limit =
        number<std::uint64_t>("--max-triggers", words.max_triggers, 0, largest_number).value_or(0);
    // The dialog always passes its defaults.
    require(trigger.enabled || options.extcap || (words.before + words.after + words.max_triggers).empty(),
            "--before, --after and --max-triggers need --trigger");
    // A VLAN tag, IPv6, UDP, the BTH and a RETH.
    constexpr std::uint32_t shortest_for_analysis = 94;
    const std::uint32_t snap_length = options.cut.snap_length.value_or(0);
    require((!trigger.enabled && options.qpns.empty()) || snap_length == 0 ||
                snap_length >= shortest_for_analysis,
            fmt::format("--trigger and --qp need the transport headers: leave out -s, or give at least {}",
                        shortest_for_analysis));
    if (trigger.flags.has(analysis::Flag::bad_icrc)) {
        require(snap_length == 0, "--trigger bad_icrc needs whole packets: leave out -s");
        options.cut.snap_length = 0;
    }
}

void read_limits(const Arguments& words, Options& options) {
    options.count = number<std::uint64_t>("-c", words.count, 1, largest_number);
    options.duration = number("--duration", words.duration, 0.001, 1e9, "seconds");
    const auto buffer_kib = number<std::size_t>("-B", words.buffer_kib, 1, largest_number, "KiB");
    const std::size_t by_default = options.extcap ? default_extcap_buffer_kib : default_buffer_kib;
    options.buffer_bytes = std::max(buffer_kib.value_or(by_default), smallest_buffer_kib) << 10;
    options.promiscuous = !words.no_promiscuous;
    for (const std::string& text : items(words.cpus)) {
        options.cpus.push_back(number("--cpu", text, 0, CPU_SETSIZE - 1).value_or(0));
    }
}

void read_output(const Arguments& words, Options& options) {
    require(words.format == "pcapng" || words.format == "pcap", "--format takes pcapng or pcap");
    if (words.format == "pcap") options.format = capture::FileFormat::pcap;
    capture::RotationOptions& rotation = options.rotation;
    rotation.file_bytes =
        std::llround(number("-C", words.file_megabytes, 0.001, 1e9, "megabytes").value_or(0) * 1e6);
    rotation.file_seconds =
        number<std::uint32_t>("-G", words.file_seconds, 1, 1'000'000'000, "seconds").value_or(0);
    rotation.file_count = number<std::uint32_t>("-W", words.file_count, 1, 1'000'000'000).value_or(0);
    if (options.extcap) return;
    boost::algorithm::replace_all(options.output, "{host}", host_name());
    boost::algorithm::replace_all(options.stats_path, "{host}", host_name());
}

/// Rotated files are made beside the first: in /dev, for /dev/null or the link /dev/stdout.
bool can_have_siblings(const std::string& output) {
    std::error_code absent;
    const std::filesystem::file_status status = std::filesystem::symlink_status(output, absent);
    return output != "-" && !is_other(status) && !is_symlink(status);
}

void check_capture(const Options& options) {
    const bool live = options.input.empty();
    if (options.extcap) {
        require(options.interfaces.size() == 1 && !options.output.empty(),
                "--capture needs --extcap-interface and --fifo");
        require(!live || options.interfaces[0] != replay_interface,
                "rdma-replay needs a capture file: choose one in the interface's options, or give tshark "
                "-o extcap.rdma_replay.file:FILE");
        return;
    }
    require(!options.output.empty(), "say where to write the packets: -w FILE, or -w - for standard output");
    require(live || options.interfaces.empty(), "-i and -r exclude each other");
    require(options.cpus.size() <= std::max<std::size_t>(1, options.interfaces.size()),
            "--cpu takes one CPU for each interface");
    require(live || !options.memory_first, "--memory-first is for live captures");
    require(!options.memory_first || !options.trigger.enabled,
            "--memory-first and --trigger exclude each other");
    require(!options.rotation.any() || can_have_siblings(options.output),
            "-C and -G need a file name, not a pipe, a device or a symbolic link");
    require(options.output != "-" || options.stats_path != "-",
            "-w and --stats cannot share standard output");
    require(options.rotation.file_count == 0 || options.rotation.any(), "-W needs -C or -G");
    require(options.format == capture::FileFormat::pcapng || !options.trigger.enabled,
            "--trigger needs pcapng: pcap cannot mark the packets left out, and they would look lost");
}

void interpret(const Arguments& words, Options& options) {
    if (options.extcap && options.action == Action::capture && !words.capture)
        options.action = Action::extcap_check_filter;
    read_selection(words, options);
    read_triggers(words, options);
    read_limits(words, options);
    read_output(words, options);
    if (options.action != Action::capture) return;
    check_capture(options);
    require(options.input.empty() || options.trigger.counters.empty(),
            "a counter can trigger only a live capture");
    // A replay shows what the file has.
    if (options.extcap && !options.input.empty() && !options.cut.snap_length) options.cut.snap_length = 0;
}

}  // namespace

std::string host_name() {
    utsname system{};
    uname(&system);
    return system.nodename;
}

std::variant<Options, int> parse_options(int argc, const char* const* argv) {
    Options options;
    Arguments words;
    options.extcap = std::any_of(argv + 1, argv + argc,
                                 [](std::string_view word) { return word.starts_with("--extcap-"); });
    CLI::App app("Captures RDMA traffic at line rate, and counts every packet that it loses.", "rdmadump");
    app.set_version_flag("--version", "rdmadump " RDMASCOPE_VERSION, "Print the version and exit");
    app.get_formatter()->column_width(help_indent);
    app.footer(help_footer);
    options.extcap ? add_extcap_options(app, options, words) : add_command_options(app, options, words);
    add_shared_options(app, options, words);
    try {
        app.parse(argc, argv);
        if (!options.extcap) refuse_empty_values(app);
        require(options.extcap || app.count("-r") <= 1, "-r takes one file: join several with mergecap");
        interpret(words, options);
    } catch (const CLI::Success& request) {
        return app.exit(request);
    } catch (const std::exception& mistake) {
        options.refusal = mistake.what();
        if (options.extcap && words.capture && !options.output.empty()) return options;
        fmt::print(stderr, "rdmadump: {}\n{}", options.refusal,
                   options.extcap ? "" : "`rdmadump --help` lists the options.\n");
        return exit_usage;
    }
    return options;
}

}  // namespace rdmascope::extcap
