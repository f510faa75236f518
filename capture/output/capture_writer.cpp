#include "capture/output/capture_writer.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "capture/format/options.hpp"
#include "capture/output/salvage.hpp"
#include "capture/pipeline/tally.hpp"
#include "capture/system/time.hpp"

namespace rdmascope::capture {
namespace {

using namespace std::chrono_literals;

/// On a full disk, a recorder's summary displaces no more bytes of packets than this.
constexpr std::size_t small_summary = 16 << 10;

/// How long a packet may wait to be written in place, as part of a bundle. A pipe's reader is watching.
constexpr std::chrono::nanoseconds wait_for_file = 100ms, wait_for_pipe = 10ms;
/// One write takes at most so many. The buffer gets them back only when it has ended.
constexpr std::size_t most_bundles = 8;

bool has_comment(const Record& record) {
    bool found = false;
    for_each_comment(record.options, [&](std::string_view) { found = true; });
    return found;
}

bool is_same_file(const std::string& one, const std::string& other) {
    std::error_code absent;
    return std::filesystem::is_regular_file(one, absent) && std::filesystem::equivalent(one, other, absent);
}

/// Leaves alone a file that another capture holds, and sets errno to EWOULDBLOCK. A file system without locks
/// is written all the same.
Descriptor create_exclusively(const std::string& name, int flags) {
    Descriptor file(open(name.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0666));
    struct stat status {};
    if (!file || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return file;
    const bool held = flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    // ext4 writes out a file that was truncated when it is closed, which would stall each rotation.
    if (held || (status.st_size != 0 && ftruncate(file.get(), 0) != 0)) return Descriptor();
    return file;
}

}  // namespace

CaptureWriter::CaptureWriter(WriterOptions options, const Feed& feed)
    : Output(options.packet_limit),
      options_(std::move(options)),
      feed_(feed),
      rotation_(options_.path, options_.rotation, feed.start_time()),
      queue_(options_.backlog_bytes),
      latest_time_(feed.start_time()) {
    if (options_.rotation.keeps()) retention_.emplace(options_.path, options_.rotation);
    open_file(feed.start_time());
    if (state() == State::failed) throw std::runtime_error(failure());
}

void CaptureWriter::open_file(std::int64_t time) {
    const int given = options_.path == "-" ? STDOUT_FILENO : options_.fd;
    trim_kept_files();
    if (state() == State::failed) return;
    std::error_code free;
    while (retention_ && exists(std::filesystem::symlink_status(rotation_.file_name(), free)))
        rotation_.skip_name();
    name_ = options_.path == "-" ? "standard output" : rotation_.file_name();
    if (options_.fd < 0 && is_same_file(options_.path == "-" ? "/dev/stdout" : name_,
                                        options_.input_path == "-" ? "/dev/stdin" : options_.input_path)) {
        return fail(fmt::format("{} is the file being read: choose another name for the output.", name_));
    }
    // The header comes first: an existing file is not touched for an input that cannot be written.
    described_ = 0;
    const format::Buffer header = file_header();
    rotation_.make_folder();
    file_ = given >= 0 ? Descriptor(dup(given)) : create_exclusively(name_, retention_ ? O_EXCL : 0);
    if (!file_ && errno == EWOULDBLOCK)
        return fail(fmt::format("another capture is writing {}: choose another name.", name_));
    if (!file_) return fail_to("create", errno);

    struct stat status {};
    own_file_ = given < 0 && fstat(file_.get(), &status) == 0 && S_ISREG(status.st_mode);
    begin_queue(0, options_.format == FileFormat::pcapng);
    file_start_ = time;
    add(files_, 1);
    queue_.append(header);
    queue_.drain();
    if (const int error = queue_.error()) {
        queue_.take_failure();
        fail_to("write", error);
        // A rotated file without a header would spoil the set. A link, such as /dev/stdout, is not ours.
        if (own_file_ && lstat(name_.c_str(), &status) == 0 && S_ISREG(status.st_mode)) unlink(name_.c_str());
        file_ = Descriptor();
        return;
    }
    append_host_notes(NoteRequest::Moment::file_begins);
    constexpr std::size_t most_remembered = 1024;
    const std::lock_guard lock(shared_mutex_);
    if (latest_files_.size() == most_remembered) latest_files_.pop_front();
    if (own_file_) latest_files_.emplace_back(files_ == 1 ? 0 : time, name_);
}

void CaptureWriter::begin_queue(std::uint64_t size, bool is_paddable) {
    const Compression compression = options_.fd < 0 ? compression_of(name_) : Compression::none;
    queue_.begin(
        {file_.get(), own_file_, is_paddable && compression == Compression::none, size, compression});
}

std::string CaptureWriter::file_at(std::int64_t time) const {
    const std::lock_guard lock(shared_mutex_);
    const auto found = std::find_if(latest_files_.rbegin(), latest_files_.rend(),
                                    [&](const auto& file) { return file.first <= time; });
    return found != latest_files_.rend() ? found->second : "";
}

void CaptureWriter::append_host_notes(NoteRequest::Moment moment) {
    if (!options_.host_notes || options_.format != FileFormat::pcapng || state() == State::failed) return;
    const std::uint64_t written = counts().written;
    format::Buffer blocks;
    for (const format::Buffer& note :
         options_.host_notes({moment, std::exchange(written_at_last_notes_, written) != written}))
        format::append_host_note(blocks, note);
    if (blocks.empty()) return;
    queue_.append(blocks);
    has_grown_by_notes_ = moment == NoteRequest::Moment::meanwhile;
}

void CaptureWriter::trim_kept_files() {
    if (std::string problem = retention_ ? retention_->trim() : ""; !problem.empty())
        fail(std::move(problem));
}

format::Buffer CaptureWriter::file_header() {
    format::Buffer header;
    if (options_.format == FileFormat::pcapng) {
        format::SectionDescription section = options_.section;
        if (retention_) section.comments.push_back(retention_->mark(name_));
        format::append_section_header(header, section);
    } else {
        const std::uint32_t count = feed_.interface_count();
        format::append_pcap_header(header, count != 0 ? feed_.description(0).link_type : link_type_ethernet,
                                   count == 1 ? feed_.description(0).snap_length : 0);
    }
    describe_new_interfaces(header);
    return header;
}

void CaptureWriter::describe_new_interfaces(format::Buffer& out) {
    interfaces_.resize(feed_.interface_count());
    for (; described_ < interfaces_.size(); ++described_) {
        format::InterfaceDescription description = feed_.description(described_);
        if (options_.format == FileFormat::pcapng) {
            for (std::string& comment : feed_.opening_comments(described_))
                description.comments.push_back(std::move(comment));
            if (options_.edit_interface) options_.edit_interface(description);
            format::append_interface(out, description);
        } else if (description.link_type != feed_.description(0).link_type) {
            throw std::runtime_error(
                "a pcap file holds one link type, and these interfaces have several: use --format pcapng.");
        }
    }
}

void CaptureWriter::write(std::span<const Record> records) {
    if (!satisfied() && described_ != feed_.interface_count()) {
        format::Buffer blocks;
        describe_new_interfaces(blocks);
        queue_.append(blocks);
    }
    const std::size_t count = std::min<std::uint64_t>(wanted(), records.size());
    const bool pcap = options_.format == FileFormat::pcap;
    std::size_t done = 0;
    std::size_t counted = 0;
    for (; done < count; ++done) {
        const Record& record = records[done];
        if (rotation_.due(record.time, queue_.size())) [[unlikely]] {
            note_written(records.first(done).subspan(std::exchange(counted, done)));
            rotate(record.time);
            if (satisfied()) break;
        }
        std::uint8_t* at = queue_.reserve(format::encoded_size_limit(record));
        queue_.commit(pcap ? format::encode_pcap_packet(at, record) : format::encode_packet(at, record));
        Interface& of_packet = interfaces_[record.interface_id];
        ++of_packet.written;
        of_packet.told_drops += record.dropped_before;
    }
    note_written(records.first(done).subspan(counted));
    if (pcap) lost_comments_ = lost_comments_ || std::ranges::any_of(records.first(done), has_comment);
    if (done != 0) latest_time_ = records[done - 1].time;
    for (const Record& record : records.subspan(done)) discard(record.interface_id, 1);
    attend();
}

Uptake CaptureWriter::offer(const Backlog& backlog) {
    if (!backlog.is_alone || options_.format != FileFormat::pcapng) return {};
    const std::size_t offered = std::min(backlog.buffer.bundle_count(), own_file_ ? most_bundles : 1);
    if (offered == 0)
        return {.wanted_until = backlog.complete_until - (own_file_ ? wait_for_file : wait_for_pipe).count()};
    std::size_t taken = 0;
    for (; taken < offered; ++taken) {
        const Bundle bundle = backlog.buffer.bundle(taken);
        if (wanted() == 0) {
            discard(backlog.interface_id, bundle.packets);
            continue;
        }
        if (!takes_whole(bundle)) break;
        queue_.lend(bundle.blocks, bundle.padding);
        interfaces_[backlog.interface_id].written += bundle.packets;
        interfaces_[backlog.interface_id].told_drops += bundle.dropped;
        count_written(bundle.packets);
    }
    if (taken != 0 && file_) {
        queue_.drain();
        attend();
    }
    return {.bundles = taken};
}

/// Otherwise the file or the capture ends inside it, and write() finds the place.
bool CaptureWriter::takes_whole(const Bundle& bundle) const {
    const std::uint64_t size =
        queue_.size() + format::max_padding_size + bundle.blocks.size() + bundle.padding;
    return !rotation_.due(bundle.latest_time, size) && bundle.packets < wanted();
}

void CaptureWriter::note_written(std::span<const Record> records) {
    count_written(records.size());
    if (!summariser_ || records.empty()) return;
    auto [earliest, latest] = packet_times_.value_or(std::pair(records.front().time, records.front().time));
    for (const Record& record : records) {
        earliest = std::min(earliest, record.time);
        latest = std::max(latest, record.time);
    }
    packet_times_ = {earliest, latest};
}

void CaptureWriter::idle(std::int64_t time) {
    // Only --keep promises a size. For -C alone, a new file needs a packet.
    const bool size_counts = std::exchange(has_grown_by_notes_, false) && retention_;
    if (!satisfied() && feed_.is_live() && rotation_.due(time, size_counts ? queue_.size() : 0)) rotate(time);
    attend();
}

/// Notices a failed write or a reader that has left, and keeps the file no more than a moment behind.
void CaptureWriter::attend() {
    if (!file_) return;
    if (queue_.error() != 0) recover();
    const auto now = std::chrono::steady_clock::now();
    // A file's notes keep their places among its packets.
    if (now >= next_flush_ || !feed_.is_live()) append_host_notes(NoteRequest::Moment::meanwhile);
    if (now < next_flush_) return;
    next_flush_ = now + (own_file_ ? 200ms : 20ms);
    trim_kept_files();
    queue_.flush();
    pollfd output{file_.get(), 0, 0};
    if (!own_file_ && !satisfied() && poll(&output, 1, 0) > 0) end_as(State::reader_left);
}

void CaptureWriter::fail_to(std::string_view action, int error) {
    if (error == EPIPE) return end_as(State::reader_left);
    const bool full = error == ENOSPC || error == EDQUOT || error == EFBIG;
    fail(fmt::format("cannot {} {}: {}.{}", action, name_, std::generic_category().message(error),
                     full ? " Make room, or bound the capture with --keep, or with -C and -W." : ""));
}

/// Cuts the file back to a whole block, far enough to leave room for the statistics.
void CaptureWriter::recover() {
    const std::size_t room_for_statistics = std::size_t{8192} * std::max(described_, 1U);
    queue_.drain();
    fail_to("write", queue_.error());
    const WriteQueue::Failure failure = queue_.take_failure();
    const std::size_t wanted = room_for_statistics + (summariser_ ? small_summary : 0);
    const std::size_t room = own_file_ ? std::min(failure.written, wanted) : 0;
    room_for_summary_ = room - std::min(room, room_for_statistics);
    const Salvage kept = salvage(options_.format, failure.bytes, failure.written - room);
    described_ -= kept.lost_interfaces;
    for (const auto& [interface_id, packets] : kept.lost_packets) {
        interfaces_[interface_id].written -= packets;
        take_back(interface_id, packets);
    }
    const auto length = static_cast<off_t>(failure.offset + kept.length);
    if (own_file_ && ftruncate(file_.get(), length) == 0 && lseek(file_.get(), length, SEEK_SET) == length) {
        begin_queue(length, false);
    } else {
        file_ = Descriptor();
    }
}

void CaptureWriter::rotate(std::int64_t time) {
    queue_.drain();
    if (queue_.error() != 0) return recover();
    if (!rotation_.advance(time)) return end_as(State::complete);
    close_file(time, false);
    if (!satisfied()) open_file(time);
}

void CaptureWriter::remark(std::string comment) {
    // A link may flap all night.
    constexpr std::size_t most_remarks = 100;
    const std::lock_guard lock(shared_mutex_);
    if (remarks_.size() == most_remarks) remarks_.erase(remarks_.begin());
    remarks_.push_back(std::move(comment));
}

void CaptureWriter::close() {
    if (file_ && !satisfied() && options_.format == FileFormat::pcapng) write({});
    if (file_) queue_.drain();
    if (file_ && queue_.error() != 0) recover();
    if (file_) close_file(feed_.is_live() ? system_time() : latest_time_, true);
}

void CaptureWriter::close_file(std::int64_t time, bool last) {
    append_host_notes(NoteRequest::Moment::file_ends);
    if (options_.format == FileFormat::pcapng) queue_.append(statistics(time, last));
    queue_.drain();
    if (queue_.error() != 0) recover();
    if (const int error = file_ ? queue_.end() : 0) fail_to("write", error);
    // A network file system may report a full disk only now.
    if (file_ && ::close(file_.release()) != 0) fail_to("write", errno);
    if (retention_) retention_->add(name_);
}

std::vector<format::Buffer> CaptureWriter::summary(bool last) {
    if (!summariser_) return {};
    ClosingFile file{.is_last = last, .room = room_for_summary_};
    for (const Interface& ours : interfaces_) file.packets += ours.written;
    file.packets_before = counts().written - file.packets;
    if (const auto times = std::exchange(packet_times_, std::nullopt))
        std::tie(file.earliest_time, file.latest_time) = *times;
    return summariser_(file);
}

/// One block an interface, with this file's share alone: with more than one, Wireshark shows no drops.
format::Buffer CaptureWriter::statistics(std::int64_t time, bool last) {
    format::Buffer blocks;
    for (std::uint32_t id = 0; id < described_; ++id) {
        Interface& ours = interfaces_[id];
        const FeedCounts counts = feed_.counts(id);
        const OutputCounts lost = discarded(id);
        // The last file also takes the drops that no packet followed.
        const std::uint64_t drops =
            last ? counts.known_drops() + lost.unwritten - ours.drops_in_earlier_files : ours.told_drops;
        format::InterfaceStatistics block{.interface_id = id,
                                          .start_time = file_start_,
                                          .end_time = time,
                                          .written = ours.written,
                                          .comments = feed_.closing_comments(id)};
        if (counts.source.ring) {
            // A file that is being read gives its count at its end. That count covers our earlier files too.
            block.start_time = std::exchange(ours.uncounted_since, std::nullopt).value_or(file_start_);
            block.dropped = drops + std::exchange(ours.drops_while_uncounted, 0);
        } else {
            ours.uncounted_since = ours.uncounted_since.value_or(file_start_);
            ours.drops_while_uncounted += drops;
            if (drops != 0) block.dropped_by_host = drops;
        }
        if (counts.source.ring && !options_.rotation.any()) {
            block.received =
                counts.received - lost.surplus + *counts.source.ring + counts.source.failed.total();
        }
        if (lost.unwritten != 0)
            block.comments.push_back(fmt::format("Dropped at the output: {}", lost.unwritten));
        if (id == 0) {
            block.summary_parts = summary(last);
            const std::lock_guard lock(shared_mutex_);
            for (std::string& remark : std::exchange(remarks_, {}))
                block.comments.push_back(std::move(remark));
        }
        if (options_.edit_statistics) options_.edit_statistics(block);
        format::append_statistics(blocks, block);
        ours.drops_in_earlier_files += drops;
        ours.written = ours.told_drops = 0;
    }
    return blocks;
}

}  // namespace rdmascope::capture
