// Live sources, each with its polling thread, merged by time.
#pragma once

#include "capture/format/counters.hpp"
#include "capture/pipeline/poller.hpp"

namespace rdmascope::capture {

struct LiveInput {
    std::unique_ptr<Source> source;
    std::unique_ptr<Cutter> cutter;
    PollerOptions options;
    /// For the interface's description, besides the source's own.
    std::vector<std::string> comments;
    /// The adapter's error counters; may be empty. Called on the recording thread.
    std::function<format::Counters()> read_counters;
};

class LiveFeed final : public Feed {
public:
    /// Starts the sources. Throws SourceError.
    explicit LiveFeed(std::vector<LiveInput> inputs);

    void run(Sink& sink) override;
    std::uint32_t interface_count() const override { return lanes_.size(); }
    const format::InterfaceDescription& description(std::uint32_t interface_id) const override;
    std::vector<std::string> opening_comments(std::uint32_t interface_id) const override;
    std::vector<std::string> closing_comments(std::uint32_t interface_id) const override;
    FeedCounts counts(std::uint32_t interface_id) const override;

    std::int64_t start_time() const override { return start_time_; }
    bool is_live() const override { return true; }
    std::vector<SourceEvent> supervise() override;
    FeedCounts totals() const override;
    double backlog() const override;
    void stop() override;

private:
    struct Lane {
        std::unique_ptr<Poller> poller;
        format::InterfaceDescription description;
        std::function<format::Counters()> read_counters;
        /// From just before the source was started.
        format::Counters first_counters;
    };

    std::size_t merge(std::span<Record> batch);
    std::int64_t complete_until() const;
    std::vector<std::string> counter_comments(const Lane& lane) const;

    std::vector<Lane> lanes_;
    std::int64_t start_time_ = 0;
    bool memory_first_ = false;
    std::chrono::microseconds longest_nap_{10'000};
    bool running_ = false;
};

}  // namespace rdmascope::capture
