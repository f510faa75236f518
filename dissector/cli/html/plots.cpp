#include "dissector/cli/html/plots.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <boost/unordered/unordered_flat_map.hpp>

#include <algorithm>

#include "dissector/analysis/wording/report.hpp"
#include "dissector/cli/io/engine_pass.hpp"

namespace rdmascope::cli {
namespace {

using namespace analysis;

constexpr std::size_t max_plots = 64;
/// Up to this many connections, a direction without a finding is plotted too.
constexpr std::size_t most_in_both_directions = 12;
/// Plotted when nothing is wrong, to show what the traffic looked like.
constexpr std::size_t healthy_plots = 2;
/// With at most 40 bytes for a single mark and 70 for a run, the plots stay under 3.5 MB.
constexpr Budget total_marks{.singles = 50'000, .runs = 15'000};
constexpr std::size_t max_evidence_frames = 16;

using FindingsByStream = boost::unordered_flat_map<std::uint32_t, std::vector<const Finding*>>;

/// A recorder's summary also has flows that its files have no packet of.
bool has_requests(const End& end) { return end.request_packets != 0 && end.flow != 0; }

std::size_t requesters(const Connection& connection) {
    return (has_requests(connection.a) ? 1 : 0) + (has_requests(connection.b) ? 1 : 0);
}

bool is_about(const Finding& finding, const Party& end) {
    return finding.requesters.empty() || std::ranges::count(finding.requesters, end) != 0;
}

/// Those that the verdict's words name lead, so that each of its causes is shown before any is shown twice.
std::vector<ConnectionFindings> troubled_connections(const Report& report) {
    FindingsByStream findings;
    for (const Finding& finding : report.findings) {
        for (const std::uint32_t stream : finding.streams) findings[stream].push_back(&finding);
    }
    boost::unordered_flat_map<std::uint32_t, const Connection*> by_stream;
    std::vector<ConnectionFindings> troubled;
    for (const Connection& connection : report.connections) {
        if (const auto own = findings.find(connection.stream); own != findings.end()) {
            troubled.push_back({&connection, std::move(own->second)});
            by_stream.emplace(connection.stream, &connection);
        }
    }
    boost::unordered_flat_map<const Connection*, std::size_t> rank;
    for (const Finding& finding : report.verdict) {
        for (const std::uint32_t stream : finding.streams) {
            const auto found = by_stream.find(stream);
            if (found == by_stream.end() ||
                !(is_about(finding, found->second->a) || is_about(finding, found->second->b)))
                continue;
            rank.emplace(found->second, rank.size());
            break;
        }
    }
    std::ranges::stable_sort(troubled, {}, [&](const ConnectionFindings& one) {
        const auto found = rank.find(one.connection);
        return found == rank.end() ? rank.size() : found->second;
    });
    return troubled;
}

std::vector<const Connection*> busiest_connections(const Report& report) {
    std::vector<const Connection*> all;
    for (const Connection& connection : report.connections) {
        if (requesters(connection) != 0 && connection.transport != wire::Transport::ud)
            all.push_back(&connection);
    }
    std::ranges::stable_sort(all, std::greater(),
                             [](const Connection* one) { return one->a.bytes + one->b.bytes; });
    all.resize(std::min(all.size(), healthy_plots));
    return all;
}

std::vector<FrameNumber> evidence_frames(const std::vector<const Finding*>& findings) {
    std::vector<FrameNumber> frames;
    for (std::size_t nth = 0; nth < max_evidence_frames; ++nth) {
        for (const Finding* finding : findings) {
            if (nth < finding->frames.size() && frames.size() < max_evidence_frames)
                frames.push_back(finding->frames[nth]);
        }
    }
    std::ranges::sort(frames);
    return frames;
}

struct Direction {
    const Connection* connection;
    const End* requester;
    const End* responder;
    std::vector<const Finding*> findings;
};

/// The one that its worst finding names comes first.
std::vector<Direction> directions_of(const ConnectionFindings& one, bool wants_both) {
    const Connection& connection = *one.connection;
    std::vector<Direction> directions;
    for (const auto& [from, to] :
         {std::pair(&connection.a, &connection.b), std::pair(&connection.b, &connection.a)}) {
        if (!has_requests(*from)) continue;
        Direction& direction = directions.emplace_back(Direction{&connection, from, to, one.findings});
        std::erase_if(direction.findings,
                      [&](const Finding* finding) { return !is_about(*finding, *direction.requester); });
    }
    if (directions.size() < 2 || one.findings.empty()) return directions;
    const std::vector<Party>& named = one.findings.front()->requesters;
    if (!named.empty() && named.front() == connection.b) std::swap(directions[0], directions[1]);
    if (!wants_both && directions[1].findings.empty()) directions.pop_back();
    return directions;
}

Plots choose_plots(const Report& report) {
    std::vector<ConnectionFindings> candidates = troubled_connections(report);
    if (std::ranges::all_of(candidates,
                            [](const ConnectionFindings& one) { return requesters(*one.connection) == 0; })) {
        for (const Connection* busy : busiest_connections(report)) candidates.push_back({busy, {}});
    }
    Plots plots;
    std::vector<Direction> chosen;
    for (ConnectionFindings& one : candidates) {
        std::vector<Direction> own = directions_of(one, candidates.size() <= most_in_both_directions);
        if (own.empty() || chosen.size() + own.size() > max_plots) {
            plots.left_out.push_back(std::move(one));
        } else {
            std::ranges::move(own, std::back_inserter(chosen));
        }
    }
    for (Direction& one : chosen) {
        Timeline timeline(*one.connection,
                          {total_marks.singles / chosen.size(), total_marks.runs / chosen.size()},
                          evidence_frames(one.findings));
        plots.plots.push_back(
            {one.connection, one.requester, one.responder, std::move(one.findings), std::move(timeline)});
    }
    return plots;
}

/// A finding whose wait is not in the log adds its longest.
std::vector<Wait> waits_in(const Plot& plot, const WaitLog& log) {
    const std::span<const Wait> logged = log.waits_of(plot.requester->flow);
    std::vector<Wait> waits;
    if (!plot.findings.empty()) waits.assign(logged.begin(), logged.end());
    for (const Finding* finding : plot.findings) {
        const auto& longest = finding->longest_wait;
        // A loss is marked by its packets. Of two directions, the costlier has the longest wait.
        if (!longest || finding->kind == FindingKind::network_loss || finding->kind == FindingKind::pause ||
            (!finding->requesters.empty() && finding->requesters.front() != *plot.requester))
            continue;
        const auto overlaps = [&](const Wait& one) {
            return one.time.from < longest->to && longest->from < one.time.to;
        };
        if (std::ranges::none_of(waits, overlaps))
            waits.push_back({finding->kind, *longest, finding->frames.empty() ? 0 : finding->frames.front()});
    }
    return waits;
}

/// The plots that take one flow's packets.
struct Route {
    Plot* requests = nullptr;
    Plot* others = nullptr;
};

[[gnu::always_inline]] inline void add_trace(const Route& route, const Trace& trace) {
    Plot* plot = trace.is_request ? route.requests : route.others;
    if (plot == nullptr) plot = route.requests;
    if (plot == nullptr) return;
    if (trace.requester == plot->requester->flow) return plot->timeline.add(trace);
    // A pairing that was later undone measured this packet against another connection.
    Trace unmeasured = trace;
    unmeasured.relative_psn = unmeasured.ack_rtt = Result::unknown;
    plot->timeline.add(unmeasured);
}

/// Runs the pass to its end.
void fill_journal(EnginePass& pass, Journal& journal) {
    const auto plain = [&](const wire::Packet& packet, const capture::Record& record, FrameNumber number,
                           const Result& result) __attribute__((always_inline)) {
        journal.add(Trace::of(packet, number, record.time, result));
    };
    const auto other = [&](const Frame& frame, const Result& result) {
        if (result.flow != 0) journal.add(Trace::of(frame.packet, frame.number, frame.time, result));
    };
    while (pass.next(plain, other)) {
    }
}

}  // namespace

Diagnosis diagnose_for_plots(std::span<const InputFile> files, const Options& options, PlotNotes& notes) {
    Options listening = options;
    listening.engine.on_event = [&](const analysis::Event& event) {
        notes.commands.add(event);
        notes.waits.add(event);
    };
    return diagnose(files, listening, [&](EnginePass& pass) { fill_journal(pass, notes.journal); });
}

Plots without_plots(const Report& report) { return {.left_out = troubled_connections(report)}; }

Plots gather_plots(std::span<const InputFile> files, const Options& options, const Diagnosis& diagnosis,
                   Journal& journal) {
    Plots plots = choose_plots(diagnosis.report);
    if (plots.plots.empty()) return plots;
    boost::unordered_flat_map<FlowId, Route> routes;
    for (Plot& plot : plots.plots) {
        routes[plot.requester->flow].requests = &plot;
        routes[plot.responder->flow].others = &plot;
    }
    routes.erase(0);
    std::vector<FlowId> flows;
    for (const auto& entry : routes) flows.push_back(entry.first);
    const auto add = [&](const Trace& trace) {
        if (const auto route = routes.find(trace.flow); route != routes.end())
            add_trace(route->second, trace);
    };
    if (!journal.replay(flows, add)) {
        const FileSummary& last_file = diagnosis.capture.files.back();
        revisit(files, options, "Plotting",
                [&](const FrameReader&, std::span<const Frame> frames, std::span<const Result> results) {
                    // A capture that is still running has grown since the first pass.
                    for (std::size_t i = 0;
                         i < frames.size() && frames[i].number <= last_file.frames_before + last_file.frames;
                         ++i)
                        add(Trace::of(frames[i].packet, frames[i].number, frames[i].time, results[i]));
                });
    }
    for (Plot& plot : plots.plots) plot.timeline.finish();
    return plots;
}

std::string plot_data(const Plot& plot, const WaitLog& log, const CaptureSummary& capture) {
    const Nanoseconds start = plot.connection->first_time;
    const Nanoseconds origin = capture.first_time().value_or(start);
    std::vector<std::string> marks;
    for (const Mark& mark : plot.timeline.marks()) {
        const std::string run = mark.count == 1
                                    ? ""
                                    : fmt::format(",{},{},{}", mark.count, mark.last_time - mark.first_time,
                                                  mark.last_psn - mark.first_psn);
        marks.push_back(fmt::format("[{},{},{},{}{}]", static_cast<int>(mark.kind), mark.first_frame,
                                    mark.first_time, mark.first_psn, run));
    }
    std::vector<std::string> slices;
    for (const Slice& slice : plot.timeline.slices()) {
        slices.push_back(fmt::format("[{},{},{}]", slice.bytes, slice.min_latency.value_or(-1),
                                     slice.max_latency.value_or(-1)));
    }
    std::vector<std::string> waits;
    for (const Wait& wait : waits_in(plot, log)) {
        waits.push_back(fmt::format(R"(["{}","{}",{},{},{}])", name(wait.kind), kind_title(wait.kind),
                                    wait.time.from - origin, wait.time.to - origin, wait.frame));
    }
    return fmt::format(R"({{"start":{},"duration":{},"basePsn":{},"waits":[{}],"slices":[{}],"marks":[{}]}})",
                       start - origin, plot.timeline.duration(), plot.timeline.base_psn(),
                       fmt::join(waits, ","), fmt::join(slices, ","), fmt::join(marks, ","));
}

std::string pause_data(const WaitLog& log, const CaptureSummary& capture) {
    const Nanoseconds origin = capture.first_time().value_or(0);
    std::vector<std::string> pauses;
    for (const PauseBand& one : log.pauses()) {
        pauses.push_back(fmt::format("[{},{},{},{},{}]", one.time.from - origin, one.time.to - origin,
                                     one.held, one.frame, one.at_most));
    }
    return fmt::format("[{}]", fmt::join(pauses, ","));
}

}  // namespace rdmascope::cli
