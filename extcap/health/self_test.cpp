#include "extcap/health/self_test.hpp"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <algorithm>

#include "dissector/analysis/wording/units.hpp"
#include "extcap/health/checklist.hpp"
#include "extcap/health/observation.hpp"
#include "extcap/health/privileges.hpp"
#include "extcap/health/trials.hpp"

namespace rdmascope::extcap::health {
namespace {

using analysis::format_count;
using analysis::format_duration;
using capture::verbs::SnifferFeatures;

constexpr std::chrono::seconds default_duration(10);
/// Each further trial lasts this share of the main one.
constexpr double trial_share = 0.2;
/// Shorter than the smallest full packet, so that any bulk traffic is cut.
constexpr std::uint32_t test_snap_length = 128;

capture::verbs::Port choose_port(const Options& options) {
    const std::vector<capture::verbs::Port> ports = capture::verbs::list_ports();
    std::optional<capture::verbs::Port> port;
    if (options.interfaces.size() == 1) port = capture::verbs::find_port(ports, options.interfaces[0]);
    if (options.interfaces.empty() && ports.size() == 1) port = ports[0];
    if (!port)
        throw std::runtime_error("--self-test needs one RDMA port, named with -i. `rdmadump -D` lists them.");
    if (port->method != capture::verbs::Method::sniffer)
        throw std::runtime_error(
            fmt::format("{}: there is no sniffer to test. {}", port->name(), port->obstacle));
    return *port;
}

void describe_setup(const capture::verbs::Port& port, const capture::verbs::Sniffer& sniffer,
                    Checklist& list) {
    utsname system{};
    uname(&system);
    const auto attribute = [&](const char* name) {
        return first_line(port.sysfs / name).value_or("unknown");
    };
    const auto yes_no = [](bool value) { return value ? "yes" : "no"; };
    const SnifferFeatures& features = sniffer.features();
    list.heading(
        fmt::format("rdmadump {} self-test of {} ({})", RDMASCOPE_VERSION, port.name(), port.summary()));
    list.add(Status::note, "host",
             fmt::format("{} {} on {}", system.sysname, system.release, system.machine));
    list.add(
        Status::note, "adapter",
        fmt::format("driver {}, type {}, board {}, firmware {}, bond {}", port.driver, attribute("hca_type"),
                    attribute("board_id"), attribute("fw_ver"), yes_no(port.bond)));
    list.add(Status::note, "sniffer",
             fmt::format("{}, null memory region {}, private drop counter {}, direct path {}",
                         format_count(features.ring_depth, "buffer"), yes_no(features.null_memory_region),
                         yes_no(features.private_counter), yes_no(features.direct)));
}

void judge_directions(const Observation& seen, Checklist& list) {
    // So many packets of a reliable connection cannot pass one way with nothing coming back.
    constexpr std::uint64_t convincing = 1000;
    const std::string counts =
        seen.sent.packets + seen.received.packets == 0
            ? fmt::format("{}, none with the port's MAC address", format_count(seen.other.packets, "packet"))
            : fmt::format(
                  "{} sent, {} received, {} of other hosts", format_count(seen.sent.packets, "packet"),
                  format_count(seen.received.packets, "packet"), format_count(seen.other.packets, "packet"));
    const auto add = [&](Status status, std::string_view remark) {
        list.add(status, "directions", fmt::format("{}. {}", counts, remark));
    };
    const auto two_way = [](const analysis::Connection& each) {
        return each.a.packets != 0 && each.b.packets != 0;
    };
    if (seen.sent.packets != 0 && seen.received.packets != 0) return add(Status::ok, "Both are seen.");
    if (seen.received.reliable >= convincing) return add(Status::failed, "What the port sends is not seen.");
    if (seen.sent.reliable >= convincing) return add(Status::failed, "What the port receives is not seen.");
    if (std::ranges::any_of(seen.analysis.connections, two_way))
        return add(Status::ok, "Both directions of a connection are seen.");
    add(Status::unknown, seen.other.reliable >= convincing ? "Does the mirror port copy both directions?"
                                                           : "Too little RC traffic to tell.");
}

void judge_lengths(const LengthCounts& lengths, bool infiniband, Checklist& list) {
    if (lengths.wrong != 0) {
        list.add(Status::failed, "lengths",
                 fmt::format("Wrong on {}. The first was given as {} bytes, and has {} by its headers.",
                             format_count(lengths.wrong, "packet"), lengths.reported, lengths.by_headers));
    } else if (lengths.cut_and_right != 0) {
        list.add(Status::ok, "lengths",
                 fmt::format("Right on {} received as headers only.",
                             format_count(lengths.cut_and_right, "packet")));
    } else if (infiniband) {
        list.add(Status::note, "lengths", "On InfiniBand whole packets are received.");
    } else {
        list.add(Status::unknown, "lengths",
                 fmt::format("No RDMA packet was longer than {} bytes.", test_snap_length));
    }
}

void judge_clock(const ClockErrors& clock, const SnifferFeatures& features, Checklist& list) {
    constexpr std::int64_t tolerance = ClockErrors::tolerance;
    if (!features.hardware_timestamps)
        return list.add(Status::note, "timestamps", "The adapter gives none, so the host's clock is used.");
    if (!clock.resolution) return list.add(Status::unknown, "timestamps", "No frame arrived.");
    const std::int64_t behind = std::max<std::int64_t>(clock.behind, 0);
    const bool drifted = clock.drifted();
    if (!drifted && *clock.resolution > tolerance) {
        return list.add(
            Status::unknown, "timestamps",
            fmt::format("No frame was read sooner than {} after its timestamp: try lighter traffic.",
                        format_duration(*clock.resolution)));
    }
    list.add(drifted ? Status::failed : Status::ok, "timestamps",
             fmt::format("Seen up to {} ahead of the system clock and {} behind it; {} is allowed.",
                         format_duration(clock.ahead), format_duration(behind), format_duration(tolerance)));
}

/// The counter also counts ACKs and other protocols, so it may exceed the gaps but never fall short of them.
void judge_drop_counter(const Observation& seen, const SnifferFeatures& features, Checklist& list) {
    const std::uint64_t missed = seen.analysis.missed_packets;
    const std::uint64_t counted = seen.drops.ring.value_or(0) + seen.drops.failed.total();
    const auto add = [&](Status status, std::string_view remark) {
        list.add(status, "drop counter",
                 fmt::format("{} counted; {} missing by their PSNs. {}", format_count(counted, "drop"),
                             format_count(missed, "packet"), remark));
    };
    if (!seen.drops.ring && !seen.drops.counter_is_stuck)
        return add(Status::note, "The adapter has no counter, so drops are reported as unknown.");
    if (missed > counted) return add(Status::failed, "Some losses are not counted.");
    if (missed != 0) return add(Status::ok, "Every loss is covered.");
    if (seen.stall)
        return add(Status::unknown, "The ring was left to overflow, but no acknowledged packet was lost.");
    add(Status::unknown, fmt::format("Too little traffic to overflow {}: send more, or raise --duration.",
                                     format_count(features.ring_depth, "buffer")));
}

void tell_the_rest(const Observation& seen, Checklist& list) {
    // The adapter may copy a packet for the sniffer before it has filled in the ICRC.
    const auto bad_of = [](const DirectionCounts& counts) {
        return fmt::format("{} of {}", counts.bad_icrcs, counts.bad_icrcs + counts.good_icrcs);
    };
    list.add(Status::note, "bad ICRCs",
             fmt::format("{} whole packets sent, {} received, {} of other hosts", bad_of(seen.sent),
                         bad_of(seen.received), bad_of(seen.other)));
    list.add(Status::note, "traffic",
             fmt::format("{} in {:.1f} s, {}, {}, {}", format_count(seen.frames, "frame"), seen.seconds,
                         format_count(seen.analysis.connections.size(), "connection"),
                         format_count(seen.analysis.totals[analysis::Flag::pause], "pause frame"),
                         format_count(seen.drops.failed.oversize, "oversize frame")));
    for (const capture::SourceEvent& event : seen.events)
        list.add(event.fatal ? Status::failed : Status::note, "event", event.message);
}

}  // namespace

int run_self_test(const Options& options) {
    const capture::verbs::Port port = choose_port(options);
    const wire::Parser parser = options.cut.parser(true);
    const std::chrono::duration<double> duration = options.duration.value_or(default_duration);
    capture::verbs::SnifferOptions wanted = options.sniffer();
    wanted.snap_length = test_snap_length;
    wanted.queues = 1;
    auto sniffer = capture::verbs::open_sniffer(port, wanted);
    const SnifferFeatures features = sniffer->features();
    Checklist list;
    describe_setup(port, *sniffer, list);

    std::optional<Observation> by_verbs;
    if (port.driver == "mlx5") {
        // One sniffer at a time: the firmware may allow no more, and each locks its own memory.
        sniffer.reset();
        list.heading(
            fmt::format("Trying other ways to receive, for {:g} s each", duration.count() * trial_share));
        try_queues(port, wanted, parser, duration * trial_share, list);
        if (features.direct) by_verbs = try_verbs(port, wanted, parser, duration * trial_share);
        sniffer = capture::verbs::open_sniffer(port, wanted);
    }
    sniffer->start();
    drop_capabilities();

    list.heading(
        fmt::format("Watching for {:g} s; the sniffer's ring is made to overflow once", duration.count()));
    const Observation seen = observe(*sniffer, port, parser, duration, Overflow::once);
    judge_directions(seen, list);
    judge_lengths(seen.lengths, port.infiniband, list);
    judge_clock(seen.clock, sniffer->features(), list);
    judge_drop_counter(seen, sniffer->features(), list);
    if (by_verbs) compare_paths(seen, *by_verbs, list);
    tell_the_rest(seen, list);

    const bool failed = list.count(Status::failed) != 0;
    if (!failed && list.count(Status::unknown) != 0) {
        list.heading(
            "Undecided. Run it again while steady RC traffic, such as ib_write_bw's, crosses the port.");
        return exit_failed;
    }
    list.heading(fmt::format("{} Please send this report to the project: it holds no address or payload.",
                             failed ? "Failed." : "Passed."));
    return failed ? exit_failed : 0;
}

}  // namespace rdmascope::extcap::health
