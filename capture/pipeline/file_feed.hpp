// A capture file or pipe as a feed. It waits for the sink, so it drops nothing.
#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <map>
#include <mutex>

#include "capture/format/reader.hpp"
#include "capture/pipeline/feed.hpp"

namespace rdmascope::capture {

class FileFeed final : public Feed {
public:
    using MakeCutter = std::function<std::unique_ptr<Cutter>(std::uint32_t link_type)>;

    /// "-" is standard input. Reads up to the first packet; throws if that fails.
    FileFeed(const std::filesystem::path& path, MakeCutter make_cutter);

    /// The comments on the file's first section.
    std::vector<std::string> comments() const {
        return {reader_->comments().begin(), reader_->comments().end()};
    }

    void defer_cutting() override { defers_cutting_ = true; }
    Record cut(const Record& record) const override;
    void run(Sink& sink) override;
    std::uint32_t interface_count() const override { return lanes_.size(); }
    const format::InterfaceDescription& description(std::uint32_t interface_id) const override;
    std::vector<std::string> opening_comments(std::uint32_t interface_id) const override;
    std::vector<std::string> closing_comments(std::uint32_t interface_id) const override;
    FeedCounts counts(std::uint32_t interface_id) const override;
    std::vector<format::Buffer> summary_parts() const override;
    std::vector<format::Buffer> take_host_notes() override;

    std::int64_t start_time() const override { return start_time_; }
    bool is_live() const override { return false; }
    std::vector<SourceEvent> supervise() override;
    FeedCounts totals() const override;
    double backlog() const override { return 0; }
    void stop() override { stopping_ = true; }

private:
    struct Lane {
        format::InterfaceDescription description;
        /// Shared by the interfaces of one link type.
        Cutter* cutter = nullptr;
        /// The file's comments so far; any later ones are on the interface's statistics.
        std::size_t opening_comment_count = 0;
        std::uint64_t received = 0;
        std::uint64_t filtered = 0;
        /// The drops that filtered packets told of.
        std::uint64_t untold_drops = 0;
    };

    void read_batch();
    std::span<const Record> select(std::span<const Record> records);
    bool keep_waiting();

    std::string name_;
    std::size_t taken_notes_ = 0;
    bool defers_cutting_ = false;
    MakeCutter make_cutter_;
    std::map<std::uint32_t, std::unique_ptr<Cutter>> cutters_;
    std::atomic<bool> stopping_ = false;
    Sink* sink_ = nullptr;
    std::optional<Reader> reader_;
    std::optional<Batch> batch_;
    std::vector<Lane> lanes_;
    std::vector<Record> kept_;
    std::vector<format::Buffer> new_options_;
    std::int64_t start_time_ = 0;
    std::int64_t latest_time_ = 0;

    mutable std::mutex mutex_;
    FeedCounts totals_;
    std::vector<SourceEvent> events_;
};

}  // namespace rdmascope::capture
