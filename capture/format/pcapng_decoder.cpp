#include <fmt/format.h>

#include <algorithm>

#include "capture/format/decoder.hpp"
#include "capture/format/options.hpp"
#include "capture/format/pcapng_numbers.hpp"

namespace rdmascope::capture {
namespace {

using boost::endian::order;
using Bytes = std::span<const std::uint8_t>;
using namespace pcapng;

constexpr std::size_t max_name_length = 256;
/// Comments on sections and interfaces beyond this many bytes in a file are not kept.
constexpr std::size_t max_comment_bytes = 1 << 20;
/// The same for a recorder's summaries. A file has one, unless several files were joined with cat.
constexpr std::size_t max_summaries = 256, max_summary_bytes = 16 << 20;
/// The same for the notes of the capturing host.
constexpr std::size_t max_note_bytes = 32 << 20;

/// Journal entries, system call events and custom blocks take a frame number in Wireshark.
constexpr bool counts_as_frame(std::uint32_t type) {
    return type == 9 || type == 0x204 || type == 0x216 || type == 0x221 || type == 0xbad ||
           type == 0x4000'0bad;
}

constexpr std::size_t smallest_block(std::uint32_t type) {
    switch (type) {
        case section_header_block: return 28;
        case interface_description_block: return 20;
        case simple_packet_block: return 16;
        case interface_statistics_block: return 24;
        case obsolete_packet_block:
        case enhanced_packet_block: return 32;
        default: return block_overhead;
    }
}

/// Turns an interface's timestamps into nanoseconds since the epoch.
class Clock {
public:
    /// As in if_tsresol: a negative power of ten or, with the top bit, of two.
    void set_resolution(std::uint8_t resolution) {
        const bool binary = (resolution & 0x80) != 0;
        const unsigned exponent = resolution & 0x7f;
        if (exponent > (binary ? 63 : 19)) throw ReadError("an interface's time resolution is out of range");
        per_second_ = 1;
        for (unsigned i = 0; i < exponent; ++i) per_second_ *= binary ? 2 : 10;
        tick_ = nanoseconds_per_second % per_second_ == 0 ? nanoseconds_per_second / per_second_ : 0;
    }
    void set_offset(std::uint64_t seconds) { offset_ = seconds * nanoseconds_per_second; }

    std::int64_t time(std::uint64_t ticks) const {
        if (tick_ != 0) [[likely]] {
            return bounded_time(ticks * tick_ + offset_);
        }
        const double fraction =
            static_cast<double>(ticks % per_second_) * 1e9 / static_cast<double>(per_second_);
        return bounded_time(ticks / per_second_ * nanoseconds_per_second +
                            static_cast<std::uint64_t>(fraction) + offset_);
    }

private:
    std::uint64_t per_second_ = 1'000'000;
    /// Nanoseconds in a tick, or 0 if that is not a whole number.
    std::uint64_t tick_ = 1000;
    std::uint64_t offset_ = 0;
};

/// What outlasts a block.
struct Section {
    /// The index of its first interface among the file's.
    std::uint32_t first_interface = 0;
    std::vector<Clock> clocks;
    /// A simple packet block has no time, and takes that of the packet before it.
    std::int64_t last_time = 0;
    std::size_t comment_bytes = 0;
    std::size_t summary_bytes = 0;
    std::size_t note_bytes = 0;
    std::uint64_t frames_before = 0;
};

/// Decodes one batch within one section.
template <order Order>
class BlockDecoder {
public:
    BlockDecoder(Section& section, FileContents& contents) : section_(section), contents_(contents) {}

    /// A batch is a run of packets or one other block, so that its frame numbers are consecutive.
    Progress decode(Bytes bytes) {
        Progress progress{.needed = block_overhead};
        std::size_t at = 0;
        std::size_t count = 0;
        while (count < max_batch_records && bytes.size() - at >= block_overhead) {
            const std::uint32_t type = word(&bytes[at]);
            if (!is_packet_block(type) && at != 0) break;
            const Bytes block = whole_block(bytes.subspan(at), type, progress);
            if (block.empty()) break;
            if (!is_packet_block(type)) [[unlikely]] {
                decode_other(type, block);
                return {.consumed = block.size()};
            }
            if (const char* damage = decode_packet(type, block, contents_.records[count])) [[unlikely]] {
                progress.damage = damage;
                break;
            }
            at += block.size();
            ++count;
        }
        contents_.record_count = count;
        contents_.frames += count;
        progress.consumed = at;
        return progress;
    }

private:
    static std::uint16_t half(const std::uint8_t* at) { return load<std::uint16_t, Order>(at); }
    static std::uint32_t word(const std::uint8_t* at) { return load<std::uint32_t, Order>(at); }
    static std::uint64_t quad(const std::uint8_t* at) { return load<std::uint64_t, Order>(at); }
    static std::uint64_t ticks(const std::uint8_t* at) {
        return std::uint64_t{word(at)} << 32 | word(at + 4);
    }
    static Bytes options_from(Bytes block, std::size_t at) {
        return block.subspan(at, block.size() - at - 4);
    }

