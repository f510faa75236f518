#include "dissector/analysis/shards/merge.hpp"

#include <algorithm>
#include <utility>

namespace rdmascope::analysis {
namespace {

/// Tally::merge() would cite the first shard's frames, not the earliest.
void interleave(Tally& tally, const Tally& other) {
    std::vector<FrameNumber> frames(tally.frames.begin(), tally.frames.end());
    frames.insert(frames.end(), other.frames.begin(), other.frames.end());
    std::ranges::sort(frames);
    tally.merge(other);
    tally.frames.clear();
    for (const FrameNumber frame : frames) tally.cite(frame);
}

void add_totals(Totals& totals, const Totals& shard) {
    if (shard.rdma_packets != 0 && (totals.rdma_packets == 0 || shard.time.from < totals.time.from))
        totals.time.from = shard.time.from;
    totals.add_counts(shard);
    for (const auto& [key, tally] : shard.recorded_faults.tallies())
        interleave(totals.recorded_faults.edit(key), tally);
}

/// Also gives the shards' handshakes the new numbers of their streams.
std::vector<ConnectionSummary> join_connections(std::vector<Summary>& shards) {
    // Connections are large, so they are put in order before they are moved.
    std::vector<std::tuple<FrameNumber, std::size_t, std::size_t>> order;
    std::vector<std::vector<std::uint32_t>> new_streams(shards.size());
    for (std::size_t shard = 0; shard < shards.size(); ++shard) {
        const std::vector<ConnectionSummary>& own = shards[shard].connections;
        for (std::size_t i = 0; i < own.size(); ++i) order.emplace_back(own[i].first_frame, shard, i);
        new_streams[shard].resize(own.size());
    }
    std::ranges::sort(order);
    std::uint32_t stream = 0;
    for (const auto& [frame, shard, i] : order) new_streams[shard][i] = stream++;

    for (std::size_t shard = 0; shard < shards.size(); ++shard) {
        const std::vector<ConnectionSummary>& own = shards[shard].connections;
        for (HandshakeSummary& handshake : shards[shard].handshakes) {
            const std::optional<std::uint32_t> old = std::exchange(handshake.stream, std::nullopt);
            if (!old) continue;
            const auto found = std::ranges::lower_bound(own, *old, {}, &ConnectionSummary::stream);
            if (found != own.end() && found->stream == *old)
                handshake.stream = new_streams[shard][found - own.begin()];
        }
    }

    std::vector<ConnectionSummary> all;
    all.reserve(order.size());
    for (const auto& [frame, shard, i] : order)
        all.emplace_back(std::move(shards[shard].connections[i])).stream = new_streams[shard][i];
    return all;
}

/// One list of all the shards' items, in the order of `key`. Items with the same key are folded into one.
template <class Item, class Key, class Fold>
std::vector<Item> join_by_key(const std::vector<Summary>& shards, std::vector<Item> Summary::*list, Key key,
                              Fold fold) {
    std::map<std::invoke_result_t<Key, const Item&>, Item> by_key;
    for (const Summary& shard : shards) {
        for (const Item& item : shard.*list) {
            if (const auto [entry, is_new] = by_key.try_emplace(key(item), item); !is_new)
                fold(entry->second, item);
        }
    }
    std::vector<Item> all;
    all.reserve(by_key.size());
    for (auto& entry : by_key) all.push_back(std::move(entry.second));
    return all;
}

}  // namespace

Summary merge_shards(std::vector<Summary> shards) {
    Summary all{.connections = join_connections(shards)};
    for (const Summary& shard : shards) {
        add_totals(all.totals, shard.totals);
        all.unlisted_connections += shard.unlisted_connections;
        all.unlisted_troubles += shard.unlisted_troubles;
        all.handshakes.insert(all.handshakes.end(), shard.handshakes.begin(), shard.handshakes.end());
    }
    std::ranges::stable_sort(all.handshakes, {},
                             [](const HandshakeSummary& one) { return std::pair(one.active, one.passive); });
    all.hosts = join_by_key(
        shards, &Summary::hosts, [](const HostSummary& host) { return host.address; },
        [](HostSummary& host, const HostSummary& other) {
            host.has_good_icrc |= other.has_good_icrc;
            interleave(host.unproven_icrcs, other.unproven_icrcs);
        });
    all.pauses = join_by_key(
        shards, &Summary::pauses, [](const PauseSummary& one) { return std::pair(one.port, one.priority); },
        [](PauseSummary& one, const PauseSummary& other) {
            interleave(one.paused, other.paused);
            absorb(one, other);
        });
    all.notices = join_by_key(
        shards, &Summary::notices, [](const NoticeSummary& one) { return one.key(); },
        [](NoticeSummary& one, const NoticeSummary& other) {
            interleave(one.notices, other.notices);
            one.matched += other.matched;
        });
    // A shard has only some of a host's connections, so its gaps are not the host's.
    const auto has_packets = [](const Summary& shard) { return shard.totals.rdma_packets != 0; };
    if (std::ranges::count_if(shards, has_packets) == 1)
        all.turns = std::ranges::find_if(shards, has_packets)->turns;
    return all;
}

}  // namespace rdmascope::analysis
