#include "dissector/cli/io/frame_reader.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace rdmascope::cli {
namespace {

using capture::format::Counters;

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

/// The closing remark also counts the packets after the last window, which no packet is there to mark.
std::uint64_t left_out_in_all(std::span<const capture::FileInterface> interfaces) {
    std::uint64_t most = 0;
    for (const capture::FileInterface& described : interfaces) {
        for (const std::string& comment : described.comments)
            most = std::max(most, analysis::parse_closing_remark(comment));
    }
    return most;
}

}  // namespace

FrameReader::FrameReader(std::span<const InputFile> files, const wire::Parser& parser, std::string label)
    : files_(files),
      parser_(parser),
      maker_(parser),
      progress_(std::move(label), total_size(files)),
      frames_(capture::max_batch_records) {}

const capture::Reader& FrameReader::file() const {
    if (!reader_) throw std::logic_error("no file is open");
    return *reader_;
}

bool FrameReader::next() {
    if (!next_batch()) return false;
    parse_batch();
    return true;
}

void FrameReader::feed(analysis::Engine& engine) {
    std::vector<analysis::Result> results(frames_.size());
    analysis::Skimmer skimmer(engine, parser_);
    while (next_batch()) {
        if (skimmer.suits()) {
            skim_batch(skimmer);
        } else {
            parse_batch();
            engine.analyse(frames(), results);
        }
    }
}

bool FrameReader::next_batch() {
    try {
        if (read_batch()) return true;
    } catch (const capture::ReadError& error) {
        throw std::runtime_error(summary_.files.back().name + ": " + error.what());
    }
    progress_.erase();
    frame_count_ = 0;
    summary_.reported_drops = capture::reported_drops(interfaces_);
    summary_.omitted_packets = std::max(maker_.omitted_packets(), left_out_in_all(interfaces_));
    summary_.adapter_counters = counter_changes(interfaces_);
    return false;
}

bool FrameReader::read_batch() {
    while (reader_ || summary_.files.size() < files_.size()) {
        if (!reader_) {
            open_next_file();
        } else if (const auto batch = reader_->next()) {
            batch_ = *batch;
            for (const capture::FileInterface& added : reader_->interfaces().subspan(maker_.link_count()))
                maker_.add_link(added.link_type, added.bits_per_second);
            count_batch();
            progress_.update(closed_bytes_ + reader_->bytes_read(), summary_.packets);
            return true;
        } else {
            close_file(*reader_);
            reader_.reset();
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
        reader_.emplace(input.path);
        maker_.forget_links();
    }
}

void FrameReader::close_file(const capture::Reader& reader) {
    summary_.files.back().frames = reader.frames();
    summary_.files.back().warning = reader.warning();
    summary_.files.back().recorder_summaries.assign(reader.summaries().begin(), reader.summaries().end());
    closed_bytes_ += reader.bytes_read();
    interfaces_.insert(interfaces_.end(), reader.interfaces().begin(), reader.interfaces().end());
}

void FrameReader::count_batch() {
    if (batch_.records.empty()) return;
    FileSummary& current = summary_.files.back();
    if (!current.first_time) current.first_time = batch_.records.front().time;
    current.last_time = std::max(current.last_time, batch_.records.back().time);
    summary_.packets += batch_.records.size();
}

analysis::FrameNumber FrameReader::first_number() const {
    return summary_.files.back().frames_before + batch_.first_frame;
}

/// Counts what the engine cannot use, or only in part.
inline bool FrameReader::is_for_engine(const capture::Record& record, const wire::Packet& packet) {
    if (packet.content == wire::Content::transport) [[likely]] {
        if (wire::rarely(!packet.has_extension && !packet.too_short)) ++summary_.cut_extensions;
        return true;
    }
    if (packet.content != wire::Content::pause) note_skipped(record, packet.content);
    return packet.content == wire::Content::pause;
}

void FrameReader::skim_batch(analysis::Skimmer& skimmer) {
    maker_.skim(
        skimmer, batch_.records, first_number(), [](const capture::Record&) {},
        [&](const capture::Record& record, const analysis::Frame& frame, const analysis::Result&) {
            is_for_engine(record, frame.packet);
        });
}

void FrameReader::parse_batch() {
    analysis::FrameNumber number = first_number();
    analysis::Frame* frame = frames_.data();
    for (const capture::Record& record : batch_.records) {
        maker_.make(record, number++, *frame);
        if (is_for_engine(record, frame->packet)) ++frame;
    }
    frame_count_ = frame - frames_.data();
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
