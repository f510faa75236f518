// The last stage: packets into pcapng or pcap files that are each complete in themselves.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <optional>

#include "capture/format/reader.hpp"
#include "capture/output/closing_file.hpp"
#include "capture/output/output.hpp"
#include "capture/output/retention.hpp"
#include "capture/output/write_queue.hpp"
#include "capture/pipeline/feed.hpp"
#include "capture/system/descriptor.hpp"

namespace rdmascope::capture {

/// Why the writer asks for the capturing host's notes.
struct NoteRequest {
    enum class Moment : std::uint8_t { file_begins, meanwhile, file_ends };

    Moment moment = Moment::meanwhile;
    /// Since it last asked.
    bool has_written_packets = false;
};

struct WriterOptions {
    /// "-" is standard output.
    std::string path;
    /// If it is open, it is written instead of `path`.
    int fd = -1;
    /// The file that is being read, which is never written.
    std::string input_path;
    FileFormat format = FileFormat::pcapng;
    RotationOptions rotation;
    std::uint64_t packet_limit = Output::no_limit;
    std::size_t backlog_bytes = 0;
    format::SectionDescription section;
    /// Returns nrb_host_note options. It is called several times a second, on the thread that calls the
    /// writer.
    std::function<std::vector<format::Buffer>(NoteRequest)> host_notes;
    /// If set, these have the last word on what is written.
    std::function<void(format::InterfaceDescription&)> edit_interface;
    std::function<void(format::InterfaceStatistics&)> edit_statistics;
};

/// Returns InterfaceStatistics::summary_parts. It is called from within write(), idle() and close().
using Summariser = std::function<std::vector<format::Buffer>(const ClosingFile&)>;

class CaptureWriter final : public Output {
public:
    /// Opens the first file and writes its header. `feed` describes the interfaces, and outlasts the writer.
    CaptureWriter(WriterOptions options, const Feed& feed);

    void write(std::span<const Record> records) override;
    Uptake offer(const Backlog& backlog) override;
    void idle(std::int64_t time) override;

    /// Call it before the first packet.
    void summarise_with(Summariser summariser) { summariser_ = std::move(summariser); }
    /// Ends the last file with the feed's final counts.
    void close() override;
    /// After close(): whether pcap had no room for a packet's comment.
    bool lost_comments() const { return lost_comments_; }

    // For any thread.

    /// Adds a comment to the statistics at the end of the current file.
    void remark(std::string comment);
    std::uint64_t files() const { return files_; }
    /// The file that has the packets of that time, if it is one of the latest. Empty for a pipe.
    std::string file_at(std::int64_t time) const;

private:
    struct Interface {
        // In the current file.
        std::uint64_t written = 0;
        std::uint64_t told_drops = 0;

        std::uint64_t drops_in_earlier_files = 0;
        /// The start of the latest files that had no complete count, and the drops that they told of.
        std::optional<std::int64_t> uncounted_since;
        std::uint64_t drops_while_uncounted = 0;
    };

    void open_file(std::int64_t time);
    void begin_queue(std::uint64_t size, bool is_paddable);
    void append_host_notes(NoteRequest::Moment moment);
    void trim_kept_files();
    format::Buffer file_header();
    void describe_new_interfaces(format::Buffer& out);
    bool takes_whole(const Bundle& bundle) const;
    void rotate(std::int64_t time);
    void close_file(std::int64_t time, bool last);
    void recover();
    format::Buffer statistics(std::int64_t time, bool last);
    std::vector<format::Buffer> summary(bool last);
    void note_written(std::span<const Record> records);
    void fail_to(std::string_view action, int error);
    void attend();

    WriterOptions options_;
    const Feed& feed_;
    Rotation rotation_;
    std::optional<Retention> retention_;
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
    /// The count of written packets when the host was last asked for notes.
    std::uint64_t written_at_last_notes_ = 0;
    /// Notes have come since the size of the file was last looked at.
    bool has_grown_by_notes_ = false;
    bool lost_comments_ = false;

    Summariser summariser_;
    std::size_t room_for_summary_ = std::numeric_limits<std::size_t>::max();
    /// The earliest and the latest packet of the current file. Kept only for the summariser.
    std::optional<std::pair<std::int64_t, std::int64_t>> packet_times_;

    /// It guards the next two.
    mutable std::mutex shared_mutex_;
    std::vector<std::string> remarks_;
    /// Each with the time at which it began.
    std::deque<std::pair<std::int64_t, std::string>> latest_files_;
    std::atomic<std::uint64_t> files_ = 0;
};

}  // namespace rdmascope::capture
