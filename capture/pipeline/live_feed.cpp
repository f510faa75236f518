#include "capture/pipeline/live_feed.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "capture/system/time.hpp"

namespace rdmascope::capture {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::microseconds shortest_nap = 500us;
/// Waking costs as much as a thousand packets, and many more than this would leave the cache.
constexpr std::size_t packets_per_nap = 16'384;

/// Packets wait for a bundle only while the buffer has this much room for bursts, or more.
constexpr double fullest_wait = 0.25;
/// A packet that is further ahead of the clock was stamped before the clock was set back.
constexpr std::int64_t longest_lead = 1'000'000'000;

}  // namespace

LiveFeed::LiveFeed(std::vector<LiveInput> inputs, std::optional<Poller::Clock::duration> duration) {
    try {
        for (LiveInput& input : inputs) add(std::move(input));
        start(duration);
    } catch (const std::exception&) {
        // A polling thread ends only when its source has stopped.
        stop_all();
        throw;
    }
}

void LiveFeed::add(LiveInput input) {
    const std::uint32_t id = interfaces_.size();
    Interface& added = interfaces_.emplace_back();
    added.source = std::move(input.source);
    added.description = added.source->description();
    added.read_counters = std::move(input.read_counters);
    input.queues.front().cutter->amend(added.description);
    std::ranges::move(input.comments, std::back_inserter(added.description.comments));
    for (PacketQueue* queue : added.source->queues()) {
        const std::uint32_t number = added.pollers.size();
        auto& [cutter, options] = input.queues.at(number);
        memory_first_ |= options.until_full;
        // A buffer that fills at 4 GB/s must outlast the nap.
        const std::chrono::microseconds lasts(options.buffer_bytes / 4000);
        longest_nap_ = std::clamp(lasts, shortest_nap, longest_nap_);
        added.pollers.push_back(
            std::make_unique<Poller>(*queue, added.source->delivery_delay(), id, std::move(cutter), options));
        lanes_.push_back({added.pollers.back().get(), options.watcher != nullptr ? number : id});
    }
    if (added.read_counters) added.first_counters = added.read_counters();
}

/// Last, and with the threads already polling: an adapter's ring lasts only milliseconds.
void LiveFeed::start(std::optional<Poller::Clock::duration> duration) {
    start_time_ = system_time();
    for (const Lane& lane : lanes_) {
        if (Watcher* watcher = lane.poller->watcher()) watcher->begin(start_time_);
    }
    for (Interface& interface : interfaces_) interface.source->start();
    for (const Lane& lane : lanes_) {
        if (duration) lane.poller->expect_stop(Poller::Clock::now() + *duration);
    }
    for (Interface& interface : interfaces_) sample_drops(interface);
}

void LiveFeed::run(Sink& sink) {
    running_ = true;
    while (memory_first_ && complete_until() != end_of_time) std::this_thread::sleep_for(10ms);
    const std::int64_t end = memory_first_ ? common_end() : end_of_time;
    std::array<Record, 256> batch;
    // Napping, instead of being woken, keeps system calls off the polling threads.
    auto nap = shortest_nap;
    std::size_t since_nap = 0;
    for (std::uint64_t round = 1;; ++round) {
        const std::int64_t complete = complete_until();
        const Uptake uptake = offer_bundles(sink, complete);
        if (uptake.bundles != 0) continue;
        const std::size_t count = merge(batch, std::min(uptake.wanted_until, end));
        if (count != 0) {
            sink.write(std::span(batch).first(count));
            // Under a lasting backlog too, what has been written must reach the file.
            if (round % 256 == 0) sink.idle(batch[count - 1].time);
            for (const Lane& lane : lanes_) lane.poller->buffer().release();
            since_nap += count;
        } else if (complete == end_of_time) {
            break;
        }
        if (count == batch.size() || complete == end_of_time) continue;
        sink.idle(std::min(complete, uptake.wanted_until));
        nap = std::exchange(since_nap, 0) > packets_per_nap ? std::max(nap / 2, shortest_nap)
                                                            : std::min(2 * nap, longest_nap_);
        std::this_thread::sleep_for(nap);
    }
    for (const Lane& lane : lanes_) lane.poller->check();
    if (end != end_of_time) discard_surplus();
}

