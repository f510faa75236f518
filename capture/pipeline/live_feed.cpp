#include "capture/pipeline/live_feed.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "capture/system/time.hpp"

namespace rdmascope::capture {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t end_of_time = std::numeric_limits<std::int64_t>::max();
constexpr std::chrono::microseconds shortest_nap = 500us;
/// Waking costs as much as a thousand packets, and many more than this would leave the cache.
constexpr std::size_t packets_per_nap = 16'384;

}  // namespace

LiveFeed::LiveFeed(std::vector<LiveInput> inputs) {
    for (LiveInput& input : inputs) {
        Lane lane{.description = input.source->description(),
                  .read_counters = std::move(input.read_counters)};
        input.cutter->amend(lane.description);
        lane.description.comments.insert(lane.description.comments.end(), input.comments.begin(),
                                         input.comments.end());
        memory_first_ |= input.options.until_full;
        // A buffer that fills at 4 GB/s must outlast the nap.
        const std::chrono::microseconds lasts(input.options.buffer_bytes / 4000);
        longest_nap_ = std::clamp(lasts, shortest_nap, longest_nap_);
        lane.poller = std::make_unique<Poller>(std::move(input.source), std::move(input.cutter),
                                               std::move(input.options));
        if (lane.read_counters) lane.first_counters = lane.read_counters();
        lanes_.push_back(std::move(lane));
    }
    start_time_ = system_time();
    // Last, and with the threads already polling: an adapter's ring lasts only milliseconds.
    for (Lane& lane : lanes_) lane.poller->source().start();
    for (Lane& lane : lanes_) lane.poller->sample_drops();
}

void LiveFeed::run(Sink& sink) {
    running_ = true;
    while (memory_first_ && complete_until() != end_of_time) std::this_thread::sleep_for(10ms);
    std::array<Record, 256> batch;
    // Napping, instead of being woken, keeps system calls off the polling threads.
    auto nap = shortest_nap;
    std::size_t since_nap = 0;
    for (std::uint64_t round = 1;; ++round) {
        const std::int64_t complete = complete_until();
        const std::size_t count = merge(batch);
        if (count != 0) {
            sink.write(std::span(batch).first(count));
            // Under a lasting backlog too, what has been written must reach the file.
            if (round % 256 == 0) sink.idle(batch[count - 1].time);
            for (Lane& lane : lanes_) lane.poller->ring().release();
            since_nap += count;
        } else if (complete == end_of_time) {
            return;
        }
        if (count == batch.size() || complete == end_of_time) continue;
        sink.idle(complete);
        nap = std::exchange(since_nap, 0) > packets_per_nap ? std::max(nap / 2, shortest_nap)
                                                            : std::min(2 * nap, longest_nap_);
        std::this_thread::sleep_for(nap);
    }
}

/// Takes runs of packets from the lane that is furthest behind, up to where another lane may have one.
std::size_t LiveFeed::merge(std::span<Record> batch) {
    std::size_t count = 0;
    while (count < batch.size()) {
        Lane* oldest = nullptr;
        std::int64_t oldest_time = end_of_time;
        std::int64_t limit = end_of_time;
        for (Lane& lane : lanes_) {
            const std::int64_t complete = lane.poller->complete_until();
            if (Record front; !lane.poller->ring().front(front)) {
                limit = std::min(limit, complete);
            } else if (oldest == nullptr || front.time < oldest_time) {
                limit = std::min(limit, std::exchange(oldest_time, front.time));
                oldest = &lane;
            } else {
                limit = std::min(limit, front.time);
            }
        }
        if (oldest == nullptr) break;
        RecordRing& ring = oldest->poller->ring();
        // Order is worth less than packets: a lane that is filling up waits for no other.
        if (oldest_time > limit && ring.fill() < 0.5) break;
        limit = std::max(limit, oldest_time);
        for (; count < batch.size() && ring.front(batch[count]) && batch[count].time <= limit; ring.pop()) {
            batch[count++].interface_id = static_cast<std::uint32_t>(oldest - lanes_.data());
        }
    }
    return count;
}

std::int64_t LiveFeed::complete_until() const {
    std::int64_t time = end_of_time;
    for (const Lane& lane : lanes_) time = std::min(time, lane.poller->complete_until());
    return time;
}

const format::InterfaceDescription& LiveFeed::description(std::uint32_t interface_id) const {
    return lanes_[interface_id].description;
}

std::vector<std::string> LiveFeed::counter_comments(const Lane& lane) const {
    const format::Counters counters =
        running_ && lane.read_counters ? lane.read_counters() : lane.first_counters;
    if (counters.empty()) return {};
    return {format::counters_comment(counters)};
}

std::vector<std::string> LiveFeed::opening_comments(std::uint32_t interface_id) const {
    return counter_comments(lanes_[interface_id]);
}

std::vector<std::string> LiveFeed::closing_comments(std::uint32_t interface_id) const {
    std::vector<std::string> comments = counter_comments(lanes_[interface_id]);
    const FeedCounts now = counts(interface_id);
    const bool bound = now.source.ring_is_upper_bound && now.source.ring != 0;
    comments.push_back(fmt::format("Drops since the capture began: adapter ring {}{}, oversize {}, buffer {}",
                                   now.source.ring ? std::to_string(*now.source.ring) : "unknown",
                                   bound ? " (upper bound)" : "", now.source.oversize, now.buffer_drops));
    return comments;
}

FeedCounts LiveFeed::counts(std::uint32_t interface_id) const {
    return lanes_[interface_id].poller->counts();
}

std::vector<SourceEvent> LiveFeed::supervise() {
    std::vector<SourceEvent> events;
    for (Lane& lane : lanes_) {
        lane.poller->sample_drops();
        for (SourceEvent& event : lane.poller->source().events()) {
            if (event.fatal) lane.poller->stop();
            events.push_back(std::move(event));
        }
    }
    if (std::ranges::any_of(lanes_, [](const Lane& lane) { return lane.poller->closed(); })) stop();
    return events;
}

FeedCounts LiveFeed::totals() const {
    FeedCounts totals{.source = {.ring = 0}};
    for (const Lane& lane : lanes_) totals += lane.poller->counts();
    return totals;
}

double LiveFeed::backlog() const {
    double fullest = 0;
    for (const Lane& lane : lanes_) fullest = std::max(fullest, lane.poller->ring().fill());
    return fullest;
}

void LiveFeed::stop() {
    for (Lane& lane : lanes_) lane.poller->stop();
}

}  // namespace rdmascope::capture
