#include "dissector/cli/compare/matcher.hpp"

#include <algorithm>
#include <cmath>

#include "dissector/cli/compare/identity.hpp"

namespace rdmascope::cli {
namespace {

/// How many identical sightings at each point are weighed against each other.
constexpr std::size_t lookahead = 8;

Time median(Time a, Time b, Time c) { return std::max(std::min(a, b), std::min(std::max(a, b), c)); }

}  // namespace

void Matcher::push(const Sighting& sighting) {
    Queue& queue = undecided_[sighting.identity][sighting.point];
    const Place place = first_place_ + window_.size();
    if (queue.head == 0) {
        queue.head = place;
    } else {
        Entry& previous = at(queue.tail);
        const bool is_mirror_copy = paths_[sighting.path].direction.mirrored[sighting.point] &&
                                    !previous.has_absorbed_copy &&
                                    sighting.frame - previous.outcome.sighting.frame <= mirror_distance;
        if (is_mirror_copy) {
            previous.has_absorbed_copy = true;
            return;
        }
        previous.next = place;
    }
    queue.tail = place;
    queue.count += sighting.is_outside ? 0 : 1;
    window_.push_back({.outcome = {.sighting = sighting}});
}

Outcome Matcher::pop() {
    Outcome& oldest = window_.front().outcome;
    if (oldest.partner_frame == 0) {
        const Point point = oldest.sighting.point;
        const auto found = undecided_.find(oldest.sighting.identity);
        std::array<Queue, 2>& queues = found->second;
        const bool has_candidate = queues[other(point)].head != 0;
        if (has_candidate && heads_belong_together(point, queues)) {
            pair_heads(queues);
        } else if (const Place next = dequeue(queues[point]).next; next != 0) {
            Outcome& following = at(next).outcome;
            following.twin_time = oldest.twin_time;
            if (has_candidate && !oldest.twin_time) oldest.twin_time = following.sighting.time;
        }
        if (queues[0].head == 0 && queues[1].head == 0) undecided_.erase(found);
    }
    const Outcome outcome = oldest;
    window_.pop_front();
    ++first_place_;
    return outcome;
}

Matcher::Entry& Matcher::dequeue(Queue& queue) {
    Entry& entry = at(queue.head);
    queue.head = entry.next;
    queue.count -= entry.outcome.sighting.is_outside ? 0 : 1;
    return entry;
}

/// Identical packets keep their order, so this is an edit distance. Leaving one alone costs 1. A pair costs
/// from 0 to 2 as its lag departs from the path's: timing chooses among packets, and within both captures'
/// time it never forbids a pair.
bool Matcher::heads_belong_together(Point oldest, const std::array<Queue, 2>& queues) {
    const Path& path = paths_[at(queues[0].head).outcome.sighting.path];
    const auto is_outside = [&](Point point) { return at(queues[point].head).outcome.sighting.is_outside; };
    if (!path.ids_vary && (is_outside(0) || is_outside(1))) return false;
    // To leave it alone without a surplus on its side would make two faults out of none.
    if (queues[oldest].head == queues[oldest].tail || queues[oldest].count <= queues[other(oldest)].count)
        return true;

    std::array<std::array<Time, lookahead>, 2> times{};
    std::array<std::size_t, 2> counts{};
    std::array<bool, 2> has_more{};
    for (const Point point : {0, 1}) {
        Place place = queues[point].head;
        for (; place != 0 && counts[point] < lookahead; place = at(place).next) {
            times[point][counts[point]++] = at(place).outcome.sighting.time;
        }
        has_more[point] = place != 0;
    }
    const auto pair_cost = [&](std::size_t a, std::size_t b) {
        const Time departure = std::abs(times[1][b] - times[0][a] - path.lag);
        return 2 * departure / (departure + 8 * path.jitter);
    };
    // cost[a][b] is for what is left from A's sighting a and B's sighting b on. It is 0 where their partners
    // may lie beyond the lookahead.
    std::array<std::array<double, lookahead + 1>, lookahead + 1> cost{};
    for (std::size_t a = counts[0] + 1; a-- > 0;) {
        for (std::size_t b = counts[1] + 1; b-- > 0;) {
            if (a < counts[0] && b < counts[1]) {
                cost[a][b] =
                    std::min({pair_cost(a, b) + cost[a + 1][b + 1], 1 + cost[a + 1][b], 1 + cost[a][b + 1]});
            } else if (!has_more[a == counts[0] ? 0 : 1]) {
                cost[a][b] = static_cast<double>(counts[0] - a + counts[1] - b);
            }
        }
    }
    return pair_cost(0, 0) + cost[1][1] <= 1 + (oldest == 0 ? cost[1][0] : cost[0][1]);
}

void Matcher::pair_heads(std::array<Queue, 2>& queues) {
    const std::array entries{&dequeue(queues[0]), &dequeue(queues[1])};
    for (const Point point : {0, 1}) {
        Outcome& outcome = entries[point]->outcome;
        const Sighting& partner = entries[other(point)]->outcome.sighting;
        outcome.partner_frame = partner.frame;
        outcome.partner_traffic_class = partner.traffic_class;
        outcome.partner_icrc = partner.icrc;
        if (entries[point]->next != 0) at(entries[point]->next).outcome.twin_time = outcome.sighting.time;
    }

    // The median of the last three lags follows a queue, and passes over one late packet.
    const Sighting& at_a = entries[0]->outcome.sighting;
    const Time lag = entries[1]->outcome.sighting.time - at_a.time;
    Path& path = paths_[at_a.path];
    const Point downstream = other(path.direction.upstream);
    const Time head_start = downstream == 1 ? path.lag - lag : lag - path.lag;
    entries[downstream]->outcome.is_mismatched =
        !path.ids_vary && head_start > 2 * std::abs(path.lag) + 4 * path.jitter;
    earlier_lags_.resize(paths_.size());
    const auto [older, newer] = earlier_lags_[at_a.path].value_or(std::array{path.lag, path.lag});
    path.lag = median(older, newer, lag);
    earlier_lags_[at_a.path] = {newer, lag};
}

}  // namespace rdmascope::cli
