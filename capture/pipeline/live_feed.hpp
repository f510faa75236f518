// Live sources, with a polling thread for each queue, merged by time.
#pragma once

#include <deque>
#include <mutex>

#include "capture/format/counters.hpp"
#include "capture/pipeline/poller.hpp"

namespace rdmascope::capture {

struct LiveQueue {
    std::unique_ptr<Cutter> cutter;
    PollerOptions options;
};

struct LiveInput {
    std::unique_ptr<Source> source;
    /// One for each of the source's.
    std::vector<LiveQueue> queues;
    /// For the interface's description, besides the source's own.
    std::vector<std::string> comments;
    /// The adapter's error counters; may be empty. Called on the recording thread.
    std::function<format::Counters()> read_counters;
};

class LiveFeed final : public Feed {
public:
    /// Starts the sources, and throws SourceError. The caller will stop() it after `duration`, if not before.
    /// Watchers are for a feed of one interface, and for all its queues. The sink must then tell the queues
    /// apart, so Record::interface_id is the number of the queue.
    LiveFeed(std::vector<LiveInput> inputs, std::optional<Poller::Clock::duration> duration);
    ~LiveFeed() override { stop_all(); }

    void run(Sink& sink) override;
    std::uint32_t interface_count() const override { return interfaces_.size(); }
    const format::InterfaceDescription& description(std::uint32_t interface_id) const override;
    std::vector<std::string> opening_comments(std::uint32_t interface_id) const override;
    std::vector<std::string> closing_comments(std::uint32_t interface_id) const override;
    FeedCounts counts(std::uint32_t interface_id) const override;

    std::int64_t start_time() const override { return start_time_; }
    bool is_live() const override { return true; }
    std::vector<SourceEvent> supervise() override;
    FeedCounts totals() const override;
    std::vector<std::uint64_t> received_by_queue(std::uint32_t interface_id) const override;
    double backlog() const override;
    void stop() override { stop_all(); }

private:
    struct Interface {
        std::unique_ptr<Source> source;
        /// After the source, so that they end first.
        std::vector<std::unique_ptr<Poller>> pollers;
        format::InterfaceDescription description;
        std::function<format::Counters()> read_counters;
        /// From just before the source was started.
        format::Counters first_counters;
        /// As last read. `drops_mutex_` guards them.
        SourceDrops drops;
        std::uint64_t told_ring_drops = 0;
        /// Packets from after the common_end(), which are no part of the capture.
        std::atomic<std::uint64_t> surplus = 0;
        bool stopped = false;
    };
    struct Lane {
        Poller* poller;
        /// For its records.
        std::uint32_t id;
    };

    void add(LiveInput input);
    void start(std::optional<Poller::Clock::duration> duration);
    void sample_drops(Interface& interface);
    void stop(Interface& interface);
    void stop_all();
    Uptake offer_bundles(Sink& sink, std::int64_t complete);
    std::size_t merge(std::span<Record> batch, std::int64_t wanted_until);
    std::int64_t complete_until() const;
    std::int64_t common_end() const;
    void discard_surplus();
    std::vector<std::string> counter_comments(const Interface& interface) const;

    std::deque<Interface> interfaces_;
    /// One for each queue.
    std::vector<Lane> lanes_;
    /// Never taken by a polling thread.
    mutable std::mutex drops_mutex_;
    std::int64_t start_time_ = 0;
    bool memory_first_ = false;
    std::chrono::microseconds longest_nap_{10'000};
    bool running_ = false;
};

}  // namespace rdmascope::capture
