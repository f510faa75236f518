#include "dissector/analysis/summaries/stored_runs.hpp"

#include <set>
#include <utility>

namespace rdmascope::analysis {
namespace {

void cite_if_bare(Tally& tally, const Tally& own) {
    if (tally.frames.empty()) tally.frames = own.frames;
}

void cite_if_bare(Troubles& troubles, const Troubles& own) {
    for (const auto& [key, tally] : own.tallies()) {
        if (troubles[key].count != 0) cite_if_bare(troubles.edit(key), tally);
    }
    if (troubles.details().latest_retries.count != 0)
        cite_if_bare(troubles.edit_details().latest_retries, own.details().latest_retries);
}

/// Gives the recorder's connections the reader's numbers. It goes by one direction at a time, because a
/// window may be too short to pair the two.
class Matcher {
public:
    explicit Matcher(Summary& summary) : summary_(summary) {
        for (ConnectionSummary& connection : summary.connections) {
            connection.a.flow = connection.b.flow = 0;
            index_.add(connection);
        }
    }

    void match(const ConnectionSummary& own) {
        next_stream_ = std::max(next_stream_, own.stream + 1);
        match_direction(own, own.a, own.b);
        match_direction(own, own.b, own.a);
    }

    void renumber_streams() {
        // One of the reader's connections may span two of the recorder's, if their change was left out.
        std::ranges::stable_sort(claims_, std::greater(), [](const Claim& claim) {
            return std::pair(claim.connection->is_troubled(), claim.requests);
        });
        std::map<const ConnectionSummary*, std::uint32_t> won;
        std::set<std::uint32_t> taken;
        for (const Claim& claim : claims_) {
            if (!won.contains(claim.connection) && taken.insert(claim.stream).second)
                won[claim.connection] = claim.stream;
        }
        std::map<std::uint32_t, std::uint32_t> streams;
        for (ConnectionSummary& connection : summary_.connections) {
            const auto found = won.find(&connection);
            const std::uint32_t stream = found != won.end() ? found->second : next_stream_++;
            streams[std::exchange(connection.stream, stream)] = stream;
        }
        for (HandshakeSummary& handshake : summary_.handshakes) {
            const auto found = handshake.stream ? streams.find(*handshake.stream) : streams.end();
            handshake.stream = found != streams.end() ? std::optional(found->second) : std::nullopt;
        }
        std::ranges::sort(summary_.connections, {}, &ConnectionSummary::stream);
    }

private:
    struct Claim {
        const ConnectionSummary* connection;
        std::uint32_t stream;
        std::uint64_t requests;
    };

    void match_direction(const ConnectionSummary& own, const End& sender, const End& receiver) {
        if (sender.flow == 0) return;
        ConnectionSummary like{.transport = own.transport};
        like.a.address = sender.address;
        like.a.envelope = sender.envelope;
        like.b.address = receiver.address;
        like.b.qpn = receiver.qpn;
        const std::vector<ConnectionSummary*> found = index_.find(like);
        if (found.empty()) return;
        ConnectionSummary& same = **std::ranges::min_element(found, {}, [&](const ConnectionSummary* one) {
            const Nanoseconds apart =
                elapsed(std::min(one->last_time, own.last_time), std::max(one->first_time, own.first_time));
            return std::pair(apart, !one->is_troubled());
        });
        End& end = same.b.address == receiver.address && same.b.qpn == receiver.qpn ? same.a : same.b;
        if (end.flow == 0) end.flow = sender.flow;
        cite_if_bare(end.troubles, sender.troubles);
        if (same.first_frame == 0 || own.first_frame < same.first_frame) same.first_frame = own.first_frame;
        same.last_frame = std::max(same.last_frame, own.last_frame);
        claims_.push_back({&same, own.stream, sender.request_packets});
    }

