#include "dissector/analysis/job/points.hpp"

#include <queue>
#include <set>

#include "dissector/analysis/job/host_graph.hpp"
#include "dissector/analysis/shards/merge.hpp"

namespace rdmascope::analysis {
namespace {

using wire::Address;

/// One capture's summary of a connection. Its ends are in the order of the first view's.
struct View {
    std::uint32_t point;
    ConnectionSummary* connection;
    std::array<End*, 2> ends;
};

class PointMerger {
public:
    explicit PointMerger(std::vector<CapturePointSummary>& points)
        : points_(points), clock_steps_(points.size()), endings_(points.size()) {
        for (CapturePointSummary& point : points)
            homes_.push_back(keep_whole_turns(point.summary, points.size() == 1));
    }

    Summary run() {
        std::vector<std::vector<bool>> is_chosen;
        for (const CapturePointSummary& point : points_)
            is_chosen.emplace_back(point.summary.connections.size());
        for (const std::vector<View>& views : gather_views()) {
            const View& chosen = join(views);
            is_chosen[chosen.point][chosen.connection - points_[chosen.point].summary.connections.data()] =
                true;
        }
        share_last_silence();
        std::vector<HostTurns> turns = choose_turns();
        std::vector<Summary> parts;
        for (std::size_t i = 0; i < points_.size(); ++i) {
            Summary& part = parts.emplace_back(std::move(points_[i].summary));
            std::vector<ConnectionSummary> chosen;
            for (std::size_t k = 0; k < part.connections.size(); ++k) {
                if (is_chosen[i][k]) chosen.push_back(std::move(part.connections[k]));
            }
            part.connections = std::move(chosen);
        }
        Summary all = merge_shards(std::move(parts));
        count_once(all);
        all.turns = std::move(turns);
        all.is_job = true;
        return all;
    }

private:
    bool is_home(std::uint32_t point, const Address& host) const {
        return std::ranges::count(homes_[point], host) != 0;
    }

    std::vector<std::vector<View>> gather_views() {
        std::vector<std::vector<View>> all;
        std::map<const ConnectionSummary*, std::size_t> places;
        ConnectionIndex index;
        for (std::uint32_t point = 0; point < points_.size(); ++point) {
            for (ConnectionSummary& own : points_[point].summary.connections) {
                // QP numbers may be used again. The points have those connections in the same order.
                const std::vector<ConnectionSummary*> found = index.find(own);
                const auto same = std::ranges::find_if(found, [&](const ConnectionSummary* one) {
                    return all[places.at(one)].back().point != point;
                });
                if (same == found.end()) {
                    index.add(own);
                    places[&own] = all.size();
                    all.push_back({{point, &own, {&own.a, &own.b}}});
                } else {
                    all[places.at(*same)].push_back({point, &own,
                                                     has_ends_swapped(**same, own)
                                                         ? std::array{&own.b, &own.a}
                                                         : std::array{&own.a, &own.b}});
                }
            }
        }
        return all;
    }

    /// Returns the view that stands for all, with what the others add.
    const View& join(const std::vector<View>& views) {
        const View& chosen = *std::ranges::max_element(views, {}, [](const View& view) {
            const ConnectionSummary& one = *view.connection;
            const End& busier = one.a.request_packets >= one.b.request_packets ? one.a : one.b;
            return std::tuple(one.a.troubles.time_lost() + one.b.troubles.time_lost() != 0, one.is_troubled(),
                              busier.shortest_round_trip);
        });
        for (const View& other : std::span(views).subspan(1)) note_clocks(views.front(), other);
        PointsOfView joined{points_[chosen.point].name};
        for (const std::size_t side : {0, 1}) {
            // The nearer to the sender, the longer the round trip.
            std::vector<View> way = views;
            std::ranges::stable_sort(way, std::greater(),
                                     [&](const View& view) { return view.ends[side]->shortest_round_trip; });
            if (chosen.connection->is_troubled()) place_losses(way, side, joined.losses);
            End& end = *chosen.ends[side];
            const bool is_local = is_home(way.front().point, chosen.ends[1 - side]->address);
            end.shortest_round_trip = is_local ? std::nullopt : way.front().ends[side]->shortest_round_trip;
            end.is_timed_at_home = is_home(way.front().point, end.address);
            for (const View& view : views) {
                if (!end.qpn) end.qpn = view.ends[side]->qpn;
                if (!end.upper) end.upper = view.ends[side]->upper;
            }
        }
        if (chosen.connection->is_troubled()) chosen.connection->views = std::move(joined);
        return chosen;
    }