    /// The block at the start of `bytes`; or nothing, with the reason in `progress`.
    static Bytes whole_block(Bytes bytes, std::uint32_t type, Progress& progress) {
        const std::uint32_t length = word(&bytes[4]);
        if (length < smallest_block(type) || length > max_block_size || length % 4 != 0) [[unlikely]] {
            progress.damage = describe_length(length);
            progress.zeros_at = 4;
        } else if (length > bytes.size()) [[unlikely]] {
            progress.needed = length;
        } else if (word(&bytes[length - 4]) != length) [[unlikely]] {
            progress.damage = "a block's two lengths differ";
            progress.zeros_at = length - 4;
        } else {
            return bytes.first(length);
        }
        return {};
    }

    [[gnu::cold]] static std::string describe_length(std::uint32_t length) {
        if (length <= max_block_size) return fmt::format("a block has the impossible length {}", length);
        return fmt::format("a block claims {} bytes (the limit is {})", length, max_block_size);
    }

    /// Returns what is wrong with the block, or null.
    const char* decode_packet(std::uint32_t type, Bytes block, Record& record) {
        std::uint32_t position = word(&block[8]);
        if (type != enhanced_packet_block) [[unlikely]] {
            position = type == obsolete_packet_block ? half(&block[8]) : 0;
        }
        if (position >= section_.clocks.size()) return "a packet names an interface that is not described";
        record.interface_id = section_.first_interface + position;
        record.options = {};
        record.dropped_before = 0;
        FileInterface& described = contents_.interfaces[record.interface_id];
        if (type == simple_packet_block) [[unlikely]] {
            decode_simple_packet(block, described, record);
            return nullptr;
        }

        const std::uint32_t captured = word(&block[20]);
        if (captured > block.size() - packet_data_at - 4) return "a packet is longer than its block";
        record.data = block.subspan(packet_data_at, captured);
        record.wire_length = word(&block[24]);
        record.time = section_.last_time = section_.clocks[position].time(ticks(&block[12]));
        if (!described.first_time) described.first_time = record.time;

        constexpr std::uint16_t unknown_drops = 0xffff;
        if (type == obsolete_packet_block && half(&block[10]) != unknown_drops) {
            count_drops(half(&block[10]), described, record);
        }
        const Bytes options = options_from(block, packet_data_at + padded_to_word(captured));
        if (!options.empty()) decode_packet_options(options, described, record);
        return nullptr;
    }

    void decode_simple_packet(Bytes block, const FileInterface& described, Record& record) const {
        record.wire_length = word(&block[8]);
        std::size_t captured = std::min<std::size_t>(record.wire_length, block.size() - 16);
        if (described.snap_length != 0) captured = std::min<std::size_t>(captured, described.snap_length);
        record.data = block.subspan(12, captured);
        record.time = section_.last_time;
    }

    static void count_drops(std::uint64_t count, FileInterface& described, Record& record) {
        record.dropped_before = count;
        described.packet_drops = described.packet_drops.value_or(0) + count;
    }

    void decode_packet_options(Bytes options, FileInterface& described, Record& record) {
        const std::size_t size = for_each_option<Order>(options, [&](std::uint16_t code, Bytes value) {
            if (code == epb_dropcount && value.size() == 8)
                count_drops(quad(value.data()), described, record);
        });
        record.options = Order == order::little ? options.first(size) : to_little_endian(options.first(size));
    }

    Bytes to_little_endian(Bytes options) {
        std::vector<std::uint8_t>& copy = *contents_.swapped_options;
        const std::size_t start = copy.size();
        copy.insert(copy.end(), options.begin(), options.end());
        for_each_option<Order>(options, [&](std::uint16_t code, Bytes value) {
            std::uint8_t* const at = copy.data() + start + (value.data() - options.data());
            std::reverse(at - 4, at - 2);
            std::reverse(at - 2, at);
            if (code == epb_flags || code == epb_dropcount || code == epb_packetid || code == epb_queue) {
                std::reverse(at, at + value.size());
            }
        });
        return Bytes(copy).subspan(start);
    }

    void decode_other(std::uint32_t type, Bytes block) {
        switch (type) {
            case section_header_block: decode_section_header(block); break;
            case interface_description_block: decode_interface(block); break;
            case interface_statistics_block: decode_statistics(block); break;
            case name_resolution_block: decode_host_notes(block); break;
            default: contents_.frames += counts_as_frame(type) ? 1 : 0;
        }
    }

    void decode_section_header(Bytes block) {
        if (half(&block[12]) != 1)
            throw ReadError(fmt::format("pcapng version {} is not supported", half(&block[12])));
        section_.first_interface = contents_.interfaces.size();
        section_.clocks.clear();
        section_.frames_before = contents_.frames;
        for_each_option<Order>(options_from(block, 24), [&](std::uint16_t code, Bytes value) {
            if (code == opt_comment) keep_comment(value, contents_.comments);
        });
    }

