#include "dissector/cli/html/charts.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "dissector/analysis/wording/limits.hpp"
#include "dissector/analysis/wording/units.hpp"
#include "dissector/cli/report/sections.hpp"

namespace rdmascope::cli {
namespace {

using namespace analysis;

constexpr double chart_width = 1100;

/// Pairs of a CSS class and its meaning.
std::string legend(const std::vector<std::pair<std::string_view, std::string_view>>& entries) {
    std::string html = "<p class=legend>";
    for (const auto& [look, meaning] : entries)
        html += fmt::format("<span><i class={}></i>{}</span> ", look, meaning);
    return html + "</p>";
}

struct TimeAxis {
    Interval time;
    double left;

    double x(Nanoseconds at) const {
        constexpr double right_margin = 30;
        const double part = static_cast<double>(std::clamp(at, time.from, time.to) - time.from) /
                            static_cast<double>(std::max<Nanoseconds>(1, time.length()));
        return left + part * (chart_width - left - right_margin);
    }
    /// Lines from the top down to `bottom`, at round times, with their labels beneath.
    std::string ticks(double bottom) const {
        constexpr Nanoseconds most_ticks = 10;
        Nanoseconds step = 1;
        for (int i = 0; time.length() / step > most_ticks; ++i) step = i % 3 == 1 ? step / 2 * 5 : step * 2;
        std::string svg;
        for (Nanoseconds at = 0; at <= time.length(); at += step) {
            svg += fmt::format(
                R"(<path class=grid d="M{0:.1f} 0V{1}"/><text x={0:.1f} y={2} text-anchor=middle>{3}</text>)",
                x(time.from + at), bottom, bottom + 16, at == 0 ? "0" : format_duration(at));
        }
        return svg;
    }
};

std::string figure(std::string_view id, std::string_view caption, const std::string& key, double height,
                   const std::string& svg) {
    return fmt::format(
        "<div class=chart id={}><p class=note>{}</p>{}<div class=wide><svg viewBox=\"0 0 {} {}\" role=img "
        "aria-label=\"{}\">{}</svg></div></div>\n",
        id, caption, key, chart_width, height, id, svg);
}

/// Those of the listed connections, and their slowest commands, which a recording or a job has without a
/// sample.
std::vector<SlowCommand> commands_to_plot(const Diagnosis& diagnosis, const CommandSamples& samples) {
    std::vector<SlowCommand> commands(diagnosis.report.slow_commands.begin(),
                                      diagnosis.report.slow_commands.end());
    std::set<FrameNumber> listed;
    for (const SlowCommand& slow : commands) listed.insert(slow.frame);
    std::set<FlowId> clients;
    for (const Connection& one : diagnosis.report.connections) {
        if (one.a.is_storage_client() || one.b.is_storage_client()) clients.insert({one.a.flow, one.b.flow});
    }
    const Interval period = diagnosis.period.value_or(Interval{0, latest_time});
    for (const Event& event : samples.events()) {
        const auto& command = std::get<event::Command>(event.what);
        if (clients.contains(event.flow) && !listed.contains(event.context) &&
            command.time.to >= period.from && command.time.from <= period.to)
            commands.push_back({command, event.context, event.frame});
    }
    return commands;
}

std::string_view look_of(const event::Command& command) {
    if (is_failure(command.protocol, command.operation, command.status.value_or(0))) return "failed";
    const std::string operation = operation_name(command.protocol, command.operation);
    return operation == "read" ? "read" : operation == "write" ? "write" : "other";
}

/// The gaps of one host on the common clock, with the one that is open at the end if it is long.
std::vector<Gap> gaps_to_draw(const HostRow& host, Nanoseconds longest_open) {
    std::vector<Gap> gaps = host.turns->recent;
    Gap& open = gaps.emplace_back(host.turns->open);
    open.time.to = std::min(open.time.to, add_time(open.input.to, longest_open));
    for (Gap& gap : gaps) {
        for (Nanoseconds* time : {&gap.time.from, &gap.time.to, &gap.input.from, &gap.input.to})
            *time = std::clamp<Nanoseconds>(*time - host.turns->clock_offset.value_or(0), 0, latest_time);
    }
    return gaps;
}

std::string lane(const HostRow& host, const std::vector<Gap>& gaps, const TimeAxis& axis, double top,
                 double height) {
    const bool is_blamed = host.is_straggler();
    std::string svg =
        fmt::format("<g class=lane><text x={} y={} text-anchor=end{}>{}{}</text>", axis.left - 8,
                    top + height - 3, host.blamed_for.empty() ? "" : " class=blamed", to_string(host.address),
                    host.ranks.empty() ? "" : fmt::format(" (rank {})", host.ranks.front()));
    const auto bar = [&](Interval time, std::string_view look, std::string_view what) {
        const double from = axis.x(time.from), width = axis.x(time.to) - from;
        if (width >= 0.5)
            svg += fmt::format(
                R"(<rect class={} x={:.1f} y={} width={:.1f} height={}><title>{}</title></rect>)", look, from,
                top, width, height,
                what.empty() ? "sending" : fmt::format("{}: {}", what, format_duration(time.length())));
    };
    bar({gaps.front().time.from, gaps.back().time.from}, "sending", "");
    for (const Gap& gap : gaps) {
        // Only the host that the others wait for owes them a request at the end.
        const Nanoseconds turn = &gap == &gaps.back() && !is_blamed ? gap.time.to : gap.input.from;
        bar({gap.time.from, turn}, "no-input", "no input");
        bar({turn, gap.time.to}, is_blamed ? "late" : "own-turn", "its own turn");
    }
    return svg + "</g>\n";
}

}  // namespace

std::string time_bars(std::span<const Connection* const> connections) {
    std::vector<std::pair<std::string_view, std::string_view>> key;
    for (std::size_t i = 0; i < limit_count; ++i)
        key.emplace_back(name(static_cast<Limit>(i)), name(static_cast<Limit>(i)));
    std::string html = legend(key) + "<div class=bars id=bars>";
    for (const Connection* one : connections) {
        html += fmt::format("<span>Stream {}: {} and {}</span><div class=bar>", one->stream,
                            to_string(one->a.address), to_string(one->b.address));
        const auto parts = one->time_parts();
        for (std::size_t i = 0; i < parts.size(); ++i) {
            if (parts[i] != 0)
                html += fmt::format("<i class={0} style=\"width:{1:.2f}%\" title=\"{0}: {2}\"></i>",
                                    name(static_cast<Limit>(i)),
                                    100 * static_cast<double>(parts[i]) /
                                        static_cast<double>(one->last_time - one->first_time),
                                    format_duration(parts[i]));
        }
        html += "</div>\n";
    }
    return html + "</div>\n";
}

std::string latency_chart(const Diagnosis& diagnosis, const CommandSamples& samples) {
    constexpr double bottom = 280, left = 70, top = 10;
    const std::vector<SlowCommand> commands = commands_to_plot(diagnosis, samples);
    if (commands.empty()) return {};
    TimeAxis axis{{latest_time, 0}, left};
    const auto digits = [](const SlowCommand& one) {
        return std::log10(static_cast<double>(std::max<Nanoseconds>(1, one.command.time.length())));
    };
    int lowest = std::numeric_limits<int>::max(), highest = 0;
    for (const SlowCommand& one : commands) {
        axis.time = {std::min(axis.time.from, one.command.time.from),
                     std::max(axis.time.to, one.command.time.from)};
        lowest = std::min(lowest, static_cast<int>(digits(one)));
        highest = std::max(highest, static_cast<int>(digits(one)) + 1);
    }
    const auto y = [&](double value) {
        return bottom - (value - lowest) / (highest - lowest) * (bottom - top);
    };
    std::string svg = axis.ticks(bottom);
    for (int decade = lowest; decade <= highest; ++decade) {
        svg += fmt::format(
            R"(<path class=grid d="M{0} {1:.1f}H{2}"/><text x={3} y={4:.1f} text-anchor=end>{5}</text>)",
            left, y(decade), axis.x(axis.time.to), left - 8, y(decade) + 4,
            format_duration(std::llround(std::min(1e18, std::pow(10, decade)))));
    }
    // The slowest are drawn last, so that they lie on top.
    for (auto one = commands.rbegin(); one != commands.rend(); ++one) {
        const event::Command& command = one->command;
        svg += fmt::format(
            "<circle class={} cx={:.1f} cy={:.1f} r=3><title>{}, {}{}{}{}</title></circle>\n",
            look_of(command), axis.x(command.time.from), y(digits(*one)),
            operation_name(command.protocol, command.operation), format_duration(command.time.length()),
            one->frame != 0 ? fmt::format(", frame {}", one->frame) : "",
            command.cause ? ", held up by the " + tell_cause(command) : "",
            command.status.value_or(0) != 0 ? ", " + status_name(command.protocol, *command.status) : "");
    }
    const bool has_only_slow = commands.size() == diagnosis.report.slow_commands.size();
    return figure(
        "latency",
        fmt::format("Latency of {} against the time since {}. Point at a dot for its frame.",
                    has_only_slow ? "the slowest commands" : "commands", format_time(axis.time.from)),
        legend({{"read", "read"}, {"write", "write"}, {"other", "other"}, {"failed", "failed"}}), bottom + 24,
        svg);
}

std::string job_lanes(const Diagnosis& diagnosis) {
    constexpr std::size_t most_lanes = 1024;
    constexpr Nanoseconds rounds_shown = 6;
    constexpr double lane_height = 14, lane_step = 18, label_room = 190;
    std::vector<const HostRow*> hosts;
    std::vector<double> usual_gaps;
    for (const HostRow& host : diagnosis.report.host_rows) {
        if (!host.turns || host.turns->recent.empty() || hosts.size() == most_lanes) continue;
        hosts.push_back(&host);
        usual_gaps.push_back(static_cast<double>(std::ranges::max(host.turns->recent, {}, [](const Gap& gap) {
                                                     return gap.time.length();
                                                 }).time.length()));
    }
    if (hosts.empty()) return {};
    std::ranges::sort(hosts, {},
                      [](const HostRow* one) { return std::pair(one->blamed_for.empty(), one->address); });

    // It shows the last rounds that all hosts' gaps reach back to.
    const auto round = static_cast<Nanoseconds>(median(usual_gaps));
    std::vector<std::vector<Gap>> gaps;
    std::vector<double> starts;
    Nanoseconds end = 0;
    for (const HostRow* host : hosts)
        end = std::max(end, gaps.emplace_back(gaps_to_draw(*host, round)).back().time.to);
    starts.reserve(gaps.size());
    for (const std::vector<Gap>& own : gaps)
        starts.push_back(static_cast<double>(end - own.front().time.from));
    const auto length =
        static_cast<Nanoseconds>(std::min(median(starts), static_cast<double>(round) * (rounds_shown + 1)));
    const TimeAxis axis{{elapsed(length, end), end}, label_room};
    const double bottom = lane_step * static_cast<double>(hosts.size()) + 4;
    std::string svg = axis.ticks(bottom);
    for (std::size_t i = 0; i < hosts.size(); ++i)
        svg += lane(*hosts[i], gaps[i], axis, lane_step * static_cast<double>(i) + 2, lane_height);
    const bool is_aligned = !diagnosis.is_job || std::ranges::all_of(hosts, [](const HostRow* one) {
        return one->turns->clock_offset.has_value();
    });
    return figure("lanes",
                  fmt::format("The job's last rounds, from {}.{}", format_time(axis.time.from),
                              is_aligned ? ""
                                         : " Some lanes are on their host's own clock, because their "
                                           "captures do not end with the same packets."),
                  legend({{"sending", "sending"},
                          {"no-input", "silent, with no new input"},
                          {"own-turn", "silent, with its input there"},
                          {"late", "the same, on a straggler"}}),
                  bottom + 24, svg);
}

}  // namespace rdmascope::cli
