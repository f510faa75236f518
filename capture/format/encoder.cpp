#include "capture/format/encoder.hpp"

#include <algorithm>

#include "capture/format/options.hpp"

namespace rdmascope::capture::format {
namespace {

using namespace pcapng;

// The top bit marks a block type as being for local use.
constexpr std::uint32_t padding_block = 0x8000'5244;

template <typename Integer>
void append(Buffer& out, Integer value) {
    out.resize(out.size() + sizeof value);
    detail::put(out.data() + out.size() - sizeof value, value);
}

void append_time(Buffer& out, std::int64_t time) {
    append(out, static_cast<std::uint32_t>(static_cast<std::uint64_t>(time) >> 32));
    append(out, static_cast<std::uint32_t>(time));
}

void append_text(Buffer& options, std::uint16_t code, std::string_view text) {
    if (text.empty()) return;
    append_option(options, code, {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()});
}

template <typename Integer>
void append_number(Buffer& options, std::uint16_t code, std::optional<Integer> value) {
    if (value) append_option(options, code, {reinterpret_cast<const std::uint8_t*>(&*value), sizeof *value});
}

void append_time_option(Buffer& options, std::uint16_t code, std::int64_t time) {
    Buffer value;
    append_time(value, time);
    append_option(options, code, value);
}

/// `body` is the block's fixed fields and its options so far.
void append_block(Buffer& out, std::uint32_t type, Buffer body, const std::vector<std::string>& comments) {
    for (const std::string& comment : comments) append_comment(body, comment);
    append_option(body, opt_endofopt, {});
    const auto length = static_cast<std::uint32_t>(body.size() + 12);
    append(out, type);
    append(out, length);
    out.insert(out.end(), body.begin(), body.end());
    append(out, length);
}

}  // namespace

void append_option(Buffer& options, std::uint16_t code, std::span<const std::uint8_t> value) {
    value = value.first(std::min<std::size_t>(value.size(), 0xffff));
    append(options, code);
    append(options, static_cast<std::uint16_t>(value.size()));
    const std::size_t at = options.size();
    options.resize(at + padded_to_word(value.size()));
    std::copy(value.begin(), value.end(), options.data() + at);
}

void append_comment(Buffer& options, std::string_view text) { append_text(options, opt_comment, text); }

void append_section_header(Buffer& out, const SectionDescription& section) {
    Buffer body;
    append(body, byte_order_magic);
    append(body, std::uint16_t{1});
    append(body, std::uint16_t{0});
    append(body, std::int64_t{-1});  // The section's length is not known.
    append_text(body, shb_hardware, section.hardware);
    append_text(body, shb_os, section.os);
    append_text(body, shb_userappl, section.application);
    append_block(out, section_header_block, std::move(body), section.comments);
}

void append_interface(Buffer& out, const InterfaceDescription& description) {
    Buffer body;
    append(body, static_cast<std::uint16_t>(description.link_type));
    append(body, std::uint16_t{0});
    append(body, description.snap_length);
    append_text(body, if_name, description.name);
    append_text(body, if_description, description.description);
    append_number(body, if_speed, description.bits_per_second);
    append_number(body, if_tsresol, std::optional<std::uint8_t>{9});
    // A leading zero byte says that the filter is libpcap's text.
    if (!description.filter.empty()) append_text(body, if_filter, '\0' + description.filter);
    append_number(body, if_fcslen, description.fcs_length);
    append_block(out, interface_description_block, std::move(body), description.comments);
}

void append_statistics(Buffer& out, const InterfaceStatistics& statistics) {
    Buffer body;
    append(body, statistics.interface_id);
    append_time(body, statistics.end_time);
    if (statistics.start_time) append_time_option(body, isb_starttime, *statistics.start_time);
    append_time_option(body, isb_endtime, statistics.end_time);
    append_number(body, isb_ifrecv, statistics.received);
    append_number(body, isb_ifdrop, statistics.dropped);
    append_number(body, isb_osdrop, statistics.dropped_by_host);
    append_number(body, isb_usrdeliv, statistics.written);
    for (const Buffer& part : statistics.summary_parts) append_option(body, isb_recorder_summary, part);
    append_block(out, interface_statistics_block, std::move(body), statistics.comments);
}

void append_host_note(Buffer& out, std::span<const std::uint8_t> note) {
    Buffer body;
    // The record that ends the list of names.
    append(body, std::uint32_t{0});
    append_option(body, nrb_host_note, note);
    append_block(out, name_resolution_block, std::move(body), {});
}

void append_packet(Buffer& out, const Record& record) {
    const std::size_t at = out.size();
    out.resize(at + encoded_size_limit(record));
    out.resize(encode_packet(out.data() + at, record) - out.data());
}

std::uint8_t* detail::encode_packet_options(std::uint8_t* out, const Record& record) {
    for_each_option<boost::endian::order::native>(
        record.options, [&](std::uint16_t code, std::span<const std::uint8_t> value) {
            if (code == epb_dropcount && record.dropped_before != 0) return;
            out = std::copy_n(value.data() - 4, 4 + padded_to_word(value.size()), out);
        });
    if (record.dropped_before != 0) {
        out = put(out, std::uint16_t{epb_dropcount});
        out = put(out, std::uint16_t{8});
        out = put(out, record.dropped_before);
    }
    return put(out, std::uint32_t{opt_endofopt});
}

void detail::decode_packet_options(std::span<const std::uint8_t> options, Record& record) {
    constexpr auto native = boost::endian::order::native;
    std::size_t others = 0;
    // An epb_dropcount comes last.
    for_each_option<native>(options, [&](std::uint16_t code, std::span<const std::uint8_t> value) {
        if (code == epb_dropcount) {
            record.dropped_before = load<std::uint64_t, native>(value.data());
        } else {
            others += 4 + padded_to_word(value.size());
        }
    });
    record.options = options.first(others);
}

void encode_padding(std::uint8_t* out, std::size_t size) {
    std::memset(out, 0, size);
    detail::put(out, padding_block);
    detail::put(out + 4, static_cast<std::uint32_t>(size));
    detail::put(out + size - 4, static_cast<std::uint32_t>(size));
}

void append_pcap_header(Buffer& out, std::uint32_t link_type, std::uint32_t snap_length) {
    constexpr std::uint32_t nanosecond_magic = 0xa1b23c4d;
    constexpr std::uint32_t largest_snap_length = 262'144;
    append(out, nanosecond_magic);
    append(out, std::uint16_t{2});
    append(out, std::uint16_t{4});
    append(out, std::uint64_t{0});
    append(out, snap_length != 0 ? snap_length : largest_snap_length);
    append(out, link_type);
}

}  // namespace rdmascope::capture::format
