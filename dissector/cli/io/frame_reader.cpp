#include "dissector/cli/io/frame_reader.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "capture/format/section_comments.hpp"

namespace rdmascope::cli {
namespace {

using capture::format::Counters;
using capture::format::find_comment;
namespace section_comment = capture::format::section_comment;

/// Ethernet, IPv4 and UDP: a packet cut shorter cannot even be told to be RDMA.
constexpr std::size_t shortest_recognisable = 42;

std::optional<std::uint64_t> total_size(std::span<const InputFile> files) {
    std::uint64_t total = 0;
    for (const InputFile& file : files) {
        if (!file.size) return std::nullopt;
        total += *file.size;
    }
    return total;
}

/// From each interface's first reading to its last, over all files.
std::map<std::string, Counters> counter_changes(std::span<const capture::FileInterface> interfaces) {
    std::map<std::string, Counters> first;
    std::map<std::string, Counters> changes;
    for (const capture::FileInterface& described : interfaces) {
        for (const std::string& comment : described.comments) {
            const auto counters = capture::format::parse_counters_comment(comment);
            if (!counters) continue;
            const auto [start, is_first] = first.try_emplace(described.name, *counters);
            if (!is_first)
                changes[described.name] = capture::format::counters_change(start->second, *counters);
        }
    }
    return changes;
}

std::set<std::string> find_shared_drop_counters(std::span<const capture::FileInterface> interfaces) {
    std::set<std::string> names;
    for (const capture::FileInterface& described : interfaces) {
        if (std::ranges::any_of(described.comments, capture::format::tells_of_shared_drops))
            names.insert(described.name);
    }
    return names;
}

/// The closing remark also counts the packets after the last window, which no packet is there to mark.
std::uint64_t left_out_in_all(std::span<const capture::FileInterface> interfaces) {
    std::uint64_t most = 0;
    for (const capture::FileInterface& described : interfaces) {
        for (const std::string& comment : described.comments)
            most = std::max(most, analysis::parse_closing_remark(comment));
    }
    return most;
}

/// A tool that cuts a file may keep its statistics, and an adapter's clock may differ from the host's.
std::optional<analysis::Nanoseconds> find_stop_time(std::span<const capture::FileInterface> interfaces,
                                                    const FileSummary& file) {
    std::uint64_t written = 0;
    std::optional<analysis::Nanoseconds> stop;
    for (const capture::FileInterface& one : interfaces) {
        if (!one.statistics_end || !one.statistics_start ||
            (one.first_time && one.first_time < one.statistics_start))
            return std::nullopt;
        written += one.statistics_written.value_or(0);
        stop = std::min(stop.value_or(*one.statistics_end), *one.statistics_end);
    }
    return written == file.frames ? stop : std::nullopt;
}

}  // namespace

FrameReader::FrameReader(std::span<const InputFile> files, const wire::Parser& parser, unsigned threads,
                         std::string label)
    : files_(files),
      parser_(parser),
      parser_without_icrc_(parser),
      threads_(threads),
      maker_(parser),
      progress_(std::move(label), total_size(files)),
      frames_(capture::max_batch_records) {
    parser_without_icrc_.check_icrc(false);
}

const capture::Reader& FrameReader::file() const {
    if (!file_) throw std::logic_error("no file is open");
    return file_->reader();
}

bool FrameReader::next() {
    try {
        if (read_batch()) return true;
    } catch (const capture::ReadError& error) {
        throw std::runtime_error(summary_.files.back().name + ": " + error.what());
    }
    progress_.erase();
    summary_.reported_drops = capture::reported_drops(interfaces_);
    summary_.omitted_packets = std::max(maker_.omitted_packets(), left_out_in_all(interfaces_));
    summary_.has_switch_times = maker_.has_switch_times();
    summary_.adapter_counters = counter_changes(interfaces_);
    summary_.sharing_drop_counter = find_shared_drop_counters(interfaces_);
    return false;
}

bool FrameReader::read_batch() {
    while (file_ || summary_.files.size() < files_.size()) {
        if (!file_) {
            open_next_file();
        } else if (batch_ = file_->next(); batch_ != nullptr) {
            icrcs_ = file_->icrcs();
            for (const capture::Piece::Link& added : file_->links().subspan(maker_.link_count()))
                maker_.add_link(added.type, added.bits_per_second);
            count_batch();
            progress_.update(closed_bytes_ + file_->bytes_read(), summary_.packets);
            return true;
        } else {
            close_file(file_->reader());
            closed_bytes_ += file_->bytes_read();
            file_.reset();
        }
    }
    return false;
}

void FrameReader::open_next_file() {
    const InputFile& input = files_[summary_.files.size()];
    FileSummary opened{.name = input.name};
    if (!summary_.files.empty())
        opened.frames_before = summary_.files.back().frames_before + summary_.files.back().frames;
    summary_.files.push_back(opened);
    // The newest of a set of rotated files may have nothing in it yet.
    if (input.size == 0U && opened.frames_before != 0) {
        summary_.files.back().warning = "it is empty";
    } else {
        file_.emplace(input.path, parser_, threads_);
        maker_.forget_links();
    }
}

void FrameReader::close_file(const capture::Reader& reader) {
    FileSummary& file = summary_.files.back();
    file.frames = reader.frames();
    file.warning = reader.warning();
    file.recorder_summaries.assign(reader.summaries().begin(), reader.summaries().end());
    file.host = find_comment(reader.comments(), section_comment::host);
    file.run = find_comment(reader.comments(), section_comment::run);
    for (const std::vector<std::uint8_t>& option : reader.host_notes()) {
        if (const auto note = analysis::unpack_note(option)) summary_.host_log.add(*note);
    }
    if (summary_.host.empty()) summary_.host = file.host;
    file.stop_time = find_stop_time(reader.interfaces(), file);
    interfaces_.insert(interfaces_.end(), reader.interfaces().begin(), reader.interfaces().end());
}

void FrameReader::count_batch() {
    if (batch_->records.empty()) return;
    FileSummary& current = summary_.files.back();
    if (!current.first_time) current.first_time = batch_->records.front().time;
    // Timestamps may step back, and the result must not depend on where a batch ends.
    analysis::Nanoseconds latest = current.last_time;
    for (const capture::Record& record : batch_->records) latest = std::max(latest, record.time);
    current.last_time = latest;
    summary_.packets += batch_->records.size();
}

void FrameReader::make_frame(const capture::Record& record, analysis::Frame& frame) {
    const std::size_t index = &record - batch_->records.data();
    (icrcs_.empty() ? parser_ : parser_without_icrc_)
        .parse(maker_.link_type(record), record.data, frame.packet);
    if (!icrcs_.empty()) frame.packet.icrc = icrcs_[index];
    maker_.complete(record, first_number() + index, frame);
    // Counts what the engine cannot use, or only in part.
    const wire::Packet& packet = frame.packet;
    if (packet.content == wire::Content::transport) [[likely]] {
        if (wire::rarely(!packet.has_extension && !packet.too_short)) ++summary_.cut_extensions;
    } else if (packet.content != wire::Content::pause) {
        note_skipped(record, packet.content);
    }
}

std::span<const analysis::Frame> FrameReader::parse() {
    const Prefetcher prefetch = file_->prefetcher(*batch_);
    analysis::Frame* frame = frames_.data();
    for (const capture::Record& record : batch_->records) {
        prefetch(record);
        make_frame(record, *frame++);
    }
    return {frames_.data(), frame};
}

void FrameReader::note_skipped(const capture::Record& record, wire::Content content) {
    const wire::LinkType link_type = maker_.link_type(record);
    const std::size_t captured = record.data.size();
    if (!wire::is_supported(link_type)) {
        ++summary_.unsupported_packets[static_cast<std::uint32_t>(link_type)];
    } else if (content == wire::Content::too_deep) {
        ++summary_.too_deep_packets;
    } else if (captured < record.wire_length &&
               (content == wire::Content::cut_short || captured < shortest_recognisable)) {
        ++summary_.cut_packets;
        summary_.cut_length = std::max(summary_.cut_length, captured);
    }
}

}  // namespace rdmascope::cli
