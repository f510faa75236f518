#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "dissector/analysis/wording/printable.hpp"
#include "dissector/analysis/wording/units.hpp"
#include "dissector/cli/compare/compare_report.hpp"
#include "dissector/cli/report/sections.hpp"

namespace rdmascope::cli {
namespace {

using analysis::format_count;
using analysis::format_duration;

constexpr std::size_t max_listed_hosts = 6;

char letter(Point point) { return point == 0 ? 'A' : 'B'; }

std::string_view heading(Fate fate) {
    switch (fate) {
        case Fate::lost: return "Lost";
        case Fate::uncertain: return "Lost, or missed by the downstream capture";
        case Fate::reordered: return "Overtaken by later packets";
        case Fate::copied: return "Copied";
        case Fate::corrupted: return "Corrupted";
        case Fate::remarked: return "Re-marked";
    }
    return {};
}

std::string headline(const Comparison& comparison) {
    static constexpr std::array words{
        "lost", "lost or missed by a capture", "reordered", "copied", "corrupted", "re-marked"};
    std::vector<std::string> parts;
    for (const Fate fate : fates) {
        const std::uint64_t count = comparison.list(fate).count;
        if (count != 0)
            parts.push_back(
                fmt::format("{} {}", format_count(count, "packet"), words[static_cast<std::size_t>(fate)]));
    }
    const std::string both = format_count(comparison.matched, "packet") + " in both captures";
    if (comparison.window_exceeded()) {
        return fmt::format(
            "The comparison is incomplete: its window of {} was exceeded, so packets that took longer to "
            "cross "
            "could not be matched. Among the others: {} ({}).",
            format_count(window_size, "packet"),
            parts.empty() ? "no loss or change was found" : fmt::to_string(fmt::join(parts, ", ")), both);
    }
    if (parts.empty() && !comparison.is_judged())
        return fmt::format("Not judged: the two captures have little in common ({}).", both);
    if (parts.empty())
        return fmt::format("Nothing was lost or changed between the two points while both captured ({}).",
                           both);
    return fmt::format("Between the two points: {} ({}).", fmt::join(parts, ", "), both);
}

std::string nearer_hosts(const Comparison& comparison, Point point) {
    std::set<wire::Address> hosts;
    for (const Direction& direction : comparison.directions) {
        if (direction.basis != Basis::assumed && direction.matched != 0) {
            hosts.insert(direction.upstream == point ? direction.from : direction.to);
        }
    }
    std::vector<std::string> names;
    for (const wire::Address& host : hosts) {
        if (names.size() < max_listed_hosts) names.push_back(to_string(host));
    }
    if (hosts.size() > names.size())
        names.push_back(fmt::format("{} more", grouped(hosts.size() - names.size())));
    return names.empty() ? "unknown: the packets do not show which point they pass first"
                         : fmt::to_string(fmt::join(names, ", "));
}

std::vector<Fact> point_facts(const Comparison& comparison, Point point) {
    const CapturePoint& at = comparison.points[point];
    const char opposite = letter(other(point));
    std::vector<Fact> facts{{"File", analysis::printable(at.capture.files.front().name), true},
                            {"Nearer", nearer_hosts(comparison, point)}};
    if (!at.has_rdma) facts.push_back({"No RDMA", "either none got here, or it bypassed this capture"});
    if (at.missed != 0)
        facts.push_back({"Missed", format_count(at.missed, "packet") + " that passed this point"});
    if (const std::uint64_t drops = at.capture.reported_drops.value_or(0); drops != 0) {
        facts.push_back({"Dropped", format_count(drops, "packet") + ", by the capturing tool's own count"});
    }
    if (at.outside != 0) {
        facts.push_back(
            {"Not judged",
             fmt::format("{} from before the first or after the last frame of {}, or from a time it left out",
                         format_count(at.outside, "packet"), opposite)});
    }
    if (at.elsewhere != 0) {
        facts.push_back({"Not judged", fmt::format("{} on flows that {} never sees",
                                                   format_count(at.elsewhere, "packet"), opposite)});
    }
    if (at.beyond_window != 0) {
        facts.push_back({"Not judged", fmt::format("{} that may be in {}, but beyond the window; filter both "
                                                   "captures down to fewer connections",
                                                   format_count(at.beyond_window, "packet"), opposite)});
    }
    for (const Direction& direction : comparison.directions) {
        if (!direction.mirrored[point]) continue;
        facts.push_back({"Mirrored", "packets appear twice here; each pair counts once"});
        break;
    }
    for (const std::string& warning : at.capture.warnings())
        facts.push_back({"Warning", analysis::printable(warning)});
    return facts;
}

std::vector<Fact> method_facts(const Comparison& comparison) {
    const analysis::Nanoseconds offset = comparison.clock_offset;
    std::string clock = fmt::format("B's is {:.9f} s {} A's", static_cast<double>(std::abs(offset)) / 1e9,
                                    offset < 0 ? "behind" : "ahead of");
    if (comparison.offset_includes_delay) clock += ", delay included";
    if (const auto drift = comparison.drift_ppm)
        clock += fmt::format(", and {} {:.1f} ppm", *drift < 0 ? "loses" : "gains", std::abs(*drift));
    std::vector<Fact> facts{{"Clocks", clock}};
    if (const auto tick = comparison.clock_tick)
        facts.push_back({"Timestamps", fmt::format("in steps of {}; the offset and the delays are no finer",
                                                   format_duration(*tick))});
    if (comparison.icrc_checked == 0)
        facts.push_back({"Corruption", "unknown: it takes whole packets with good ICRCs to show it"});
    return facts;
}

std::string way(const Direction& direction) {
    if (direction.basis == Basis::assumed) return "unknown";
    return fmt::format("{} to {}{}", letter(direction.upstream), letter(other(direction.upstream)),
                       direction.basis == Basis::retransmissions ? " (likely)" : "");
}

void write_directions(const Comparison& comparison, std::size_t top, Output& out) {
    std::vector<Direction> shown;
    std::ranges::copy_if(comparison.directions, std::back_inserter(shown),
                         [](const Direction& one) { return one.matched + one.lost != 0; });
    std::ranges::stable_sort(shown, std::greater(),
                             [](const Direction& one) { return std::pair(one.lost, one.matched); });
    Table table{{{"From"},
                 {"To"},
                 {"Passes"},
                 {"In both", true},
                 {"Lost", true},
                 {"Delay min", true},
                 {"p50", true},
                 {"p99", true}},
                {}};
    for (const Direction& direction : std::span(shown).first(std::min(top, shown.size()))) {
        const auto delay = [&](analysis::Nanoseconds Delay::*which) {
            return Cell{direction.delay ? format_duration(*direction.delay.*which) : "-"};
        };
        table.rows.push_back({{to_string(direction.from)},
                              {to_string(direction.to)},
                              {way(direction)},
                              {grouped(direction.matched)},
                              {grouped(direction.lost)},
                              delay(&Delay::min),
                              delay(&Delay::p50),
                              delay(&Delay::p99)});
    }
    out.write("\nDirections\n" + to_text(table, "  ") + more_rows(shown.size(), top));
}

std::string describe_remarking(std::uint8_t before, std::uint8_t after) {
    static constexpr std::array ecn{"not-ECT", "ECT(1)", "ECT(0)", "CE"};
    std::string text;
    if (before >> 2 != after >> 2) text += fmt::format(", DSCP {} to {}", before >> 2, after >> 2);
    if ((before & 3) != (after & 3)) text += fmt::format(", ECN {} to {}", ecn[before & 3], ecn[after & 3]);
    return text;
}

void write_list(const Comparison& comparison, Fate fate, std::size_t top, Output& out) {
    const PacketList& list = comparison.list(fate);
    if (list.count == 0) return;
    Table table{{{"Frame in A", true}, {"Frame in B", true}, {"From"}, {"To"}, {"PSN", true}, {"Packet"}},
                {}};
    for (const ListedPacket& packet : std::span(list.packets).first(std::min(top, list.packets.size()))) {
        const Direction& direction = comparison.directions[packet.direction];
        const auto frame_at = [&](Point point) {
            const analysis::FrameNumber frame =
                point == direction.upstream ? packet.frame : packet.downstream_frame;
            return Cell{frame == 0 ? "-" : std::to_string(frame)};
        };
        std::string what = wire::opcode_name(packet.opcode);
        if (fate == Fate::lost && packet.is_proven) what += ", had to be resent";
        if (fate == Fate::remarked)
            what += describe_remarking(packet.traffic_class, packet.downstream_traffic_class);
        table.rows.push_back({frame_at(0),
                              frame_at(1),
                              {to_string(direction.from)},
                              {describe({.address = direction.to, .qpn = packet.qpn})},
                              {std::to_string(packet.psn)},
                              {what}});
    }
    out.write(
        fmt::format("\n{}\n{}{}", heading(fate), to_text(table, "  "), more_rows(list.packets.size(), top)));
    if (list.count > list.packets.size()) {
        out.write(fmt::format("  Only {} of the {} are kept for listing.\n", grouped(list.packets.size()),
                              grouped(list.count)));
    }
}

}  // namespace

void write_text(const Comparison& comparison, std::size_t top, Output& out) {
    out.write(wrap("", headline(comparison)));
    for (const Point point : {0, 1})
        out.write(
            fmt::format("\nPoint {}\n{}", letter(point), to_text(point_facts(comparison, point), "  ")));
    out.write("\nBoth\n" + to_text(method_facts(comparison), "  "));
    write_directions(comparison, top, out);
    for (const Fate fate : fates) write_list(comparison, fate, top, out);
}

}  // namespace rdmascope::cli
