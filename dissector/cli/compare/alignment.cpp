#include "dissector/cli/compare/alignment.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "dissector/cli/compare/mirror.hpp"

namespace rdmascope::cli {
namespace {

/// Far beyond any crystal. A steeper slope is a queue that fills or drains.
constexpr double max_drift = 1e-3;
constexpr std::size_t fewest_for_drift = 8;
/// The coarsest clock that stamps packets is Windows's, with 64 ticks a second. A longer step is a silence.
constexpr analysis::Nanoseconds longest_tick = 15'625'000;

/// One packet's time at A, and its time at B minus that.
struct Crossing {
    Time time;
    Time lag;
};

struct Evidence {
    Path path;
    std::vector<const Anchor*> anchors;
    /// Of the anchors that are surely one and the same transmission, in A's order.
    std::vector<const Anchor*> certain;
    const Evidence* reverse = nullptr;
};
using EvidenceMap = std::map<std::pair<wire::Address, wire::Address>, Evidence>;

double quantile(std::vector<double> values, double share) {
    if (values.empty()) return 0;
    const auto nth = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
    std::nth_element(values.begin(), nth, values.end());
    return *nth;
}

double scatter(const std::vector<double>& values) { return quantile(values, 0.75) - quantile(values, 0.25); }

Crossing crossing(const Anchor& anchor, const Clocks& clocks) {
    const Time at_a = clocks.time(0, anchor[0].time);
    return {at_a, clocks.time(1, anchor[1].time) - at_a};
}

std::vector<double> lags(const Evidence& evidence, const Clocks& clocks) {
    std::vector<double> all;
    all.reserve(evidence.certain.size());
    for (const Anchor* anchor : evidence.certain) all.push_back(crossing(*anchor, clocks).lag);
    return all;
}

/// The step that all of a capture's times are multiples of. Evenly paced packets have such a step too, so it
/// counts only if two packets share a time.
analysis::Nanoseconds tick_of(std::span<const Anchor> anchors, Point point) {
    constexpr analysis::Nanoseconds millisecond = 1'000'000;
    analysis::Nanoseconds step = 0;
    bool shared = false;
    for (std::size_t i = 1; i < anchors.size(); ++i) {
        const analysis::Nanoseconds difference = anchors[i][point].time - anchors[i - 1][point].time;
        shared |= difference == 0;
        step = std::gcd(step, difference);
    }
    if (!shared) return 0;
    if (step == 0) return std::gcd(anchors.front()[point].time, millisecond);
    step = std::gcd(step, 1000 * millisecond);
    return step <= longest_tick ? step : std::gcd(step, millisecond);
}

/// How often the packets were sent past a point, leaving out a mirror port's copies.
std::uint32_t passes(const Anchor& anchor, Point point, const Direction& direction) {
    return anchor[point].count - (direction.mirrored[point] ? anchor[point].copies : 0);
}

void sift(Evidence& evidence) {
    Direction& direction = evidence.path.direction;
    for (const Point point : {0, 1}) {
        const std::size_t doubled = std::ranges::count_if(
            evidence.anchors, [&](const Anchor* anchor) { return (*anchor)[point].copies != 0; });
        direction.mirrored[point] = MirrorCopies::come_from_mirror(doubled, evidence.anchors.size());
    }
    std::optional<std::uint16_t> previous_id;
    for (const Anchor* anchor : evidence.anchors) {
        const auto& [a, b] = *anchor;
        if (!a.is_tcp) {
            evidence.path.ids_vary |= a.resent || a.ip_id != previous_id.value_or(a.ip_id);
            previous_id = a.ip_id;
        }
        const bool same_headers =
            a.ip_id == b.ip_id && (a.extension == b.extension || a.extension == 0 || b.extension == 0);
        if (same_headers && passes(*anchor, 0, direction) == passes(*anchor, 1, direction))
            evidence.certain.push_back(anchor);
    }
}

EvidenceMap by_direction(std::span<const Anchor> anchors, Time tick) {
    EvidenceMap all;
    for (const Anchor& anchor : anchors) all[{anchor[0].from, anchor[0].to}].anchors.push_back(&anchor);
    for (auto& [hosts, evidence] : all) {
        evidence.path.direction = {.from = hosts.first, .to = hosts.second};
        evidence.path.jitter = evidence.path.spread = std::max(evidence.path.jitter, tick);
        sift(evidence);
        if (evidence.certain.empty()) evidence.certain = evidence.anchors;
        const auto reverse = all.find({hosts.second, hosts.first});
        if (reverse != all.end() && hosts.first != hosts.second) evidence.reverse = &reverse->second;
    }
    return all;
}

/// From the first third of the time to the last, however few packets either has: traffic comes in bursts.
/// 0 unless the rise stands out from the scatter within them; nothing if there are too few packets to tell.
std::optional<double> slope(const Evidence& evidence, const Clocks& clocks) {
    const Time first = crossing(*evidence.certain.front(), clocks).time;
    const Time third = (crossing(*evidence.certain.back(), clocks).time - first) / 3;
    std::array<std::vector<double>, 2> times;
    std::array<std::vector<double>, 2> ends;
    for (const Anchor* anchor : evidence.certain) {
        const auto [time, lag] = crossing(*anchor, clocks);
        const std::size_t end = time > first + 2 * third ? 1 : 0;
        if (end == 0 && time >= first + third) continue;
        times[end].push_back(time);
        ends[end].push_back(lag);
    }
    if (times[0].empty() || times[1].empty() || evidence.certain.size() < fewest_for_drift)
        return std::nullopt;
    const double rise = quantile(ends[1], 0.5) - quantile(ends[0], 0.5);
    const double run = quantile(times[1], 0.5) - quantile(times[0], 0.5);
    const double noise = scatter(ends[0]) + scatter(ends[1]) + evidence.path.jitter;
    return std::abs(rise) > noise && std::abs(rise) < max_drift * run ? rise / run : 0;
}

/// Drift tilts both directions alike; a queue tilts one.
double estimate_drift(const Evidence& busiest, const Clocks& clocks) {
    const double one_way = slope(busiest, clocks).value_or(0);
    const double other_way =
        busiest.reverse == nullptr ? one_way : slope(*busiest.reverse, clocks).value_or(one_way);
    return one_way * other_way > 0 ? (one_way + other_way) / 2 : 0;
}

/// Counts evidence for each point being the upstream one.
class Vote {
public:
    void add(double for_a) {
        if (for_a != 0) ++votes_[for_a > 0 ? 0 : 1];
    }
    std::optional<Point> winner() const {
        for (const Point point : {0, 1}) {
            if (votes_[point] > 3 * votes_[other(point)]) return point;
        }
        return std::nullopt;
    }

private:
    std::array<std::uint64_t, 2> votes_{};
};

std::optional<Point> by_hop_limit(const Evidence& evidence) {
    Vote vote;
    for (const Anchor* anchor : evidence.certain) vote.add((*anchor)[0].hop_limit - (*anchor)[1].hop_limit);
    return vote.winner();
}

/// Asks `for_a` about each packet, with its two neighbours among those that A saw go the other way.
template <typename Compare>
std::optional<Point> against_reverse(const Evidence& evidence, Compare&& for_a) {
    if (evidence.reverse == nullptr) return std::nullopt;
    const std::vector<const Anchor*>& back = evidence.reverse->certain;
    Vote vote;
    std::size_t next = 0;
    for (const Anchor* anchor : evidence.certain) {
        while (next + 1 < back.size() && (*back[next])[0].frame < (*anchor)[0].frame) ++next;
        vote.add(for_a(*anchor, *back[next], *back[next == 0 ? 0 : next - 1]));
    }
    return vote.winner();
}

/// Whatever the offset, a packet from A to B lags more than one from B to A. Neighbours in time share any
/// drift.
std::optional<Point> by_timing(const Evidence& evidence, const Clocks& clocks) {
    // Coarse timestamps alone make two equal lags differ by one tick, but never by two.
    const double rounding = clocks.is_coarse() ? 1.5 * static_cast<double>(clocks.tick) : 0;
    return against_reverse(
        evidence, [&](const Anchor& anchor, const Anchor& next, const Anchor& /*previous*/) {
            const double excess = std::round(crossing(anchor, clocks).lag - crossing(next, clocks).lag);
            return std::abs(excess) > rounding ? excess : 0;
        });
}

/// Two packets that meet between the points come in a different order at each: first the one that sets out
/// from there. This needs no clock.
std::optional<Point> by_order(const Evidence& evidence) {
    return against_reverse(evidence, [](const Anchor& anchor, const Anchor& next, const Anchor& previous) {
        const auto leads = [&](const Anchor& back, Point point) {
            return anchor[point].frame < back[point].frame ? 1 : 0;
        };
        return leads(next, 0) - leads(next, 1) + leads(previous, 0) - leads(previous, 1);
    });
}

/// A packet that is lost between the points and sent again passes the upstream one more often.
std::optional<Point> by_retransmissions(const Evidence& evidence) {
    Vote vote;
    const Direction& direction = evidence.path.direction;
    for (const Anchor* anchor : evidence.anchors) {
        const auto& [a, b] = *anchor;
        if (evidence.path.ids_vary && !a.resent && !b.resent) continue;
        vote.add(static_cast<double>(passes(*anchor, 0, direction)) - passes(*anchor, 1, direction));
    }
    return vote.winner();
}

bool orient(Direction& direction, std::optional<Point> upstream, Basis basis) {
    if (!upstream) return false;
    direction.upstream = *upstream;
    direction.basis = basis;
    return true;
}

void orient_all(EvidenceMap& all, Alignment& alignment) {
    for (auto& [hosts, evidence] : all) {
        Direction& direction = evidence.path.direction;
        if (orient(direction, by_hop_limit(evidence), Basis::hop_limit) ||
            (alignment.clocks.is_coarse() && orient(direction, by_order(evidence), Basis::timing)) ||
            orient(direction, by_timing(evidence, alignment.clocks), Basis::timing)) {
            alignment.nearer.emplace(direction.from, direction.upstream);
            alignment.nearer.emplace(direction.to, other(direction.upstream));
        }
    }
    for (auto& [hosts, evidence] : all) {
        Direction& direction = evidence.path.direction;
        if (direction.basis == Basis::assumed) alignment.orient_by_hosts(direction);
        // With traffic both ways and no difference in timing, the two points are the same one, unless the
        // clocks are too coarse to show one.
        if (direction.basis == Basis::assumed &&
            (evidence.reverse == nullptr || alignment.clocks.is_coarse())) {
            orient(direction, by_retransmissions(evidence), Basis::retransmissions);
        }
    }
}

/// As in NTP: halfway between the fastest packets each way.
void estimate_offset(const EvidenceMap& all, const Evidence& busiest, Alignment& alignment) {
    std::array<std::vector<double>, 2> by_upstream;
    for (const auto& [hosts, evidence] : all) {
        const Direction& direction = evidence.path.direction;
        if (direction.basis == Basis::assumed) continue;
        for (const double lag : lags(evidence, alignment.clocks))
            by_upstream[direction.upstream].push_back(lag);
    }
    alignment.offset_includes_delay = by_upstream[0].empty() || by_upstream[1].empty();
    const double lead = alignment.offset_includes_delay
                            ? quantile(lags(busiest, alignment.clocks), 0.5)
                            : (quantile(by_upstream[0], 0.02) + quantile(by_upstream[1], 0.98)) / 2;
    alignment.clocks.offset = lead * (1 + alignment.clocks.drift);
}

Path measure(const Evidence& evidence, const Alignment& alignment) {
    Path path = evidence.path;
    std::vector<double> all = lags(evidence, alignment.clocks);
    path.lag = quantile(all, 0.5);
    path.jitter += scatter(all);
    path.spread += quantile(all, 0.99) - quantile(all, 0.01);
    if (!alignment.offset_includes_delay && path.direction.basis != Basis::assumed) {
        for (double& lag : all) lag = std::clamp(path.direction.upstream == 0 ? lag : -lag, 0.0, 1e18);
        path.direction.delay = {std::llround(quantile(all, 0)), std::llround(quantile(all, 0.5)),
                                std::llround(quantile(all, 0.99))};
    }
    return path;
}

}  // namespace

void Alignment::orient_by_hosts(Direction& direction) const {
    if (const auto sender = nearer.find(direction.from); sender != nearer.end()) {
        orient(direction, sender->second, Basis::other_traffic);
    } else if (const auto receiver = nearer.find(direction.to); receiver != nearer.end()) {
        orient(direction, other(receiver->second), Basis::other_traffic);
    }
}

Alignment align(std::span<const Anchor> anchors) {
    const analysis::Nanoseconds tick = std::max(tick_of(anchors, 0), tick_of(anchors, 1));
    EvidenceMap all = by_direction(anchors, static_cast<Time>(tick));
    const Evidence& busiest = std::ranges::max_element(all, {}, [](const auto& entry) {
                                  return entry.second.certain.size();
                              })->second;
    Alignment alignment{.clocks = {.tick = tick}};
    const Anchor& first = *busiest.certain.front();
    alignment.clocks.origin = {first[0].time, first[1].time};
    alignment.clocks.drift = estimate_drift(busiest, alignment.clocks);
    orient_all(all, alignment);
    estimate_offset(all, busiest, alignment);
    for (const auto& [hosts, evidence] : all) alignment.paths.push_back(measure(evidence, alignment));
    return alignment;
}

}  // namespace rdmascope::cli
