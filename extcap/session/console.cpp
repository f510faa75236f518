#include "extcap/session/console.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <utility>

#include "dissector/analysis/wording/printable.hpp"
#include "dissector/analysis/wording/units.hpp"

namespace rdmascope::extcap {
namespace {

using analysis::format_count;

/// Unlike fmt::print, it does not throw when the terminal has gone.
void print(const std::string& text) { std::fputs(text.c_str(), stderr); }

bool used_one_queue(const InterfaceCounts& interface) {
    return std::ranges::count_if(interface.received_by_queue,
                                 [](std::uint64_t count) { return count != 0; }) == 1;
}

/// What would have prevented the drops.
std::vector<std::string_view> advice(const Statistics& statistics) {
    std::vector<std::string_view> lines;
    const capture::FeedCounts& feed = statistics.feed;
    if (!statistics.live) return lines;
    if (!feed.source.ring) {
        lines.emplace_back("The adapter does not count its drops. rdmascope finds them from the PSNs.");
    } else if (*feed.source.ring != 0) {
        lines.emplace_back(
            "The polling thread fell behind: give it an idle CPU (--cpu), and see rdmadump --doctor.");
        if (feed.source.ring_is_upper_bound) {
            lines.emplace_back(
                "The ring's count is an upper bound: the port's other queues share that counter.");
        }
    }
    if (feed.source.failed.oversize != 0)
        lines.emplace_back("Some frames were longer than the interface's MTU: raise it.");
    if (feed.buffer_drops != 0) {
        lines.emplace_back("The output fell behind: use a larger -B, a faster disk, a filter or --trigger.");
    }
    if (std::ranges::any_of(statistics.interfaces, used_one_queue)) {
        lines.emplace_back(
            "All packets came through one queue. --queues needs traffic between several pairs of hosts, and "
            "firmware that spreads it: see rdmadump --self-test.");
    }
    return lines;
}

}  // namespace

void complain(std::string_view line) { print(fmt::format("rdmadump: {}\n", analysis::printable(line))); }

Console::Console(const Options& options)
    : quiet_(options.quiet),
      terminal_(isatty(STDERR_FILENO) != 0 && !options.prints() && options.events_path != "-"),
      output_verb_(options.prints()         ? "printed"
                   : options.output.empty() ? ""
                                            : "written") {}

void Console::clear_status() {
    if (std::exchange(status_shown_, false)) print("\r\033[K");
}

void Console::note(std::string_view line) {
    if (!quiet_) warn(line);
}

void Console::warn(std::string_view line) {
    clear_status();
    complain(line);
}

void Console::show_progress(const Statistics& statistics) {
    // A background job leaves the terminal to the shell.
    if (quiet_ || !terminal_ || tcgetpgrp(STDERR_FILENO) != getpgrp()) return;
    const std::uint64_t received = statistics.feed.received;
    const double rate = static_cast<double>(received - std::min(received, last_received_)) /
                        (statistics.seconds - last_seconds_);
    last_received_ = received;
    last_seconds_ = statistics.seconds;
    std::string line =
        fmt::format("{:.0f} s  dropped {}  received {} ({}/s)  written {}", statistics.seconds,
                    dropped_text(statistics), with_commas(received),
                    with_commas(static_cast<std::uint64_t>(rate)), with_commas(statistics.written));
    if (statistics.recorder) line += "  triggers " + with_commas(statistics.recorder->triggers);
    if (statistics.live) line += fmt::format("  buffer {:.0f}%", 100 * statistics.backlog);
    // A line that wrapped could not be overwritten.
    winsize size{};
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col != 0)
        line = line.substr(0, size.ws_col - 1);
    print("\r" + line + "\033[K");
    status_shown_ = true;
}

void Console::show_summary(const Statistics& statistics) {
    clear_status();
    const bool lost_here = statistics.live ? statistics.known_drops() != 0 : statistics.output_drops != 0;
    if (quiet_ && !lost_here) return;
    std::string text = format_count(statistics.feed.received, "packet") + " received\n";
    if (statistics.feed.filtered != 0)
        text += format_count(statistics.feed.filtered, "packet") + " filtered out\n";
    if (const auto& recorder = statistics.recorder) {
        text += fmt::format("{} left out; {} in {}\n", format_count(recorder->left_out, "packet"),
                            format_count(recorder->triggers, "trigger"),
                            format_count(recorder->windows, "window"));
    }
    if (!output_verb_.empty()) {
        text += fmt::format("{} {}{}\n", format_count(statistics.written, "packet"), output_verb_,
                            statistics.files > 1 ? " to " + format_count(statistics.files, "file") : "");
    }
    if (statistics.live || statistics.known_drops() != 0) {
        text += fmt::format("packets dropped: {} ({})\n", dropped_text(statistics), places_text(statistics));
    }
    if (const std::uint64_t discards = statistics.port_discards.value_or(0); discards != 0)
        text += format_count(discards, "more packet") + " discarded by the port itself\n";
    for (const std::string_view line : advice(statistics)) text += fmt::format("{}\n", line);
    print(text);
}

}  // namespace rdmascope::extcap
