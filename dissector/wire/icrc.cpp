#include "dissector/wire/icrc.hpp"

#include <libdeflate.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "dissector/wire/crc_folding.hpp"

namespace rdmascope::wire {
namespace {

const bool folds_crc = can_fold_crc();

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

/// The CRC-32 of eight 0xff bytes, which stand for the LRH wherever a GRH or IP header follows.
constexpr std::uint32_t masked_lrh = 0x2144df1c;

[[gnu::always_inline]] inline bool matches(IcrcStart start, Bytes packet, const Mask& mask) {
    const std::size_t covered = packet.size() - 4;
    const std::size_t masked = masked_length(mask.bth_offset), head_size = std::min(covered, masked);
    std::uint32_t crc = start == IcrcStart::lrh ? 0 : masked_lrh;
    if (folds_crc && packet.size() >= masked && packet.size() % 4 == 0) [[likely]]
        return ends_with_its_crc(crc, packet, {mask.bits.data(), masked});

    alignas(word) Head head;
    if (packet.size() >= masked) [[likely]] {
#pragma GCC unroll 3
        for (std::size_t at = 0; at < masked; at += word) {
            std::array<std::uint8_t, word> bytes;
            std::memcpy(bytes.data(), &packet[at], word);
            for (std::size_t i = 0; i < word; ++i) head[at + i] = bytes[i] | mask.bits[at + i];
        }
    } else {
        head = mask.bits;
        for (std::size_t i = 0; i < head_size; ++i) head[i] |= packet[i];
    }

    // An ACK is whole words with its ICRC, which is much faster. Any bytes with their CRC-32 give this
    // residue.
    constexpr std::uint32_t residue = 0x2144df1c;
    if (packet.size() == masked) return libdeflate_crc32(crc, head.data(), masked) == residue;
    crc = libdeflate_crc32(crc, head.data(), head_size);
    if (covered > head_size) crc = libdeflate_crc32(crc, &packet[head_size], covered - head_size);
    return crc == boost::endian::load_little_u32(&packet[covered]);
}

template <IcrcStart Start, std::size_t BthOffset>
[[gnu::noinline]] bool matches_at(Bytes packet) {
    static constexpr Mask mask(Start, BthOffset);
    return matches(Start, packet, mask);
}

[[gnu::noinline]] bool matches_past_options(IcrcStart start, Bytes packet, std::size_t bth_offset) {
    return matches(start, packet, Mask(start, bth_offset));
}

}  // namespace

bool icrc_matches(IcrcStart start, Bytes packet, std::size_t bth_offset) {
    using enum IcrcStart;
    if (start == ipv4 && bth_offset == 28) return matches_at<ipv4, 28>(packet);
    if (start == ipv6 && bth_offset == 48) return matches_at<ipv6, 48>(packet);
    if (start == grh) return matches_at<grh, 40>(packet);
    if (start == lrh) return matches_at<lrh, 8>(packet);
    return matches_past_options(start, packet, bth_offset);
}

std::uint32_t compute_icrc(IcrcStart start, Bytes packet, std::size_t bth_offset) {
    const Bytes covered = packet.first(packet.size() - 4);
    Head head = Mask(start, bth_offset).bits;
    const std::size_t head_size = std::min(covered.size(), head.size());
    for (std::size_t i = 0; i < head_size; ++i) head[i] |= covered[i];
    const std::uint32_t crc =
        libdeflate_crc32(start == IcrcStart::lrh ? 0 : masked_lrh, head.data(), head_size);
    return libdeflate_crc32(crc, covered.data() + head_size, covered.size() - head_size);
}

}  // namespace rdmascope::wire