/// When the first of several buffers was full. The others went on for a moment, and in that moment it would
/// seem that some connections had fallen silent. A watcher sees only one queue, and is not misled.
std::int64_t LiveFeed::common_end() const {
    std::int64_t end = end_of_time;
    if (lanes_.size() == 1 || lanes_.front().poller->watcher() != nullptr) return end;
    for (const Lane& lane : lanes_) end = std::min(end, lane.poller->full_since());
    return end;
}

void LiveFeed::discard_surplus() {
    for (const Lane& lane : lanes_) {
        BlockBuffer& buffer = lane.poller->buffer();
        for (Record record; buffer.front(record); buffer.pop(record)) ++interfaces_[lane.id].surplus;
        buffer.release();
    }
}

Uptake LiveFeed::offer_bundles(Sink& sink, std::int64_t complete) {
    Uptake all{.wanted_until = std::numeric_limits<std::int64_t>::min()};
    bool is_empty = true;
    for (const Lane& lane : lanes_) {
        BlockBuffer& buffer = lane.poller->buffer();
        const Uptake one = sink.offer({buffer, lane.id, lanes_.size() == 1, complete});
        if (one.bundles != 0) buffer.pop_bundles(one.bundles);
        Record oldest;
        const bool has_packets = buffer.front(oldest);
        buffer.release();
        const bool may_wait = complete != end_of_time && buffer.fill() < fullest_wait &&
                              (!has_packets || oldest.time - longest_lead < complete);
        all.bundles += one.bundles;
        all.wanted_until = std::max(all.wanted_until, may_wait ? one.wanted_until : end_of_time);
        is_empty &= !has_packets;
    }
    // With no packet that waits, the sink's clock need not lag.
    if (is_empty) all.wanted_until = std::max(all.wanted_until, complete);
    return all;
}

