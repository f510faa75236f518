#include "dissector/cli/html/plots.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <boost/unordered/unordered_flat_map.hpp>

#include <algorithm>

#include "dissector/cli/io/engine_pass.hpp"

namespace rdmascope::cli {
namespace {

using namespace analysis;

constexpr std::size_t max_plots = 12;
/// Plotted when nothing is wrong, to show what the traffic looked like.
constexpr std::size_t healthy_plots = 2;
/// With at most 70 bytes for a mark, and 100 marks around each evidence frame, the plots stay under 3.5 MB.
constexpr std::size_t total_marks = 30'000;
constexpr std::size_t max_evidence_frames = 16;

using FindingsByStream = boost::unordered_flat_map<std::uint32_t, std::vector<const Finding*>>;

/// A recorder's summary also has flows that its files have no packet of.
bool has_requests(const End& end) { return end.request_packets != 0 && end.flow != 0; }

std::size_t requesters(const Connection& connection) {
    return (has_requests(connection.a) ? 1 : 0) + (has_requests(connection.b) ? 1 : 0);
}

/// Those that the verdict names first lead, so that each of its causes is shown before any is shown twice.
std::vector<const Connection*> troubled_connections(const Report& report, const FindingsByStream& findings) {
    boost::unordered_flat_map<std::uint32_t, std::size_t> rank;
    for (const Finding& finding : report.verdict) {
        if (!finding.streams.empty()) rank.emplace(finding.streams.front(), rank.size());
    }
    std::vector<const Connection*> troubled;
    for (const Connection& connection : report.connections) {
        if (findings.contains(connection.stream) && requesters(connection) != 0)
            troubled.push_back(&connection);
    }
    std::ranges::stable_sort(troubled, {}, [&](const Connection* connection) {
        const auto found = rank.find(connection->stream);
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

Plots choose_plots(const Report& report) {
    FindingsByStream findings;
    for (const Finding& finding : report.findings) {
        for (const std::uint32_t stream : finding.streams) findings[stream].push_back(&finding);
    }
    std::vector<const Connection*> chosen = troubled_connections(report, findings);
    if (chosen.empty()) chosen = busiest_connections(report);
    std::size_t fitting = 0;
    std::size_t plot_count = 0;
    for (; fitting < chosen.size() && plot_count + requesters(*chosen[fitting]) <= max_plots; ++fitting) {
        plot_count += requesters(*chosen[fitting]);
    }

    Plots plots{.left_out = chosen.size() - fitting};
    for (const Connection* connection : std::span(chosen).first(fitting)) {
        const std::vector<const Finding*>& own = findings[connection->stream];
        for (const auto& [from, to] :
             {std::pair(&connection->a, &connection->b), std::pair(&connection->b, &connection->a)}) {
            if (!has_requests(*from)) continue;
            plots.plots.push_back({connection, from, to, own,
                                   Timeline(*connection, total_marks / plot_count, evidence_frames(own))});
        }
    }
    return plots;
}

/// The plots that take one flow's packets.
struct Route {
    Plot* requests = nullptr;
    Plot* others = nullptr;
};

void add_trace(const Route& route, Trace trace) {
    Plot* plot = trace.is_request ? route.requests : route.others;
    if (plot == nullptr) plot = route.requests;
    if (plot == nullptr) return;
    // A pairing that was later undone measured this packet against another connection.
    if (trace.requester != plot->requester->flow) trace.relative_psn = trace.ack_rtt = Result::unknown;
    plot->timeline.add(trace);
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

Diagnosis diagnose_for_plots(std::span<const InputFile> files, const Options& options, Journal& journal,
                             CommandSamples& commands) {
    Options listening = options;
    listening.engine.on_event = [&](const analysis::Event& event) { commands.add(event); };
    return diagnose(files, listening, [&](EnginePass& pass) { fill_journal(pass, journal); });
}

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

std::string plot_data(const Plot& plot, const CaptureSummary& capture) {
    const Nanoseconds start = plot.connection->first_time;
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
    for (const Finding* finding : plot.findings) {
        if (const auto& wait = finding->longest_wait)
            waits.push_back(fmt::format("[{},{}]", wait->from - start, wait->to - start));
    }
    return fmt::format(R"({{"start":{},"duration":{},"basePsn":{},"waits":[{}],"slices":[{}],"marks":[{}]}})",
                       start - capture.first_time().value_or(start), plot.timeline.duration(),
                       plot.timeline.base_psn(), fmt::join(waits, ","), fmt::join(slices, ","),
                       fmt::join(marks, ","));
}

}  // namespace rdmascope::cli
