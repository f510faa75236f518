// pcapng blocks and pcap records as bytes, in the host's byte order and with nanosecond times. No I/O.
#pragma once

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
/// An Enhanced Packet Block: see encode_packet().
void append_packet(Buffer& out, const Record& record);

/// Adds one option to a list that has no end marker yet. A value is cut at 65,535 bytes.
void append_option(Buffer& options, std::uint16_t code, std::span<const std::uint8_t> value);
void append_comment(Buffer& options, std::string_view text);

/// No block that encode_packet() or encode_pcap_packet() writes for `record` is longer.
inline std::size_t encoded_size_limit(const Record& record) {
    return record.data.size() + record.options.size() + 56;
}

/// Writes an Enhanced Packet Block and returns its end. `record.options` is in the host's byte order, with
/// or without an end marker; an epb_dropcount in it gives way to `record.dropped_before`.
inline std::uint8_t* encode_packet(std::uint8_t* out, const Record& record);

/// Fills `size` bytes (at least min_padding_size, and a multiple of 4) with a block that readers skip.
void encode_padding(std::uint8_t* out, std::size_t size);
inline constexpr std::size_t min_padding_size = 12;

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

std::uint8_t* encode_packet_options(std::uint8_t* out, const Record& record);

}  // namespace detail

inline std::uint8_t* encode_packet(std::uint8_t* out, const Record& record) {
    using detail::put;
    const auto captured = static_cast<std::uint32_t>(record.data.size());
    const auto time = static_cast<std::uint64_t>(record.time);
    put(out, pcapng::enhanced_packet_block);
    put(out + 8, record.interface_id);
    put(out + 12, static_cast<std::uint32_t>(time >> 32));
    put(out + 16, static_cast<std::uint32_t>(time));
    put(out + 20, captured);
    put(out + 24, record.wire_length);
    std::uint8_t* end = out + 28 + ((captured + 3) & ~3U);
    if (captured != 0) {
        put(end - 4, std::uint32_t{0});
        copy_packet(out + 28, record.data);
    }
    if (record.dropped_before != 0 || !record.options.empty())
        end = detail::encode_packet_options(end, record);
    const auto length = static_cast<std::uint32_t>(end + 4 - out);
    put(out + 4, length);
    return put(end, length);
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
