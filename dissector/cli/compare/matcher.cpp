#include "dissector/cli/compare/matcher.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace rdmascope::cli {
namespace {

/// How many identical sightings at each point are weighed against each other.
constexpr std::size_t lookahead = 8;
/// How many neighbours in a flow are tried, on each side, for one that the other capture has too.
constexpr int neighbours = 8;
/// For a pair that needs the path to have changed the order. Timing costs up to 2, so clear timing wins, as
/// it must where packets are sprayed over several ways.
constexpr double overtaking_cost = 1.5;

Time median(Time a, Time b, Time c) { return std::max(std::min(a, b), std::min(std::max(a, b), c)); }

}  // namespace

void Matcher::push(const Sighting& sighting) {
    Queue& queue = undecided_[sighting.identity][sighting.point];
    if (paths_[sighting.path].direction.mirrored[sighting.point] && queue.copies.is_copy(sighting.frame))
        return;
    const Place place = first_place_ + window_.size();
    (queue.head == 0 ? queue.head : at(queue.tail).next) = place;
    queue.tail = place;
    queue.count += sighting.is_outside ? 0 : 1;
    const bool comes_too_late = evicted_until_ && due(sighting).first <= *evicted_until_;
    link_into_flow(window_.emplace_back(
        Entry{.outcome = {.sighting = sighting, .place = place, .is_beyond_window = comes_too_late}}));
}

void Matcher::link_into_flow(Entry& entry) {
    const Sighting& sighting = entry.outcome.sighting;
    entry.earlier = std::exchange(flows_[sighting.flow()].newest[sighting.point], entry.outcome.place);
    if (entry.earlier >= first_place_) at(entry.earlier).later = entry.outcome.place;
}

std::pair<Time, Time> Matcher::due(const Sighting& sighting) const {
    const Path& path = paths_[sighting.path];
    const Time usual = sighting.time + (sighting.point == 0 ? path.lag : -path.lag);
    return {usual - path.spread, usual + path.spread};
}

Outcome Matcher::pop() {
    if (!window_.front().is_decided) decide_oldest();
    Outcome outcome = window_.front().outcome;
    const Sighting& sighting = outcome.sighting;
    if (window_.size() > window_size) {
        evicted_until_ = sighting.time;
        outcome.is_beyond_window |= due(sighting).second >= window_.back().outcome.sighting.time;
    }
    if (window_.front().later == 0) {
        const auto flow = flows_.find(sighting.flow());
        if (flow->second.newest[other(sighting.point)] < first_place_) flows_.erase(flow);
    }
    window_.pop_front();
    ++first_place_;
    return outcome;
}

void Matcher::decide_oldest() {
    const Entry& oldest = window_.front();
    const Point point = oldest.outcome.sighting.point;
    const auto found = undecided_.find(oldest.outcome.sighting.identity);
    Queues& queues = found->second;
    Queue& candidates = queues[other(point)];
    const Path& path = paths_[oldest.outcome.sighting.path];
    // With a coarse clock a packet may leave the window before the ones that were sent before it. So the
    // surplus may be on either side. Downstream it is most often a copy, which follows its original.
    while (candidates.head != 0 && head_is_surplus(other(point), queues) &&
           (point != path.direction.upstream || order_favours_pair(other(point), queues) < 0)) {
        leave_head_alone(candidates, true);
    }
    const auto is_outside = [&](const Queue& queue) { return at(queue.head).outcome.sighting.is_outside; };
    const bool has_candidate = candidates.head != 0;
    const bool can_pair =
        has_candidate && (path.ids_vary || !(is_outside(queues[0]) || is_outside(queues[1])));
    if (can_pair && !head_is_surplus(point, queues)) {
        pair_heads(queues);
    } else {
        leave_head_alone(queues[point], has_candidate);
    }
    if (queues[0].head == 0 && queues[1].head == 0) undecided_.erase(found);
}

