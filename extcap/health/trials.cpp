#include "extcap/health/trials.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <future>

#include "dissector/analysis/wording/units.hpp"
#include "extcap/health/privileges.hpp"
#include "extcap/health/spreading.hpp"

namespace rdmascope::extcap::health {
namespace {

/// What is wrong in `one`, although `other` shows that it can be right. Empty if nothing is.
std::string_view shortcoming(const Observation& one, const Observation& other) {
    const auto is_dead = [](const Observation& seen) {
        return std::ranges::any_of(seen.events, &capture::SourceEvent::fatal);
    };
    if (other.rdma_packets() == 0) return {};
    if (is_dead(one) && !is_dead(other)) return "ends in an error";
    if (one.drops.failed.errors != 0 && other.drops.failed.errors == 0) return "has completion errors";
    if (one.rdma_packets() == 0) return "gets no RDMA packet";
    if (one.lengths.wrong != 0 && other.lengths.wrong == 0) return "gives wrong lengths";
    return one.clock.drifted() && !other.clock.drifted() ? "gives wrong times" : "";
}

/// Starts another sniffer, and lets `watch` read it on a thread that has no privileges. This thread still
/// needs them for the next sniffer.
template <class Watch>
auto run_trial(const capture::verbs::Port& port, const capture::verbs::SnifferOptions& options, Watch watch) {
    const auto sniffer = capture::verbs::open_sniffer(port, options);
    sniffer->start();
    return std::async(std::launch::async,
                      [&] {
                          drop_capabilities();
                          return watch(*sniffer);
                      })
        .get();
}

}  // namespace

void try_queues(const capture::verbs::Port& port, capture::verbs::SnifferOptions options,
                const wire::Parser& parser, std::chrono::duration<double> duration, Checklist& list) {
    options.queues = trial_queues;
    try {
        judge_spreading(run_trial(port, options,
                                  [&](capture::verbs::Sniffer& sniffer) {
                                      return observe_spreading(sniffer, parser, duration);
                                  }),
                        port, options, list);
    } catch (const capture::SourceError& error) {
        list.add(Status::note, "queues", fmt::format("--queues does not work here. {}", error.what()));
    }
}

Observation try_verbs(const capture::verbs::Port& port, capture::verbs::SnifferOptions options,
                      const wire::Parser& parser, std::chrono::duration<double> duration) {
    options.direct = false;
    return run_trial(port, options, [&](capture::verbs::Sniffer& sniffer) {
        return observe(sniffer, port, parser, duration, Overflow::never);
    });
}

void compare_paths(const Observation& direct, const Observation& verbs, Checklist& list) {
    const auto add = [&](Status status, std::string_view remark) {
        list.add(
            status, "paths",
            fmt::format("Direct: {} in {:.1f} s; verbs: {} in {:.1f} s. {}",
                        analysis::format_count(direct.rdma_packets(), "RDMA packet"), direct.seconds,
                        analysis::format_count(verbs.rdma_packets(), "RDMA packet"), verbs.seconds, remark));
    };
    if (const std::string_view fault = shortcoming(direct, verbs); !fault.empty())
        return add(Status::failed, fmt::format("Only the direct path {}: capture with --no-direct.", fault));
    if (verbs.rdma_packets() == 0) return add(Status::unknown, "The verbs got nothing to compare with.");
    if (const std::string_view fault = shortcoming(verbs, direct); !fault.empty())
        return add(Status::failed, fmt::format("Only the verbs path {}: do not use --no-direct.", fault));
    add(Status::ok, "They agree in lengths, times and errors.");
}

}  // namespace rdmascope::extcap::health
