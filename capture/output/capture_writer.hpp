// The last stage: packets into pcapng or pcap files that are each complete in themselves.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <optional>

#include "capture/format/reader.hpp"
#include "capture/output/closing_file.hpp"
#include "capture/output/rotation.hpp"
#include "capture/output/write_queue.hpp"
#include "capture/pipeline/feed.hpp"
#include "capture/system/descriptor.hpp"

namespace rdmascope::capture {

struct WriterOptions {
    /// "-" is standard output.
    std::string path;
    /// If it is open, it is written instead of `path`.
    int fd = -1;
    /// The file that is being read, which is never written.
    std::string input_path;
    FileFormat format = FileFormat::pcapng;
    RotationOptions rotation;
    std::uint64_t packet_limit = std::numeric_limits<std::uint64_t>::max();
    std::size_t backlog_bytes = 0;
    format::SectionDescription section;
};

/// What became of the packets that reached the writer.
struct WriterCounts {
    std::uint64_t written = 0;
    /// Lost to a failed write, or given up.
    std::uint64_t unwritten = 0;
    /// After the limit, or after the reader had left: no part of the capture.
    std::uint64_t surplus = 0;
    std::uint64_t files = 0;
};

/// Returns InterfaceStatistics::summary_parts. It is called from within write(), idle() and close().
using Summariser = std::function<std::vector<format::Buffer>(const ClosingFile&)>;

class CaptureWriter final : public Sink {
public:
    /// Opens the first file and writes its header. `feed` describes the interfaces, and outlasts the writer.
    CaptureWriter(WriterOptions options, const Feed& feed);

    void write(std::span<const Record> records) override;
    Uptake offer(const Backlog& backlog) override;
    void idle(std::int64_t time) override;
    void finish() override {}
    bool satisfied() const override { return state_.load(std::memory_order_relaxed) != State::writing; }

    /// Call it before the first packet.
    void summarise_with(Summariser summariser) { summariser_ = std::move(summariser); }
    /// Ends the last file with the feed's final counts.
    void close();
    std::uint64_t surplus(std::uint32_t interface_id) const {
        return interface_id < interfaces_.size() ? interfaces_[interface_id].surplus : 0;
    }
    /// After close(): whether pcap had no room for a packet's comment.
    bool lost_comments() const { return lost_comments_; }
    /// After close(): why the output ended early, or empty.
    const std::string& failure() const { return failure_; }

    // For any thread.

    /// Adds a comment to the statistics at the end of the current file.
    void remark(std::string comment);
    WriterCounts counts() const { return {written_, unwritten_, surplus_, files_}; }
    /// From now on packets are only counted, so that a slow reader does not hold up the end.
    void give_up() { giving_up_ = true; }

private:
    enum class State : std::uint8_t { writing, complete, reader_left, failed };

    struct Interface {
        // In the current file.
        std::uint64_t written = 0;
        std::uint64_t told_drops = 0;

        std::uint64_t drops_in_earlier_files = 0;
        /// The start of the latest files that had no complete count, and the drops that they told of.
        std::optional<std::int64_t> uncounted_since;
        std::uint64_t drops_while_uncounted = 0;
        std::uint64_t unwritten = 0;
        std::uint64_t surplus = 0;
    };

    void open_file(std::int64_t time);
    format::Buffer file_header();
    void describe_new_interfaces(format::Buffer& out);
    bool takes_whole(const Bundle& bundle) const;
    void rotate(std::int64_t time);
    void close_file(std::int64_t time, bool last);
    void recover();
    format::Buffer statistics(std::int64_t time, bool last);
    std::vector<format::Buffer> summary(bool last);
    void count_written(std::span<const Record> records);
    void discard(std::uint32_t interface_id, std::uint64_t packets);
    void fail(std::string message);
    void fail(std::string_view action, int error);
    void attend();

    WriterOptions options_;
    const Feed& feed_;
    Rotation rotation_;
    std::string name_;
    Descriptor file_;
    bool own_file_ = false;
    WriteQueue queue_;
    std::vector<Interface> interfaces_;
    /// How many of them the current file describes.
    std::uint32_t described_ = 0;
    std::int64_t file_start_ = 0;
    std::int64_t latest_time_ = 0;
    std::chrono::steady_clock::time_point next_flush_;
    std::string failure_;
    bool lost_comments_ = false;

    Summariser summariser_;
    std::size_t room_for_summary_ = std::numeric_limits<std::size_t>::max();
    /// The earliest and the latest packet of the current file. Kept only for the summariser.
    std::optional<std::pair<std::int64_t, std::int64_t>> packet_times_;

    std::mutex remarks_mutex_;
    std::vector<std::string> remarks_;
    std::atomic<State> state_ = State::writing;
    std::atomic<bool> giving_up_ = false;
    std::atomic<std::uint64_t> written_ = 0;
    std::atomic<std::uint64_t> unwritten_ = 0;
    std::atomic<std::uint64_t> surplus_ = 0;
    std::atomic<std::uint64_t> files_ = 0;
};

}  // namespace rdmascope::capture