    Summary& summary_;
    ConnectionIndex index_;
    std::vector<Claim> claims_;
    std::uint32_t next_stream_ = 0;
};

/// Calls cite(item, own item) for those that have the same key.
template <class Item, class Key, class Cite>
void cite_by_key(std::vector<Item>& items, const std::vector<Item>& own, Key key, Cite cite) {
    std::map<std::invoke_result_t<Key, const Item&>, const Item*> by_key;
    for (const Item& item : own) by_key.emplace(key(item), &item);
    for (Item& item : items) {
        if (const auto found = by_key.find(key(item)); found != by_key.end()) cite(item, *found->second);
    }
}

void adopt_numbers(Summary& summary, const Summary& own) {
    Matcher matcher(summary);
    for (const ConnectionSummary& connection : own.connections) matcher.match(connection);
    matcher.renumber_streams();
    cite_by_key(
        summary.hosts, own.hosts, [](const HostSummary& one) { return one.address; },
        [](HostSummary& one, const HostSummary& ours) {
            cite_if_bare(one.unproven_icrcs, ours.unproven_icrcs);
        });
    cite_by_key(
        summary.pauses, own.pauses, [](const PauseSummary& one) { return std::pair(one.port, one.priority); },
        [](PauseSummary& one, const PauseSummary& ours) { cite_if_bare(one.paused, ours.paused); });
    cite_by_key(
        summary.notices, own.notices, [](const NoticeSummary& one) { return one.key(); },
        [](NoticeSummary& one, const NoticeSummary& ours) { cite_if_bare(one.notices, ours.notices); });
    cite_by_key(
        summary.handshakes, own.handshakes,
        [](const HandshakeSummary& one) { return std::tuple(one.active, one.passive, one.stream); },
        [](HandshakeSummary& one, const HandshakeSummary& ours) {
            cite_if_bare(one.requests, ours.requests);
            cite_if_bare(one.rejects, ours.rejects);
        });
}

}  // namespace

void StoredRuns::add(StoredSummary stored, std::optional<FrameNumber> frames_before) {
    Run& run = runs_[stored.run];
    for (const FramePlace& place : stored.places) {
        if (frames_before) run.frames[place.in_run] = *frames_before + place.in_file;
    }
    const auto progress = [](const StoredSummary& one) { return std::pair(one.seen_packets, one.ends_run); };
    if (progress(stored) >= progress(run.latest)) run.latest = std::move(stored);
}

bool StoredRuns::covers(Nanoseconds time) const {
    return std::ranges::any_of(runs_, [&](const auto& entry) {
        const Totals& totals = entry.second.latest.summary.totals;
        return totals.rdma_packets != 0 && time >= totals.time.from && time <= totals.time.to;
    });
}

RecorderFacts StoredRuns::facts() const {
    RecorderFacts all{.runs = runs_.size()};
    std::uint64_t drops = 0;
    bool knows_all_drops = true;
    for (const auto& [id, run] : runs_) {
        const StoredSummary& stored = run.latest;
        const Totals& totals = stored.summary.totals;
        if (totals.rdma_packets != 0) {
            all.time.from =
                all.rdma_packets == 0 ? totals.time.from : std::min(all.time.from, totals.time.from);
            all.time.to = std::max(all.time.to, totals.time.to);
        }
        all.packets += stored.seen_packets;
        all.rdma_packets += totals.rdma_packets;
        all.triggers += stored.triggers;
        all.has_unseen_omissions |= stored.has_unseen_omissions;
        all.is_finished &= stored.ends_run;
        all.is_reduced |= stored.is_reduced;
        all.unlisted_connections += stored.unlisted_connections;
        all.unlisted_troubles += stored.unlisted_troubles;
        drops += stored.reported_drops.value_or(0);
        knows_all_drops &= stored.reported_drops.has_value();
    }
    if (knows_all_drops || drops != 0) all.reported_drops = drops;
    return all;
}

Summary StoredRuns::combine(const Summary& own, std::optional<Summary> rest) const {
    std::vector<Summary> parts;
    for (const auto& entry : runs_) {
        const Run& run = entry.second;
        parts.emplace_back(run.latest.summary).renumber_frames([&](FrameNumber frame) {
            const auto found = run.frames.find(frame);
            return found != run.frames.end() ? found->second : 0;
        });
    }
    if (rest) parts.push_back(std::move(*rest));
    std::ranges::stable_sort(parts, {}, [](const Summary& part) { return part.totals.time.from; });
    Summary all;
    for (Summary& part : parts) all.merge(std::move(part));
    adopt_numbers(all, own);
    return all;
}

void leave_open(Summary& summary) {
    for (ConnectionSummary& connection : summary.connections) {
        for (End* end : {&connection.a, &connection.b}) {
            if (!end->troubles.has_details()) continue;
            std::optional<event::Unanswered>& last = end->troubles.edit_details().unanswered;
            if (last && last->reason == CloseReason::end_of_capture && !last->gave_up)
                last->reason = CloseReason::omission;
        }
    }
}

}  // namespace rdmascope::analysis
