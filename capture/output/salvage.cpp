#include "capture/output/salvage.hpp"

#include <cstring>

#include "capture/format/encoder.hpp"
#include "capture/format/pcapng_numbers.hpp"

namespace rdmascope::capture {

Salvage salvage(FileFormat format, std::span<const std::uint8_t> blocks, std::size_t limit) {
    const auto word = [&](std::size_t at) {
        std::uint32_t value = 0;
        std::memcpy(&value, &blocks[at], sizeof value);
        return value;
    };
    const bool pcap = format == FileFormat::pcap;
    Salvage result;
    for (std::size_t at = 0, end = 0; at < blocks.size(); at = end) {
        end = at + (pcap ? format::pcap_record_header_size + word(at + 8) : word(at + 4));
        if (end <= limit) {
            result.length = end;
        } else if (pcap || word(at) == pcapng::enhanced_packet_block) {
            ++result.lost_packets[pcap ? 0 : word(at + 8)];
        } else if (word(at) == pcapng::interface_description_block) {
            ++result.lost_interfaces;
        }
    }
    return result;
}

}  // namespace rdmascope::capture
