// The numbers that pcapng gives its blocks and options.
#pragma once

#include <cstddef>
#include <cstdint>

namespace rdmascope::capture::pcapng {

inline constexpr std::uint32_t section_header_block = 0x0a0d0d0a;
inline constexpr std::uint32_t interface_description_block = 1;
inline constexpr std::uint32_t obsolete_packet_block = 2;
inline constexpr std::uint32_t simple_packet_block = 3;
inline constexpr std::uint32_t name_resolution_block = 4;
inline constexpr std::uint32_t interface_statistics_block = 5;
inline constexpr std::uint32_t enhanced_packet_block = 6;

inline constexpr std::uint32_t byte_order_magic = 0x1a2b3c4d;
/// The type, the length, and the length again at the end.
inline constexpr std::size_t block_overhead = 12;
/// Where the packet begins in an enhanced or obsolete packet block.
inline constexpr std::size_t packet_data_at = 28;

inline constexpr std::uint16_t opt_endofopt = 0;
inline constexpr std::uint16_t opt_comment = 1;
inline constexpr std::uint16_t shb_hardware = 2;
inline constexpr std::uint16_t shb_os = 3;
inline constexpr std::uint16_t shb_userappl = 4;
inline constexpr std::uint16_t if_name = 2;
inline constexpr std::uint16_t if_description = 3;
inline constexpr std::uint16_t if_speed = 8;
inline constexpr std::uint16_t if_tsresol = 9;
inline constexpr std::uint16_t if_filter = 11;
inline constexpr std::uint16_t if_fcslen = 13;
inline constexpr std::uint16_t if_tsoffset = 14;
inline constexpr std::uint16_t epb_flags = 2;
inline constexpr std::uint16_t epb_dropcount = 4;
inline constexpr std::uint16_t epb_packetid = 5;
inline constexpr std::uint16_t epb_queue = 6;
inline constexpr std::uint16_t isb_starttime = 2;
inline constexpr std::uint16_t isb_endtime = 3;
inline constexpr std::uint16_t isb_ifrecv = 4;
inline constexpr std::uint16_t isb_ifdrop = 5;
inline constexpr std::uint16_t isb_osdrop = 7;
inline constexpr std::uint16_t isb_usrdeliv = 8;
/// For local use: a part of the flight recorder's summary.
inline constexpr std::uint16_t isb_recorder_summary = 0x8052;
/// For local use: a note of the capturing host. This block may stand anywhere, and takes no frame number.
inline constexpr std::uint16_t nrb_host_note = 0x8053;

constexpr bool is_packet_block(std::uint32_t type) {
    return type == enhanced_packet_block || type == simple_packet_block || type == obsolete_packet_block;
}

}  // namespace rdmascope::capture::pcapng
