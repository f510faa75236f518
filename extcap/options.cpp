#include "extcap/options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sched.h>
#include <sys/utsname.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <charconv>
#include <cmath>
#include <filesystem>

#include "dissector/analysis/wording/printable.hpp"
#include "dissector/arguments/quantities.hpp"
#include "extcap/arguments.hpp"
#include "extcap/select/frame_places.hpp"

namespace rdmascope::extcap {
namespace {

constexpr std::uint64_t largest_number = 1'000'000'000'000;

void require(bool condition, const std::string& complaint) {
    if (!condition) throw std::invalid_argument(complaint);
}

/// What an option's number counts, if it has no unit.
struct Measure {
    std::string_view name;
    std::optional<double> (*parse)(std::string_view text);
    /// Whether a value with a unit may be rounded to a whole number of them.
    bool rounds = false;
};

using arguments::Prefixes;
constexpr Measure count{"", arguments::parse_count};
constexpr Measure seconds{"seconds", arguments::parse_seconds};
constexpr Measure bytes{"bytes", [](std::string_view text) { return parse_size(text, Prefixes::binary); }};
constexpr Measure kibibytes{
    "KiB", [](std::string_view text) { return parse_size(text, Prefixes::binary, 1024); }, true};
constexpr Measure megabytes{"megabytes",
                            [](std::string_view text) { return parse_size(text, Prefixes::decimal, 1e6); }};

/// Nothing for an option that was not given.
template <typename Number>
std::optional<Number> number(const char* option, const std::string& text, Number least, Number most,
                             const Measure& measure = count) {
    if (text.empty()) return std::nullopt;
    const double value = measure.parse(text).value_or(-1);
    const bool is_whole_enough = !std::is_integral_v<Number> || measure.rounds || value == std::floor(value);
    require(is_whole_enough && value >= static_cast<double>(least) && value <= static_cast<double>(most),
            fmt::format("{} takes a number{}{} from {} to {}, not '{}'", option,
                        measure.name.empty() ? "" : " of ", measure.name, least, most, text));
    return static_cast<Number>(value);
}

/// Wireshark's dialog may pass "a, b", or nothing at all.
std::vector<std::string> items(std::vector<std::string> list) {
    for (std::string& item : list) boost::algorithm::trim(item);
    std::erase(list, "");
    return list;
}

void read_selection(const Arguments& words, Options& options) {
    if (!words.filter.empty()) options.cut.filter = fmt::format("{}", fmt::join(words.filter, " "));
    options.cut.keeps_commands = boost::algorithm::iequals(words.snap_length, "commands");
    if (!options.cut.keeps_commands)
        options.cut.snap_length = number<std::uint32_t>("-s", words.snap_length, 0, 262'144, bytes);
    for (const std::string& text : items(words.hosts)) {
        const std::optional<wire::Subnet> host = wire::parse_subnet(text);
        require(host.has_value(),
                fmt::format("--host takes an IP address, a subnet, a GID or lid:N, not '{}'", text));
        options.cut.hosts.push_back(host.value_or(wire::Subnet{}));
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
    require((!options.analyses() && options.qpns.empty()) || snap_length == 0 ||
                snap_length >= shortest_for_analysis,
            fmt::format("{} the transport headers: leave out -s, or give at least {}",
                        options.watches() ? "--events and --metrics need" : "--trigger and --qp need",
                        shortest_for_analysis));
    if (trigger.flags.has(analysis::Flag::bad_icrc)) {
        require(snap_length == 0 && !options.cut.keeps_commands,
                "--trigger bad_icrc needs whole packets: leave out -s");
        options.cut.snap_length = 0;
    }
}

void read_limits(const Arguments& words, Options& options) {
    options.count = number<std::uint64_t>("-c", words.count, 1, largest_number);
    if (const auto duration = number("--duration", words.duration, 0.001, 1e9, seconds))
        options.duration = std::chrono::nanoseconds(std::llround(*duration * 1e9));
    const auto buffer_kib = number<std::size_t>("-B", words.buffer_kib, 1, largest_number, kibibytes);
    const std::size_t by_default = options.extcap ? default_extcap_buffer_kib
                                   : options.output.empty() && options.action == Action::capture
                                       ? default_fileless_buffer_kib
                                       : default_buffer_kib;
    options.queues = number<std::uint32_t>("--queues", words.queues, 1, FramePlaces::most_queues).value_or(1);
    options.buffer_bytes = std::max(buffer_kib.value_or(by_default), smallest_buffer_kib * options.queues)
                           << 10;
    options.direct = !words.no_direct;
    options.promiscuous = !words.no_promiscuous;
    for (const std::string& text : items(words.cpus)) {
        options.cpus.push_back(number("--cpu", text, 0, CPU_SETSIZE - 1).value_or(0));
    }
}

void read_keep(const std::string& text, capture::RotationOptions& rotation) {
    constexpr double least_bytes = 1e6, most_bytes = 1e18, most_seconds = 1e9;
    // The limit is the one place where case counts: a wrong guess would delete recordings.
    require(
        !text.ends_with('m') && std::isalpha(static_cast<unsigned char>(text.back())) != 0,
        fmt::format("--keep {} needs a clear unit, such as min, h or d for an age, and M, G or T for a size",
                    text));
    const double size = parse_size(text, Prefixes::decimal).value_or(0);
    const double age = text.ends_with('M') ? 0 : arguments::parse_seconds(text).value_or(0);
    const bool is_size = size >= least_bytes && size <= most_bytes;
    require(is_size || (age >= 1 && age <= most_seconds),
            fmt::format("--keep takes an age from 1s or a size from 1M, such as 7d or 50G, not '{}'", text));
    require(is_size ? rotation.keep_bytes == 0 : rotation.keep_seconds == 0,
            "--keep takes one age and one size at most");
    if (is_size) {
        rotation.keep_bytes = static_cast<std::uint64_t>(size);
    } else {
        rotation.keep_seconds = static_cast<std::uint32_t>(age);
    }
}

/// Files go whole, so each must be a small part of what is kept.
void size_kept_files(capture::RotationOptions& rotation) {
    constexpr std::uint32_t parts = 10, longest_file_seconds = 3600;
    constexpr std::uint64_t largest_file = 1'000'000'000;
    require(rotation.file_count == 0, "-W and --keep exclude each other");
    require(rotation.keep_bytes == 0 || rotation.file_bytes <= rotation.keep_bytes / 2,
            "-C must be no more than half the size of --keep");
    require(rotation.keep_seconds == 0 || rotation.file_seconds <= rotation.keep_seconds,
            "-G must be no longer than the age of --keep");
    if (rotation.file_bytes == 0)
        rotation.file_bytes =
            rotation.keep_bytes == 0 ? largest_file : std::min(rotation.keep_bytes / parts, largest_file);
    if (rotation.file_seconds == 0) {
        rotation.file_seconds = rotation.keep_seconds == 0
                                    ? longest_file_seconds
                                    : std::clamp(rotation.keep_seconds / parts, 1U, longest_file_seconds);
    }
}

void read_output(const Arguments& words, Options& options) {
    const std::string format = boost::algorithm::to_lower_copy(words.format);
    require(format == "pcapng" || format == "pcap", "--format takes pcapng or pcap");
    if (format == "pcap") options.format = capture::FileFormat::pcap;
    capture::RotationOptions& rotation = options.rotation;
    rotation.file_bytes =
        std::llround(number("-C", words.file_megabytes, 0.001, 1e9, megabytes).value_or(0) * 1e6);
    rotation.file_seconds =
        number<std::uint32_t>("-G", words.file_seconds, 1, 1'000'000'000, seconds).value_or(0);
    rotation.file_count = number<std::uint32_t>("-W", words.file_count, 1, 1'000'000'000).value_or(0);
    for (const std::string& text : items(words.keep)) read_keep(text, rotation);
    if (rotation.keeps()) size_kept_files(rotation);
    options.trigger.is_endless = options.is_live() && (rotation.keeps() || options.watches());
    if (options.extcap) return;
    for (std::string* path :
         {&options.output, &options.stats_path, &options.events_path, &options.metrics_path})
        boost::algorithm::replace_all(*path, "{host}", host_name());
}

/// Rotated files are made beside the first: in /dev, for /dev/null or the link /dev/stdout.
bool can_have_siblings(const std::string& output) {
    std::error_code absent;
    const std::filesystem::file_status status = std::filesystem::symlink_status(output, absent);
    return output != "-" && !is_other(status) && !is_symlink(status);
}

void check_outputs(const Options& options) {
    const capture::RotationOptions& rotation = options.rotation;
    const bool is_pcapng = options.format == capture::FileFormat::pcapng;
    require(!options.output.empty() || options.action == Action::doctor ||
                (!rotation.any() && !options.memory_first && is_pcapng),
            "-C, -G, --keep, --format and --memory-first need a file to write: -w FILE");
    require(!rotation.any() || can_have_siblings(options.output),
            "-C, -G and --keep need a file name, not a pipe, a device or a symbolic link");
    require(options.output != "-" || options.stats_path != "-",
            "-w and --stats cannot share standard output");
    require(options.events_path != "-" || (options.output != "-" && options.stats_path != "-"),
            "--events cannot share standard output with -w or --stats");
    require(!options.prints() || options.stats_path != "-" || options.action == Action::doctor,
            "--stats cannot share standard output with the printed packets: give it a file, or add -w FILE");
    require(options.metrics_path != "-", "--metrics needs a file, which it replaces every few seconds");
    require(rotation.file_count == 0 || rotation.any(), "-W needs -C or -G");
    require(is_pcapng || !options.trigger.enabled,
            "--trigger needs pcapng: pcap cannot mark the packets left out, and they would look lost");
    if (!rotation.keeps()) return;
    require(is_pcapng, "--keep needs pcapng: it knows its own files by a comment in them");
    require(std::filesystem::path(options.output).parent_path().string().find('%') == std::string::npos,
            "--keep needs its files in one folder: leave the % out of the folder's name");
}

void settle_anonymizing(Options& options) {
    AnonymizeOptions& anonymize = options.anonymize;
    anonymize.enabled |= !anonymize.key_path.empty() || !anonymize.map_path.empty();
    if (!anonymize.enabled) return;
    require(!options.output.empty(), "--anonymize needs a file to write: -w FILE");
    for (const std::string& path : {anonymize.key_path, anonymize.map_path}) {
        if (path.empty()) continue;
        for (const std::string& other :
             {options.input, options.output, options.stats_path, options.events_path, options.metrics_path}) {
            require(other.empty() || weakly_canonical(std::filesystem::absolute(path)) !=
                                         weakly_canonical(std::filesystem::absolute(other)),
                    fmt::format("the key and the map each need a file of their own, and not {}", path));
        }
    }
    // It cuts each packet itself, and needs all of it to keep the verdict.
    if (!options.is_live() && !options.cut.snap_length && !options.cut.keeps_commands)
        options.cut.snap_length = 0;
}

void check_capture(const Options& options) {
    const bool live = options.is_live();
    if (options.extcap) {
        require(options.interfaces.size() == 1 && !options.output.empty(),
                "--capture needs --extcap-interface and --fifo");
        require(!live || options.interfaces[0] != replay_interface,
                "rdma-replay needs a capture file: choose one in the interface's options, or give tshark "
                "-o extcap.rdma_replay.file:FILE");
        return;
    }

    require(live || options.interfaces.empty(), "-i and -r exclude each other");
    require(options.cpus.size() <= std::max<std::size_t>(1, options.interfaces.size()) * options.queues,
            "--cpu takes one CPU for each interface, or with --queues for each queue");
    require(live || (options.queues == 1 && !options.mirror), "--queues and --mirror are for live captures");
    require(live || !options.memory_first, "--memory-first is for live captures");
    require(!options.memory_first || !options.trigger.enabled,
            "--memory-first and --trigger exclude each other");
    check_outputs(options);
}

void interpret(const Arguments& words, Options& options) {
    if (options.extcap && options.action == Action::capture && !words.capture)
        options.action = Action::extcap_check_filter;
    read_selection(words, options);
    read_triggers(words, options);
    read_limits(words, options);
    read_output(words, options);
    if (options.action != Action::capture && options.action != Action::doctor) return;
    check_capture(options);
    settle_anonymizing(options);
    require(options.input.empty() || options.trigger.counters.empty(),
            "a counter can trigger only a live capture");
    // A replay shows what the file has.
    if (options.extcap && !options.input.empty() && !options.cut.snap_length && !options.cut.keeps_commands)
        options.cut.snap_length = 0;
}

}  // namespace

void require_one_queue(const std::string& netdev, const Options& options) {
    if (options.queues == 1 && !options.mirror) return;
    throw std::runtime_error(fmt::format(
        "{}: --queues and --mirror need an RDMA adapter's port, such as mlx5_0, and not a network interface.",
        netdev));
}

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
    try {
        if (!read_arguments(argc, argv, options, words)) return 0;
        interpret(words, options);
    } catch (const std::exception& mistake) {
        options.refusal = mistake.what();
        if (options.extcap && words.capture && !options.output.empty()) return options;
        fmt::print(stderr, "rdmadump: {}\n{}", analysis::printable(options.refusal),
                   options.extcap ? "" : "`rdmadump --help` lists the options.\n");
        return exit_usage;
    }
    return options;
}

}  // namespace rdmascope::extcap
