#include "dissector/cli/compare/compare.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "dissector/cli/compare/cursor.hpp"
#include "dissector/cli/compare/identity.hpp"
#include "dissector/cli/compare/judge.hpp"
#include "dissector/cli/compare/matcher.hpp"

namespace rdmascope::cli {
namespace {

constexpr std::size_t max_paths = 250'000;
constexpr std::size_t max_omissions = 100'000;

/// Merges the two captures by time, and passes their packets through the matcher to the judge.
class SecondPass {
public:
    SecondPass(Alignment& alignment, Comparison& comparison)
        : alignment_(alignment), matcher_(alignment.paths), judge_(alignment.paths, coverage_, comparison) {
        for (const Point point : {0, 1}) {
            const CaptureSummary& capture = comparison.points[point].capture;
            coverage_[point].from = alignment.clocks.time(point, capture.first_time().value_or(0));
            coverage_[point].to = alignment.clocks.time(point, capture.last_time().value_or(0));
            has_extensions_ &= capture.cut_extensions == 0;
        }
        for (const Path& path : alignment.paths)
            path_numbers_.emplace(direction_hash(path.direction.from, path.direction.to),
                                  path_numbers_.size());
    }

    [[gnu::flatten]] void run(std::span<const InputFile, 2> files, const Options& options) {
        const Cursor::Setting setting{options, alignment_.clocks, flows_, has_extensions_};
        Cursor a(0, files[0], setting, "Comparing");
        Cursor b(1, files[1], setting, "");
        const std::array<Cursor*, 2> by_point{&a, &b};
        while (!a.ended() || !b.ended()) {
            take(*by_point[a.ended() || b.ended() ? a.ended() : a.sighting().time > b.sighting().time]);
            if (matcher_.size() > window_size) judge_.add(matcher_.pop());
        }
        while (matcher_.size() != 0) judge_.add(matcher_.pop());
        judge_.finish();
    }

private:
    void take(Cursor& cursor) {
        const Sighting& sighting = cursor.sighting();
        const Point point = sighting.point;
        const Time time = sighting.time;
        Flows::Flow& flow = flows_[sighting.flow];
        if (wire::rarely(!flow.path)) flow.path = path_number(flow);
        matcher_.push(sighting, *flow.path, is_outside(time, coverage_[other(point)], *flow.path));
        matcher_.prefetch(cursor.later_identity());
        cursor.advance();
        if (!cursor.ended() && wire::rarely(cursor.sighting().is_after_omission)) {
            auto& omissions = coverage_[point].omissions;
            omissions.emplace_back(time, cursor.sighting().time);
            if (omissions.size() > max_omissions) omissions.pop_front();
        }
    }

    bool is_outside(Time time, const Coverage& covered, std::uint32_t path_number) const {
        if (!wire::rarely(time < covered.from || time > covered.to)) return false;
        const Path& path = alignment_.paths[path_number];
        const Time margin = 2 * std::abs(path.lag) + 8 * path.jitter;
        return time + margin < covered.from || time - margin > covered.to;
    }

    [[gnu::noinline]] std::uint32_t path_number(const Flows::Flow& flow) {
        const auto [entry, is_new] =
            path_numbers_.try_emplace(direction_hash(flow.from, flow.to), path_numbers_.size());
        if (is_new) {
            if (path_numbers_.size() > max_paths) {
                throw std::runtime_error(fmt::format(
                    "the captures have more than {} pairs of sender and receiver, which is compare's limit",
                    max_paths));
            }
            // The sample has none of its packets. Until one is matched, the first path's scatter stands in.
            Path path{.direction = {.from = flow.from, .to = flow.to}};
            path.spread = alignment_.paths.front().spread + std::abs(alignment_.paths.front().lag);
            path.jitter = path.spread;
            alignment_.orient_by_hosts(path.direction);
            alignment_.paths.push_back(path);
        }
        return entry->second;
    }

    Alignment& alignment_;
    std::array<Coverage, 2> coverage_;
    /// Whether both snap lengths keep every AETH and RETH.
    bool has_extensions_ = true;
    boost::unordered_flat_map<std::uint64_t, std::uint32_t> path_numbers_;
    Flows flows_;
    Matcher matcher_;
    Judge judge_;
};

Alignment first_pass(std::span<const InputFile, 2> files, const Options& options, Comparison& comparison) {
    const Survey found = survey(files, options.parser, options.threads);
    for (const Point point : {0, 1})
        comparison.points[point] = {found.captures[point], found.has_rdma[point]};
    Alignment alignment = align(found.anchors);
    const Clocks& clocks = alignment.clocks;
    comparison.clock_offset =
        clocks.origin[1] - clocks.origin[0] + std::llround(std::clamp(clocks.offset, -4e18, 4e18));
    comparison.offset_includes_delay = alignment.offset_includes_delay;
    if (clocks.drift != 0) comparison.drift_ppm = clocks.drift * 1e6;
    if (clocks.is_coarse()) comparison.clock_tick = clocks.tick;
    return alignment;
}

}  // namespace

Comparison compare(std::span<const InputFile, 2> files, const Options& options) {
    Comparison comparison;
    Alignment alignment = first_pass(files, options, comparison);
    SecondPass(alignment, comparison).run(files, options);
    return comparison;
}

}  // namespace rdmascope::cli