void Matcher::leave_head_alone(Queue& queue, bool has_candidate) {
    Entry& entry = dequeue(queue);
    if (entry.next == 0) return;
    Outcome& following = at(entry.next).outcome;
    following.twin_time = entry.outcome.twin_time;
    if (has_candidate && !entry.outcome.twin_time) entry.outcome.twin_time = following.sighting.time;
}

Matcher::Entry& Matcher::dequeue(Queue& queue) {
    Entry& entry = at(queue.head);
    entry.is_decided = true;
    queue.head = entry.next;
    queue.count -= entry.outcome.sighting.is_outside ? 0 : 1;
    return entry;
}

/// Where IP IDs are constant, a packet and its retransmissions are identical. Tells whether the first of them
/// at `point` is one that the other capture lacks. Both queues have a head.
bool Matcher::head_is_surplus(Point point, const Queues& queues) {
    // To leave it alone without a surplus on its side would make two faults out of none.
    if (queues[point].head == queues[point].tail || queues[point].count <= queues[other(point)].count)
        return false;
    return timing_favours_pair(point, queues) + order_favours_pair(point, queues) < 0;
}

/// The first and the last place that its partner can have; 0 if it has none.
std::pair<Place, Place> Matcher::possible_partners(const Entry& entry) {
    if (entry.is_decided) return {entry.partner, entry.partner};
    const Sighting& sighting = entry.outcome.sighting;
    const Queues& queues = undecided_.find(sighting.identity)->second;
    const Queue& own = queues[sighting.point];
    const Queue& candidates = queues[other(sighting.point)];
    if (candidates.head == 0) return {};
    const bool takes_head = own.head == entry.outcome.place && own.count == candidates.count;
    return {candidates.head, takes_head ? candidates.head : candidates.tail};
}

/// The other point's head came between two packets of its flow. Unless the path changed their order, its
/// partner lies between theirs. That may rule out the head at `point`, or the sightings after it.
double Matcher::order_favours_pair(Point point, const Queues& queues) {
    const Entry& head = at(queues[point].head);
    const Entry& seeker = at(queues[other(point)].head);
    const auto partners_of_neighbour = [&](Place Entry::*side) {
        std::pair<Place, Place> partners;
        Place place = seeker.*side;
        for (int tried = 0; tried < neighbours && place >= first_place_ && partners.first == 0; ++tried) {
            partners = possible_partners(at(place));
            place = at(place).*side;
        }
        return partners;
    };
    Place after = partners_of_neighbour(&Entry::earlier).first;
    if (after == 0) after = flows_[seeker.outcome.sighting.flow()].paired[point];
    const Place before = partners_of_neighbour(&Entry::later).second;
    const bool head_is_too_early = head.outcome.place < after;
    const bool next_is_too_late = before != 0 && head.next > before;
    return (next_is_too_late ? overtaking_cost : 0) - (head_is_too_early ? overtaking_cost : 0);
}

/// Identical packets keep their order, so this is an edit distance. Leaving one alone costs 1. A pair costs
/// from 0 to 2 as its lag departs from the path's. Returns what it saves to pair the heads, against leaving
/// the one at `surplus` alone.
double Matcher::timing_favours_pair(Point surplus, const Queues& queues) {
    const Path& path = paths_[at(queues[0].head).outcome.sighting.path];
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
    return 1 + (surplus == 0 ? cost[1][0] : cost[0][1]) - (pair_cost(0, 0) + cost[1][1]);
}

void Matcher::pair_heads(Queues& queues) {
    const std::array entries{&dequeue(queues[0]), &dequeue(queues[1])};
    Flow& flow = flows_[entries[0]->outcome.sighting.flow()];
    for (const Point point : {0, 1}) {
        Outcome& outcome = entries[point]->outcome;
        const Sighting& partner = entries[other(point)]->outcome.sighting;
        entries[other(point)]->partner = flow.paired[point] = outcome.place;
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
