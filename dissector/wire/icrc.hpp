// The invariant CRC: CRC-32 over the packet with every field that a hop may change set to ones.
#pragma once

#include <cstdint>

#include "dissector/wire/bytes.hpp"

namespace rdmascope::wire {

/// The header at which the covered bytes start. IPv6 has the GRH's layout.
enum class IcrcStart : std::uint8_t { lrh, grh, ipv4, ipv6 };

/// `packet` runs from that header to the end of the ICRC, and has its BTH at `bth_offset`.
bool icrc_matches(IcrcStart start, Bytes packet, std::size_t bth_offset);

/// What its last four bytes should be, in little-endian order.
std::uint32_t compute_icrc(IcrcStart start, Bytes packet, std::size_t bth_offset);

/// Past this many bytes of IP options or extension headers the ICRC is left unchecked.
inline constexpr std::size_t max_icrc_bth_offset = 112;

}  // namespace rdmascope::wire