    void place_losses(const std::vector<View>& way, std::size_t side,
                      std::vector<LossBetweenPoints>& losses) const {
        if (way.size() < 2 || !way.back().ends[side]->shortest_round_trip) return;
        const Address &sender = way.front().ends[side]->address,
                      &receiver = way.front().ends[1 - side]->address;
        const auto add = [&](const Address& from, const Address& to, std::uint64_t count, const View& seen,
                             const View* missing) {
            if (count != 0)
                losses.push_back({from, to, count, points_[seen.point].name,
                                  missing != nullptr ? points_[missing->point].name : ""});
        };
        for (std::size_t i = 0; i + 1 < way.size(); ++i) {
            const View &near = way[i], &far = way[i + 1];
            const End &here = *near.ends[side], &there = *far.ends[side];
            // Captures that both have all of the connection can be compared by their counts.
            if (here.opening.request_psn == there.opening.request_psn && here.next_psn == there.next_psn &&
                near.connection->missed_packets() + far.connection->missed_packets() == 0) {
                const auto fewer = [](std::uint64_t sent, std::uint64_t arrived) {
                    return sent - std::min(sent, arrived);
                };
                add(sender, receiver, fewer(here.request_packets, there.request_packets), near, &far);
                add(receiver, sender, fewer(far.ends[1 - side]->responses, near.ends[1 - side]->responses),
                    far, &near);
            } else {
                add(sender, receiver,
                    std::min(here.troubles[Trouble::request_lost_after].count,
                             there.troubles[Trouble::request_lost_before].count),
                    near, &far);
            }
        }
        add(sender, receiver, way.back().ends[side]->troubles[Trouble::request_lost_after].count, way.back(),
            nullptr);
    }

    /// A capture may stop with the job's last packet. The others then show how long the silence lasted.
    void share_last_silence() {
        const auto for_each_host = [&](const auto& visit) {
            for (std::size_t point = 0; point < points_.size(); ++point) {
                if (endings_[point] != Ending::same) continue;
                for (HostTurns& host : points_[point].summary.turns) visit(host.open);
            }
        };
        Nanoseconds silence = 0;
        for_each_host([&](const Gap& open) { silence = std::max(silence, open.tail()); });
        for_each_host([&](Gap& open) { open.time.to = add_time(open.input.to, silence); });
    }

    /// Two captures that end, or begin, with the same packet of a connection show how their clocks differ.
    void note_clocks(const View& one, const View& other) {
        const auto both = [&](const auto& same) {
            return same(*one.ends[0], *other.ends[0]) && same(*one.ends[1], *other.ends[1]);
        };
        Nanoseconds ahead = 0;
        const bool end_alike = both([](const End& a, const End& b) { return a.next_psn == b.next_psn; });
        for (const std::uint32_t point : {one.point, other.point}) {
            if (wire::is_reliable(one.connection->transport))
                endings_[point] = std::max(endings_[point], end_alike ? Ending::same : Ending::other);
        }
        if (end_alike) {
            // The two ends' packets go opposite ways, so their travel times cancel out.
            ahead = (other.ends[0]->last_time - one.ends[0]->last_time) / 2 +
                    (other.ends[1]->last_time - one.ends[1]->last_time) / 2;
        } else if (both([](const End& a, const End& b) { return a.opening == b.opening; })) {
            ahead = other.connection->first_time - one.connection->first_time;
        } else {
            return;
        }
        if (one.connection->pairing == Pairing::none || other.connection->pairing == Pairing::none) return;
        clock_steps_[one.point].emplace_back(other.point, ahead);
        clock_steps_[other.point].emplace_back(one.point, -ahead);
    }

    /// Against the first point's clock.
    std::vector<std::optional<Nanoseconds>> find_clock_offsets() const {
        std::vector<std::optional<Nanoseconds>> offsets(points_.size());
        offsets.front() = 0;
        for (std::queue<std::uint32_t> next({0}); !next.empty(); next.pop()) {
            for (const auto& [point, ahead] : clock_steps_[next.front()]) {
                if (offsets[point]) continue;
                offsets[point] =
                    std::clamp(offsets[next.front()].value_or(0) + ahead, -latest_time, latest_time);
                next.push(point);
            }
        }
        return offsets;
    }

