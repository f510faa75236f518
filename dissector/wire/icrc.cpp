#include "dissector/wire/icrc.hpp"

#include <libdeflate.h>

#include <algorithm>
#include <array>

namespace rdmascope::wire {
namespace {

/// The CRC reads 16 bytes at a time, and would stall on bytes that were just stored one by one.
constexpr std::size_t word = 16;

/// Up to the last changeable byte, the fifth of the BTH, in whole words.
constexpr std::size_t masked_length(std::size_t bth_offset) {
    return (bth_offset + 5 + word - 1) / word * word;
}

using Head = std::array<std::uint8_t, masked_length(max_icrc_bth_offset)>;

/// Ones in the bits that may change on the way.
struct Mask {
    constexpr Mask(IcrcStart start, std::size_t offset) : bth_offset(offset) {
        const auto set = [this](std::size_t at, std::size_t count) { std::fill_n(&bits[at], count, 0xff); };
        if (start == IcrcStart::lrh) {
            bits[0] = 0xf0;  // VL
        } else if (start == IcrcStart::ipv4) {
            set(1, 1);   // TOS
            set(8, 1);   // TTL
            set(10, 2);  // checksum
        } else {
            bits[0] = 0x0f;  // traffic class and flow label
            set(1, 3);
            set(7, 1);  // hop limit
        }
        if (start == IcrcStart::ipv4 || start == IcrcStart::ipv6) set(offset - 2, 2);  // UDP checksum
        set(offset + 4, 1);                                                            // FECN, BECN
    }

    Head bits{};
    std::size_t bth_offset;
};

/// For packets without IP options or extension headers.
const Mask& usual_mask(IcrcStart start) {
    using enum IcrcStart;
    static constexpr Mask for_lrh(lrh, 8), for_grh(grh, 40), for_ipv4(ipv4, 28), for_ipv6(ipv6, 48);
    return start == ipv4 ? for_ipv4 : start == ipv6 ? for_ipv6 : start == grh ? for_grh : for_lrh;
}

bool matches(IcrcStart start, Bytes packet, const Mask& mask) {
    // The CRC-32 of eight 0xff bytes, which stand for the LRH wherever a GRH or IP header follows.
    constexpr std::uint32_t masked_lrh = 0x2144df1c;

    const std::size_t covered = packet.size() - 4;
    const std::size_t head_size = std::min(covered, masked_length(mask.bth_offset));
    alignas(word) Head head;
    std::size_t at = 0;
    for (; at < head_size && at + word <= packet.size(); at += word) {
        for (std::size_t i = 0; i < word; ++i) head[at + i] = packet[at + i] | mask.bits[at + i];
    }
    for (; at < head_size; ++at) head[at] = packet[at] | mask.bits[at];

    std::uint32_t crc = libdeflate_crc32(start == IcrcStart::lrh ? 0 : masked_lrh, head.data(), head_size);
    if (covered > head_size) crc = libdeflate_crc32(crc, &packet[head_size], covered - head_size);
    return crc == boost::endian::load_little_u32(&packet[covered]);
}

}  // namespace

bool icrc_matches(IcrcStart start, Bytes packet, std::size_t bth_offset) {
    const Mask& usual = usual_mask(start);
    return bth_offset == usual.bth_offset ? matches(start, packet, usual)
                                          : matches(start, packet, Mask(start, bth_offset));
}

}  // namespace rdmascope::wire
