// pcapng blocks and pcap records as bytes, in the host's byte order and with nanosecond times. No I/O.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "capture/copy.hpp"
#include "capture/format/link_types.hpp"
#include "capture/format/options.hpp"
#include "capture/format/pcapng_numbers.hpp"
#include "capture/record.hpp"

namespace rdmascope::capture::format {

using Buffer = std::vector<std::uint8_t>;

/// Empty strings are left out of the file.
struct SectionDescription {
    std::string hardware;
    std::string os;
    std::string application;
    std::vector<std::string> comments;
};

struct InterfaceDescription {
    std::uint32_t link_type = link_type_ethernet;
    /// 0 is no limit.
    std::uint32_t snap_length = 0;
    std::string name;
    std::string description;
    /// The capture filter, in libpcap's syntax.
    std::string filter;
    std::optional<std::uint64_t> bits_per_second;
    /// Bytes of FCS at the end of each frame.
    std::optional<std::uint8_t> fcs_length;
    std::vector<std::string> comments;
};

/// An Interface Statistics Block. What is unknown is left out.
struct InterfaceStatistics {
    std::uint32_t interface_id = 0;
    std::optional<std::int64_t> start_time;
    std::int64_t end_time = 0;
    std::optional<std::uint64_t> received;
    /// isb_ifdrop, the only count that Wireshark shows.
    std::optional<std::uint64_t> dropped;
    /// isb_osdrop.
    std::optional<std::uint64_t> dropped_by_host;
    std::optional<std::uint64_t> written;
    std::vector<std::string> comments;
    /// Each becomes an isb_recorder_summary option.
    std::vector<Buffer> summary_parts;
};

void append_section_header(Buffer& out, const SectionDescription& section);
void append_interface(Buffer& out, const InterfaceDescription& description);
void append_statistics(Buffer& out, const InterfaceStatistics& statistics);
/// A Name Resolution Block with no names, and one nrb_host_note option.
void append_host_note(Buffer& out, std::span<const std::uint8_t> note);
/// An Enhanced Packet Block: see encode_packet().
void append_packet(Buffer& out, const Record& record);

/// Adds one option to a list that has no end marker yet. A value is cut at 65,535 bytes.
void append_option(Buffer& options, std::uint16_t code, std::span<const std::uint8_t> value);
void append_comment(Buffer& options, std::string_view text);

/// Around a packet's data and options.
inline constexpr std::size_t most_added_bytes = 56;
/// No block that encode_packet() or encode_pcap_packet() writes for `record` is longer.
inline std::size_t encoded_size_limit(const Record& record) {
    return record.data.size() + record.options.size() + most_added_bytes;
}

/// Writes an Enhanced Packet Block and returns its end. `record.options` is in the host's byte order, with
/// or without an end marker; an epb_dropcount in it gives way to `record.dropped_before`.
inline std::uint8_t* encode_packet(std::uint8_t* out, const Record& record);

/// The same for a packet with no options and no drops, and with no need for a Record.
inline std::uint8_t* encode_plain_packet(std::uint8_t* out, std::span<const std::uint8_t> data,
                                         std::int64_t time, std::uint32_t wire_length,
                                         std::uint32_t interface_id);

/// Reads back what encode_packet() wrote, and returns the block's length. 0 for any other type of block.
inline std::size_t decode_own_packet(const std::uint8_t* block, Record& record);

/// Fills `size` bytes (at least min_padding_size, and a multiple of 4) with a block that readers skip.
void encode_padding(std::uint8_t* out, std::size_t size);
inline constexpr std::size_t min_padding_size = 12;
/// Direct I/O takes whole pages.
inline constexpr std::size_t page_alignment = 4096;
inline constexpr std::size_t max_padding_size = page_alignment + min_padding_size;
/// The size of the shortest padding block that begins at `offset` and ends on a page boundary.
constexpr std::size_t padding_to_page(std::uint64_t offset) {
    return min_padding_size + -(offset + min_padding_size) % page_alignment;
}

void append_pcap_header(Buffer& out, std::uint32_t link_type, std::uint32_t snap_length);
/// Writes a pcap record, which has no room for options or drops, and returns its end.
inline std::uint8_t* encode_pcap_packet(std::uint8_t* out, const Record& record);

inline constexpr std::size_t pcap_record_header_size = 16;

namespace detail {

template <typename Integer>
std::uint8_t* put(std::uint8_t* out, Integer value) {
    std::memcpy(out, &value, sizeof value);
    return out + sizeof value;
}

/// With one store.
inline void put_two(std::uint8_t* out, std::uint32_t first, std::uint32_t second) {
    if constexpr (std::endian::native == std::endian::big) std::swap(first, second);
    put(out, std::uint64_t{second} << 32 | first);
}

inline std::uint32_t word_at(const std::uint8_t* at) {
    return load<std::uint32_t, boost::endian::order::native>(at);
}

std::uint8_t* encode_packet_options(std::uint8_t* out, const Record& record);
void decode_packet_options(std::span<const std::uint8_t> options, Record& record);

}  // namespace detail

inline std::uint8_t* encode_plain_packet(std::uint8_t* out, std::span<const std::uint8_t> data,
                                         std::int64_t time, std::uint32_t wire_length,
                                         std::uint32_t interface_id) {
    using detail::put, detail::put_two;
    const auto captured = static_cast<std::uint32_t>(data.size());
    const std::uint32_t length = 32 + padded_to_word(captured);
    // First, as the data or the header will cover all of these zeros but the pad.
    put_two(out + length - 8, 0, length);
    put_two(out, pcapng::enhanced_packet_block, length);
    put_two(out + 8, interface_id, static_cast<std::uint64_t>(time) >> 32);
    put_two(out + 16, static_cast<std::uint32_t>(time), captured);
    put(out + 24, wire_length);
    copy_packet(out + 28, data);
    return out + length;
}

inline std::uint8_t* encode_packet(std::uint8_t* out, const Record& record) {
    std::uint8_t* end =
        encode_plain_packet(out, record.data, record.time, record.wire_length, record.interface_id);
    if (record.dropped_before == 0 && record.options.empty()) [[likely]]
        return end;
    end = detail::encode_packet_options(end - 4, record);
    const auto length = static_cast<std::uint32_t>(end + 4 - out);
    detail::put(out + 4, length);
    return detail::put(end, length);
}

inline std::size_t decode_own_packet(const std::uint8_t* block, Record& record) {
    using detail::word_at;
    if (word_at(block) != pcapng::enhanced_packet_block) return 0;
    const std::uint32_t length = word_at(block + 4), captured = word_at(block + 20);
    const auto time =
        static_cast<std::int64_t>(std::uint64_t{word_at(block + 12)} << 32 | word_at(block + 16));
    record = {{block + 28, captured}, {}, time, 0, word_at(block + 24), word_at(block + 8)};
    const std::uint32_t options_at = 28 + padded_to_word(captured);
    if (options_at + 4 != length) [[unlikely]]
        detail::decode_packet_options({block + options_at, length - 4 - options_at}, record);
    return length;
}

inline std::uint8_t* encode_pcap_packet(std::uint8_t* out, const Record& record) {
    using detail::put;
    const auto time = static_cast<std::uint64_t>(record.time);
    out = put(out, static_cast<std::uint32_t>(time / 1'000'000'000));
    out = put(out, static_cast<std::uint32_t>(time % 1'000'000'000));
    out = put(out, static_cast<std::uint32_t>(record.data.size()));
    out = put(out, record.wire_length);
    copy_packet(out, record.data);
    return out + record.data.size();
}

}  // namespace rdmascope::capture::format
