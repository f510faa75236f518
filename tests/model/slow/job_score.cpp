#include "tests/model/slow/job_score.hpp"

#include <fmt/format.h>

#include "dissector/analysis/job/points.hpp"
#include "tests/model/slow/analyst.hpp"

namespace rdmascope::model {
namespace {

using analysis::FindingKind;

constexpr double costly = 0.1;
/// The least shares that must be found, by the start of their names.
constexpr std::array<std::pair<std::string_view, double>, 4> job_floors{
    {{"straggler: ring, tree, all-to-all", 0.95},
     {"straggler: other", 0.45},
     {"hang", 0.75},
     {"slow link", 0.9}}};

wire::Address address_of(std::uint32_t host) {
    return wire::Address::ipv4(0xc000'0200 + JobRun::first_host + host);
}

bool names(const analysis::Report& report, FindingKind kind, std::uint32_t host) {
    return std::ranges::any_of(report.findings, [&](const analysis::Finding& one) {
        return one.kind == kind && one.blames.hosts == std::vector{address_of(host)};
    });
}

analysis::Summary summary_at(const JobRun& run, std::optional<std::uint32_t> host) {
    return summary_of([&](const FrameSink& sink) { run.capture(host, sink); });
}

/// As `rdmascope summary` on each host, and then `rdmascope job`.
analysis::Report report_of_job(const JobPlan& plan, const JobRun& run) {
    std::vector<analysis::CapturePointSummary> points;
    for (std::uint32_t host = 0; host < plan.hosts; ++host) {
        analysis::StoredSummary stored{summary_at(run, host)};
        reduce(stored);
        points.push_back({std::to_string(host), std::move(stored.summary)});
    }
    return make_report(merge_points(std::move(points)));
}

}  // namespace

void JobScore::check_innocents(const JobPlan& plan, const analysis::Report& report, std::string_view view) {
    for (const analysis::Finding& finding : report.findings) {
        if (finding.severity == analysis::Severity::info) continue;
        const auto blames = [&](std::optional<std::uint32_t> host) {
            return host && finding.blames.hosts == std::vector{address_of(*host)};
        };
        const bool is_right = finding.kind == FindingKind::slow_path   ? blames(plan.slow_link_host)
                              : finding.kind != FindingKind::straggler ? false
                              : finding.severity == analysis::Severity::error
                                  ? blames(plan.hung_host)
                                  : std::ranges::any_of(plan.stragglers, [&](const JobPlan::Straggler& one) {
                                        return blames(one.host);
                                    });
        if (is_right) continue;
        ++wrong_;
        fmt::print("WRONG, from {}: {}\n    {}\n", view, plan.describe(), finding.summary());
    }
}

void JobScore::add(const JobPlan& plan, bool prints_misses) {
    ++runs_;
    const JobRun run = JobRun::of(plan);
    std::vector<Due> due;
    for (const JobPlan::Straggler& one : plan.stragglers) {
        if (run.cost_of(one.host) >= costly)
            due.push_back(
                {std::string(job_floors.at(plan.is_core() ? 0 : 1).first), FindingKind::straggler, one.host});
    }
    if (plan.hung_host) due.push_back({"hang", FindingKind::straggler, *plan.hung_host});
    if (plan.slow_link_host && run.cost_of(*plan.slow_link_host) >= costly)
        due.push_back({"slow link", FindingKind::slow_path, *plan.slow_link_host});

    for (const std::string view : {"a mirror", "summaries"}) {
        const analysis::Report report =
            view == "summaries" ? report_of_job(plan, run) : make_report(summary_at(run, std::nullopt));
        check_innocents(plan, report, view);
        for (const Due& one : due) {
            Share& share = shares_[one.what + ", from " + view];
            const bool is_found = names(report, one.kind, one.host);
            ++share.all;
            share.found += is_found;
            if (!is_found && prints_misses)
                fmt::print("missed host {}, from {}: {}\n", one.host, view, plan.describe());
        }
    }
    for (const std::uint32_t host :
         {static_cast<std::uint32_t>(plan.seed % 2), static_cast<std::uint32_t>(plan.seed % plan.hosts)})
        check_innocents(plan, make_report(summary_at(run, host)), fmt::format("host {} alone", host));
}

bool JobScore::print() const {
    bool holds = wrong_ == 0 && shares_.size() == 2 * job_floors.size();
    fmt::print("{} jobs; {} findings named an innocent host\n", runs_, wrong_);
    for (const auto& [what, share] : shares_) {
        const double found = static_cast<double>(share.found) / static_cast<double>(share.all);
        double floor = 1;
        for (const auto& [start, least] : job_floors) floor = what.starts_with(start) ? least : floor;
        fmt::print("{:<52} {:>4} of {:>4} found: {:5.1f}%{}\n", what, share.found, share.all, 100 * found,
                   found < floor ? "  BELOW THE FLOOR" : "");
        holds &= found >= floor;
    }
    return holds;
}

}  // namespace rdmascope::model