    void decode_interface(Bytes block) {
        if (contents_.interfaces.size() == max_interfaces) {
            throw ReadError(
                fmt::format("it describes more than {} interfaces, which is the limit", max_interfaces));
        }
        FileInterface& described = contents_.interfaces.emplace_back();
        described.link_type = canonical_link_type(half(&block[8]));
        described.snap_length = word(&block[12]);
        described.position = section_.clocks.size();
        Clock& clock = section_.clocks.emplace_back();
        for_each_option<Order>(options_from(block, 16), [&](std::uint16_t code, Bytes value) {
            if (code == opt_comment) keep_comment(value, described.comments);
            if (code == if_name) described.name = as_text(value).substr(0, max_name_length);
            // Some writers put 0 for a speed that they do not know.
            if (code == if_speed && value.size() == 8 && quad(value.data()) != 0)
                described.bits_per_second = quad(value.data());
            if (code == if_tsresol && value.size() == 1) clock.set_resolution(value[0]);
            if (code == if_tsoffset && value.size() == 8) clock.set_offset(quad(value.data()));
            // Writers disagree on whether this counts bits or bytes.
            if (code == if_fcslen && value.size() == 1)
                described.fcs_bytes = value[0] < 8 ? value[0] : value[0] / 8;
        });
        described.description_comment_count = described.comments.size();
    }

    void decode_statistics(Bytes block) {
        const std::uint32_t position = word(&block[8]);
        if (position >= section_.clocks.size()) return;
        FileInterface& described = contents_.interfaces[section_.first_interface + position];
        std::optional<std::uint64_t> drops;
        bool complete = false;
        FileSummaryParts summary{.frames_before = section_.frames_before, .last_frame = contents_.frames};
        for_each_option<Order>(options_from(block, 20), [&](std::uint16_t code, Bytes value) {
            if (code == isb_recorder_summary) keep_summary_part(value, summary);
            if (code == opt_comment) keep_comment(value, described.comments);
            if (value.size() != 8) return;
            if (code == isb_starttime)
                described.statistics_start = section_.clocks[position].time(ticks(value.data()));
            if (code == isb_endtime)
                described.statistics_end = section_.clocks[position].time(ticks(value.data()));
            if (code == isb_usrdeliv) described.statistics_written = quad(value.data());
            // dumpcap writes all ones for a count that it does not have.
            if ((code == isb_ifdrop || code == isb_osdrop) && quad(value.data()) != ~std::uint64_t{0}) {
                drops = drops.value_or(0) + quad(value.data());
                complete |= code == isb_ifdrop;
            }
        });
        if (drops) described.statistics_drops = drops;
        described.statistics_are_complete = complete;
        if (!summary.parts.empty() && contents_.summaries.size() < max_summaries)
            contents_.summaries.push_back(std::move(summary));
    }

    /// Ours have no names, so their options follow the record that ends the list.
    void decode_host_notes(Bytes block) {
        constexpr std::size_t options_at = 12;
        if (block.size() <= options_at + 4 || word(&block[8]) != 0) return;
        for_each_option<Order>(options_from(block, options_at), [&](std::uint16_t code, Bytes value) {
            if (code != nrb_host_note) return;
            section_.note_bytes += sizeof(std::vector<std::uint8_t>) + value.size();
            if (section_.note_bytes <= max_note_bytes)
                contents_.host_notes.emplace_back(value.begin(), value.end());
        });
    }

    void keep_summary_part(Bytes part, FileSummaryParts& summary) {
        section_.summary_bytes += sizeof(std::vector<std::uint8_t>) + part.size();
        if (section_.summary_bytes <= max_summary_bytes) summary.parts.emplace_back(part.begin(), part.end());
    }

    void keep_comment(Bytes text, std::vector<std::string>& comments) {
        section_.comment_bytes += sizeof(std::string) + text.size();
        if (section_.comment_bytes <= max_comment_bytes) comments.emplace_back(as_text(text));
    }

    Section& section_;
    FileContents& contents_;
};

class PcapngDecoder final : public Decoder {
public:
    Progress decode(Bytes bytes, FileContents& contents) override {
        if (bytes.size() < block_overhead) return {.needed = block_overhead};
        // A section header's type reads the same in either byte order.
        if (load<std::uint32_t, order::little>(bytes.data()) == section_header_block) {
            big_endian_ = load<std::uint32_t, order::big>(&bytes[8]) == byte_order_magic;
            if (!big_endian_ && load<std::uint32_t, order::little>(&bytes[8]) != byte_order_magic) {
                return {.damage = "a section header has no byte-order mark", .zeros_at = 8};
            }
        }
        return big_endian_ ? BlockDecoder<order::big>(section_, contents).decode(bytes)
                           : BlockDecoder<order::little>(section_, contents).decode(bytes);
    }

private:
    Section section_;
    bool big_endian_ = false;
};

}  // namespace

std::unique_ptr<Decoder> make_pcapng_decoder(std::span<const std::uint8_t, 4> magic) {
    if (load<std::uint32_t, order::little>(magic.data()) != section_header_block) return nullptr;
    return std::make_unique<PcapngDecoder>();
}

}  // namespace rdmascope::capture
