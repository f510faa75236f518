#include "dissector/wire/icrc.hpp"

#include <libdeflate.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace rdmascope::wire {

bool icrc_matches(IcrcStart start, Bytes packet, std::size_t bth_offset) {
    // The CRC-32 of eight 0xff bytes, which stand for the LRH wherever a GRH or IP header follows.
    constexpr std::uint32_t masked_lrh = 0x2144df1c;

    const Bytes covered = packet.first(packet.size() - 4);
    std::array<std::uint8_t, max_icrc_bth_offset + 16> head;
    const std::size_t head_size = std::min(covered.size(), head.size());
    std::memcpy(head.data(), covered.data(), head_size);
    const auto mask = [&head](std::size_t at, std::size_t count) { std::memset(&head[at], 0xff, count); };

    if (start == IcrcStart::lrh) {
        head[0] |= 0xf0;  // VL
    } else if (start == IcrcStart::ipv4) {
        mask(1, 1);   // TOS
        mask(8, 1);   // TTL
        mask(10, 2);  // checksum
    } else {
        head[0] |= 0x0f;  // traffic class and flow label
        mask(1, 3);
        mask(7, 1);  // hop limit
    }
    if (start == IcrcStart::ipv4 || start == IcrcStart::ipv6) mask(bth_offset - 2, 2);  // UDP checksum
    mask(bth_offset + 4, 1);                                                            // FECN, BECN

    std::uint32_t crc = libdeflate_crc32(start == IcrcStart::lrh ? 0 : masked_lrh, head.data(), head_size);
    if (covered.size() > head_size)
        crc = libdeflate_crc32(crc, &covered[head_size], covered.size() - head_size);
    return crc == boost::endian::load_little_u32(&packet[covered.size()]);
}

}  // namespace rdmascope::wire
