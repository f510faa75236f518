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

void Matcher::push(const Sighting& sighting, std::uint32_t path, bool is_outside) {
    const Place latest = window_.find(sighting.identity);
    const std::array<bool, 2>& mirrored = paths_[path].direction.mirrored;
    Entry& match = window_.or_latest(latest);
    const bool is_taken =
        any_of(match.is_queued, match.is_decided, match.partner != 0, match.sighting.point == sighting.point);
    if (wire::rarely(any_of(mirrored[0], mirrored[1], all_of(latest != 0, is_taken))))
        return push_into_queue(sighting, path, is_outside, latest);
    const Place place = add_entry(sighting, path, is_outside, latest);
    const Link link = choose(latest != 0, link_between(latest, place), 0);
    match.partner += link;
    at(place).partner = -link;
}

[[gnu::always_inline]] inline Place Matcher::add_entry(const Sighting& sighting, std::uint32_t path,
                                                       bool is_outside, Place latest) {
    const Place place = window_.push(sighting, latest);
    Entry& entry = at(place);
    entry.sighting.path = path;
    entry.sighting.is_outside = is_outside;
    if (wire::rarely(evicted_until_ && due(sighting, path).first <= *evicted_until_))
        entry.is_beyond_window = true;

    if (wire::rarely(sighting.flow >= flows_.size())) flows_.resize(sighting.flow + 1);
    const Place earlier = std::exchange(flows_[sighting.flow].newest[sighting.point], place);
    if (earlier >= window_.first()) {
        entry.earlier = link_between(place, earlier);
        at(earlier).later = link_between(earlier, place);
    }
    return place;
}

/// `latest` is the latest sighting with the same identity, if there is one.
void Matcher::push_into_queue(const Sighting& sighting, std::uint32_t path, bool is_outside, Place latest) {
    Queues& queues = queues_[sighting.identity];
    if (latest != 0 && !at(latest).is_queued && !at(latest).is_decided) {
        for (const Place linked : {latest, follow(latest, at(latest).partner)}) {
            if (linked != 0) enqueue(queues[at(linked).sighting.point], linked);
        }
    }
    Queue& queue = queues[sighting.point];
    if (paths_[path].direction.mirrored[sighting.point] && queue.copies.is_copy(sighting.frame)) return;
    enqueue(queue, add_entry(sighting, path, is_outside, latest));
}

void Matcher::enqueue(Queue& queue, Place place) {
    Entry& entry = at(place);
    entry.is_queued = true;
    entry.partner = 0;
    if (queue.head == 0) {
        queue.head = place;
    } else {
        at(queue.tail).next = link_between(queue.tail, place);
    }
    queue.tail = place;
    queue.count += entry.sighting.is_outside ? 0 : 1;
}

std::pair<Time, Time> Matcher::due(const Sighting& sighting, std::uint32_t path_number) const {
    const Path& path = paths_[path_number];
    const Time usual = sighting.time + (1 - 2 * sighting.point) * path.lag;
    return {usual - path.spread, usual + path.spread};
}

Outcome Matcher::pop() {
    const Place place = window_.first();
    const Entry& entry = at(place);
    if (!entry.is_decided) wire::rarely(entry.is_queued) ? decide_queued(place) : decide_linked(place);
    Outcome outcome{.sighting = entry.sighting,
                    .place = place,
                    .partner_frame = entry.partner_frame,
                    .partner_traffic_class = entry.partner_traffic_class,
                    .partner_icrc = entry.partner_icrc,
                    .is_mismatched = entry.is_mismatched,
                    .is_beyond_window = entry.is_beyond_window};
    if (wire::rarely(entry.is_queued)) {
        outcome.twin_time = twin_time_of(place);
        twin_times_.erase(place);
    }
    if (window_.size() > window_size) {
        evicted_until_ = entry.sighting.time;
        if (wire::rarely(entry.partner_frame == 0))
            outcome.is_beyond_window |=
                due(entry.sighting, entry.sighting.path).second >= at(window_.last()).sighting.time;
    }
    window_.pop();
    return outcome;
}

std::optional<Time> Matcher::twin_time_of(Place place) const {
    const auto found = twin_times_.find(place);
    return found == twin_times_.end() ? std::nullopt : std::optional(found->second);
}

bool Matcher::may_pair(Place one, Place another) {
    const Sighting& sighting = at(one).sighting;
    return !(sighting.is_outside || at(another).sighting.is_outside) || paths_[sighting.path].ids_vary;
}

void Matcher::decide_linked(Place place) {
    Entry& entry = at(place);
    const Place candidate = follow(place, entry.partner);
    if (candidate != 0 && may_pair(place, candidate)) {
        const bool is_at_a = entry.sighting.point == 0;
        return pair({choose(is_at_a, place, candidate), choose(is_at_a, candidate, place)});
    }
    entry.is_decided = true;
    entry.partner = 0;
    if (candidate != 0) at(candidate).partner = 0;
}

