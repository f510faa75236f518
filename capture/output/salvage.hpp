// What is left of a file after a write has failed in the middle of a block.
#pragma once

#include <cstdint>
#include <map>
#include <span>

#include "capture/format/reader.hpp"

namespace rdmascope::capture {

struct Salvage {
    /// The bytes up to the end of the last block that is kept.
    std::size_t length = 0;
    /// The packets after that, by interface. pcap does not tell interfaces apart, so all count as the
    /// first's.
    std::map<std::uint32_t, std::uint64_t> lost_packets;
    std::uint32_t lost_interfaces = 0;
};

/// Keeps the whole blocks within `limit`. `blocks` is what our encoder wrote, from the start of a block on;
/// for pcap, without the file header.
Salvage salvage(FileFormat format, std::span<const std::uint8_t> blocks, std::size_t limit);

}  // namespace rdmascope::capture