    /// For each host, those of its own capture, or else of the one that has most of its traffic.
    std::vector<HostTurns> choose_turns() {
        const std::vector<std::optional<Nanoseconds>> offsets = find_clock_offsets();
        std::map<Address, std::pair<std::pair<bool, std::uint64_t>, HostTurns*>> best;
        for (std::uint32_t point = 0; point < points_.size(); ++point) {
            for (HostTurns& host : points_[point].summary.turns) {
                host.clock_offset = offsets[point];
                const std::pair worth(is_home(point, host.address), host.sent_bytes + host.received_bytes);
                auto& entry = best[host.address];
                if (entry.second == nullptr || worth > entry.first) entry = {worth, &host};
            }
        }
        std::vector<HostTurns> turns;
        turns.reserve(best.size());
        for (const auto& [address, entry] : best) turns.push_back(std::move(*entry.second));
        return turns;
    }

    /// Several points have the same flags and the same handshakes.
    static void count_once(Summary& all) {
        FlagCounts flags;
        for (const ConnectionSummary& one : all.connections) {
            one.a.troubles.count_flags(flags);
            one.b.troubles.count_flags(flags);
        }
        flags.add(Flag::pause, all.totals.flags[Flag::pause]);
        all.totals.flags = flags;
        std::map<std::tuple<Address, Address, std::uint64_t>, std::size_t> seen;
        const auto is_told = [&](const HandshakeSummary& one) {
            return !one.stream && seen[{one.active, one.passive, one.service_id}] != 0;
        };
        for (const HandshakeSummary& one : all.handshakes)
            seen[{one.active, one.passive, one.service_id}] += one.stream.has_value();
        std::erase_if(all.handshakes, is_told);
    }

    std::vector<CapturePointSummary>& points_;
    /// For each point, the hosts at which it lies.
    std::vector<std::vector<Address>> homes_;
    /// For each point: others, and how far their clocks are ahead of its own.
    std::vector<std::vector<std::pair<std::uint32_t, Nanoseconds>>> clock_steps_;
    /// For each point: whether its connections end with the same packets as at the other points.
    enum class Ending : std::uint8_t { unknown, same, other };
    std::vector<Ending> endings_;
};

}  // namespace

std::vector<wire::Address> keep_whole_turns(Summary& summary, bool may_be_mirror) {
    std::vector<Address> homes, partial;
    for (const HostGroup& group : find_host_groups(summary.connections)) {
        const std::optional<std::uint32_t> home = may_be_mirror ? group.capture_host() : group.hub();
        if (home) homes.push_back(group.hosts[*home]);
        for (std::uint32_t host = 0; home && host < group.hosts.size(); ++host) {
            if (host != *home) partial.push_back(group.hosts[host]);
        }
    }
    std::ranges::sort(partial);
    std::erase_if(summary.turns,
                  [&](const HostTurns& one) { return std::ranges::binary_search(partial, one.address); });
    return homes;
}

void reduce(StoredSummary& stored) {
    // For each host whose turns it has: one for a host's own capture, and many for a mirror.
    constexpr std::size_t fewest_healthy = 64, healthy_for_each_host = 8, most_others = 256;
    Summary& summary = stored.summary;
    keep_whole_turns(summary, true);
    const auto is_plain = [](const ConnectionSummary& one) {
        return !one.is_troubled() && !one.a.is_storage_client() && !one.b.is_storage_client();
    };
    std::vector<const ConnectionSummary*> plain;
    for (const ConnectionSummary& one : summary.connections) {
        if (is_plain(one)) plain.push_back(&one);
    }
    std::ranges::stable_sort(plain, std::greater(),
                             [](const ConnectionSummary* one) { return one->a.bytes + one->b.bytes; });
    // The busiest of each pair of hosts, then the second of each, and so on.
    std::map<std::pair<Address, Address>, std::size_t> of_pair;
    std::vector<std::tuple<std::size_t, std::size_t, std::uint32_t>> order;
    order.reserve(plain.size());
    for (const ConnectionSummary* one : plain)
        order.emplace_back(of_pair[std::minmax(one->a.address, one->b.address)]++, order.size(), one->stream);
    std::ranges::sort(order);
    order.resize(
        std::min(order.size(), std::max(fewest_healthy, healthy_for_each_host * summary.turns.size())));
    std::set<std::uint32_t> kept;
    for (const auto& entry : order) kept.insert(std::get<2>(entry));
    stored.unlisted_connections += std::erase_if(summary.connections, [&](const ConnectionSummary& one) {
        return is_plain(one) && !kept.contains(one.stream);
    });
    shorten(stored, kept.size() + std::max(most_others, summary.turns.size()));
    stored.is_reduced = true;
}

Summary merge_points(std::vector<CapturePointSummary> points) {
    return points.empty() ? Summary{} : PointMerger(points).run();
}

}  // namespace rdmascope::analysis