/// Takes runs of packets from the lane that is furthest behind, up to where another lane may have one.
std::size_t LiveFeed::merge(std::span<Record> batch, std::int64_t wanted_until) {
    std::size_t count = 0;
    while (count < batch.size()) {
        Lane* oldest = nullptr;
        std::int64_t oldest_time = end_of_time;
        std::int64_t limit = end_of_time;
        for (Lane& lane : lanes_) {
            const std::int64_t complete = lane.poller->complete_until();
            if (Record front; !lane.poller->buffer().front(front)) {
                limit = std::min(limit, complete);
            } else if (oldest == nullptr || front.time < oldest_time) {
                limit = std::min(limit, std::exchange(oldest_time, front.time));
                oldest = &lane;
            } else {
                limit = std::min(limit, front.time);
            }
        }
        if (oldest == nullptr || oldest_time > wanted_until) break;
        BlockBuffer& buffer = oldest->poller->buffer();
        // Order is worth less than packets: a lane that is filling up waits for no other.
        if (oldest_time > limit && buffer.fill() < 0.5) break;
        limit = std::clamp(limit, oldest_time, wanted_until);
        for (; count < batch.size() && buffer.front(batch[count]) && batch[count].time <= limit; ++count) {
            buffer.pop(batch[count]);
            batch[count].interface_id = oldest->id;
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
    return interfaces_[interface_id].description;
}

std::vector<std::string> LiveFeed::counter_comments(const Interface& interface) const {
    const format::Counters counters =
        running_ && interface.read_counters ? interface.read_counters() : interface.first_counters;
    if (counters.empty()) return {};
    return {format::counters_comment(counters)};
}

std::vector<std::string> LiveFeed::opening_comments(std::uint32_t interface_id) const {
    return counter_comments(interfaces_[interface_id]);
}

std::vector<std::string> LiveFeed::closing_comments(std::uint32_t interface_id) const {
    std::vector<std::string> comments = counter_comments(interfaces_[interface_id]);
    const FeedCounts now = counts(interface_id);
    const bool bound = now.source.ring_is_upper_bound && now.source.ring != 0;
    comments.push_back(fmt::format("Drops since the capture began: adapter ring {}{}, oversize {}, buffer {}",
                                   now.source.ring ? std::to_string(*now.source.ring) : "unknown",
                                   bound ? format::upper_bound_mark : "", now.source.failed.oversize,
                                   now.buffer_drops));
    if (now.source.failed.errors != 0)
        comments.back() += fmt::format(", completion errors {}", now.source.failed.errors);
    return comments;
}

FeedCounts LiveFeed::counts(std::uint32_t interface_id) const {
    const Interface& interface = interfaces_[interface_id];
    FeedCounts sum;
    for (const auto& poller : interface.pollers) sum += poller->counts();
    sum.received -= interface.surplus;
    // The polling threads may have met more of them since the source was last asked.
    const FailedPackets failed = sum.source.failed;
    const std::lock_guard lock(drops_mutex_);
    sum.source = interface.drops;
    sum.source.failed = failed;
    return sum;
}

std::vector<std::uint64_t> LiveFeed::received_by_queue(std::uint32_t interface_id) const {
    std::vector<std::uint64_t> received;
    const auto& pollers = interfaces_[interface_id].pollers;
    for (std::size_t i = 0; pollers.size() > 1 && i < pollers.size(); ++i)
        received.push_back(pollers[i]->counts().received);
    return received;
}

void LiveFeed::sample_drops(Interface& interface) {
    const SourceDrops drops = interface.source->drops();
    // The queues share one counter. The busiest is the likeliest to have run full, and to have a next packet.
    const auto received = [](const auto& poller) { return poller->counts().received; };
    const std::lock_guard lock(drops_mutex_);
    if (const std::uint64_t now = drops.ring.value_or(0); now > interface.told_ring_drops) {
        (*std::ranges::max_element(interface.pollers, {}, received))
            ->add_ring_drops(now - std::exchange(interface.told_ring_drops, now));
    }
    interface.drops = drops;
}

std::vector<SourceEvent> LiveFeed::supervise() {
    std::vector<SourceEvent> events;
    for (std::uint32_t id = 0; id < interfaces_.size(); ++id) {
        Interface& interface = interfaces_[id];
        sample_drops(interface);
        for (SourceEvent& event : interface.source->events()) {
            event.interface_id = id;
            if (event.fatal) stop(interface);
            events.push_back(std::move(event));
        }
    }
    if (std::ranges::any_of(lanes_, [](const Lane& lane) { return lane.poller->closed(); })) stop_all();
    return events;
}

FeedCounts LiveFeed::totals() const {
    FeedCounts totals{.source = {.ring = 0}};
    for (std::uint32_t id = 0; id < interfaces_.size(); ++id) totals += counts(id);
    return totals;
}

double LiveFeed::backlog() const {
    double fullest = 0;
    for (const Lane& lane : lanes_) fullest = std::max(fullest, lane.poller->buffer().fill());
    return fullest;
}

void LiveFeed::stop(Interface& interface) {
    if (std::exchange(interface.stopped, true)) return;
    interface.source->stop();
    sample_drops(interface);
    for (const auto& poller : interface.pollers) poller->finish();
}

void LiveFeed::stop_all() {
    for (const Lane& lane : lanes_) lane.poller->expect_stop(Poller::Clock::now());
    for (Interface& interface : interfaces_) interface.source->begin_stop();
    for (Interface& interface : interfaces_) stop(interface);
}

}  // namespace rdmascope::capture