void Matcher::decide_queued(Place place) {
    const Sighting& oldest = at(place).sighting;
    const Point point = oldest.point;
    const auto found = queues_.find(oldest.identity);
    Queues& queues = found->second;
    Queue& candidates = queues[other(point)];
    const Path& path = paths_[oldest.path];
    // With a coarse clock a packet may leave the window before the ones that were sent before it. So the
    // surplus may be on either side. Downstream it is most often a copy, which follows its original.
    while (candidates.head != 0 && head_is_surplus(other(point), queues) &&
           (point != path.direction.upstream || order_favours_pair(other(point), queues) < 0)) {
        leave_head_alone(candidates, true);
    }
    const bool has_candidate = candidates.head != 0;
    if (has_candidate && may_pair(queues[0].head, queues[1].head) && !head_is_surplus(point, queues)) {
        pair_heads(queues);
    } else {
        leave_head_alone(queues[point], has_candidate);
    }
    if (queues[0].head == 0 && queues[1].head == 0) queues_.erase(found);
}

void Matcher::leave_head_alone(Queue& queue, bool has_candidate) {
    const Place place = dequeue(queue), following = queue.head;
    if (following == 0) return;
    if (const std::optional<Time> twin_time = twin_time_of(place)) {
        twin_times_[following] = *twin_time;
    } else if (has_candidate) {
        twin_times_[place] = at(following).sighting.time;
    }
}

Place Matcher::dequeue(Queue& queue) {
    const Place place = std::exchange(queue.head, next_of(queue.head));
    at(place).is_decided = true;
    queue.count -= at(place).sighting.is_outside ? 0 : 1;
    return place;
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
std::pair<Place, Place> Matcher::possible_partners(Place place) {
    const Entry& entry = at(place);
    if (entry.is_decided || !entry.is_queued)
        return {follow(place, entry.partner), follow(place, entry.partner)};
    const Sighting& sighting = entry.sighting;
    const Queues& queues = queues_.find(sighting.identity)->second;
    const Queue& own = queues[sighting.point];
    const Queue& candidates = queues[other(sighting.point)];
    if (candidates.head == 0) return {};
    const bool takes_head = own.head == place && own.count == candidates.count;
    return {candidates.head, takes_head ? candidates.head : candidates.tail};
}

/// The other point's head came between two packets of its flow. Unless the path changed their order, its
/// partner lies between theirs. That may rule out the head at `point`, or the sightings after it.
double Matcher::order_favours_pair(Point point, const Queues& queues) {
    const Place head = queues[point].head, seeker = queues[other(point)].head;
    const auto partners_of_neighbour = [&](Link Entry::*side) {
        std::pair<Place, Place> partners;
        Place place = follow(seeker, at(seeker).*side);
        for (int tried = 0; tried < neighbours && place >= window_.first() && partners.first == 0; ++tried) {
            partners = possible_partners(place);
            place = follow(place, at(place).*side);
        }
        return partners;
    };
    Place after = partners_of_neighbour(&Entry::earlier).first;
    if (after == 0) after = flows_[at(seeker).sighting.flow].paired[point];
    const Place before = partners_of_neighbour(&Entry::later).second;
    const bool head_is_too_early = head < after;
    const bool next_is_too_late = before != 0 && next_of(head) > before;
    return (next_is_too_late ? overtaking_cost : 0) - (head_is_too_early ? overtaking_cost : 0);
}

/// Identical packets keep their order, so this is an edit distance. Leaving one alone costs 1. A pair costs
/// from 0 to 2 as its lag departs from the path's. Returns what it saves to pair the heads, against leaving
/// the one at `surplus` alone.
double Matcher::timing_favours_pair(Point surplus, const Queues& queues) {
    const Path& path = paths_[at(queues[0].head).sighting.path];
    std::array<std::array<Time, lookahead>, 2> times{};
    std::array<std::size_t, 2> counts{};
    std::array<bool, 2> has_more{};
    for (const Point point : {0, 1}) {
        Place place = queues[point].head;
        for (; place != 0 && counts[point] < lookahead; place = next_of(place)) {
            times[point][counts[point]++] = at(place).sighting.time;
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
    const std::array places{dequeue(queues[0]), dequeue(queues[1])};
    for (const Point point : {0, 1}) {
        if (queues[point].head != 0) twin_times_[queues[point].head] = at(places[point]).sighting.time;
    }
    pair(places);
}

/// By point.
void Matcher::pair(std::array<Place, 2> places) {
    const std::array entries{&at(places[0]), &at(places[1])};
    flows_[entries[0]->sighting.flow].paired = places;
    const auto tell = [](Entry& entry, const Sighting& partner, Link link) {
        entry.is_decided = true;
        entry.partner = link;
        entry.partner_frame = partner.frame;
        entry.partner_traffic_class = partner.traffic_class;
        entry.partner_icrc = partner.icrc;
    };
    tell(*entries[0], entries[1]->sighting, link_between(places[0], places[1]));
    tell(*entries[1], entries[0]->sighting, link_between(places[1], places[0]));

    // The median of the last three lags follows a queue, and passes over one late packet.
    const Sighting& at_a = entries[0]->sighting;
    const Time lag = entries[1]->sighting.time - at_a.time;
    Path& path = paths_[at_a.path];
    const Point downstream = other(path.direction.upstream);
    const Time head_start = (2 * downstream - 1) * (path.lag - lag);
    entries[downstream]->is_mismatched =
        !path.ids_vary && head_start > 2 * std::abs(path.lag) + 4 * path.jitter;
    if (wire::rarely(at_a.path >= earlier_lags_.size())) earlier_lags_.resize(paths_.size());
    const auto [older, newer] = earlier_lags_[at_a.path].value_or(std::array{path.lag, path.lag});
    path.lag = median(older, newer, lag);
    earlier_lags_[at_a.path] = {newer, lag};
}

}  // namespace rdmascope::cli
