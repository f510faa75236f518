#include "dissector/wire/nccl.hpp"

namespace rdmascope::wire {
namespace {

/// Offsets in an entry, which begins with the address and the size. The tag follows the count.
struct EntryLayout {
    std::uint32_t length;
    std::uint32_t key_at;
    std::uint32_t count_at;
    std::uint32_t index_at;
};

/// Those of NCCL 2.18, 2.20, 2.27 and 2.30. They are in the host's byte order, taken to be little-endian.
constexpr std::array<EntryLayout, 4> entry_layouts{
    {{32, 12, 16, 24}, {64, 12, 20, 32}, {64, 16, 32, 40}, {64, 16, 48, 56}}};

}  // namespace

std::optional<ClearToSend> parse_clear_to_send(const Packet& packet) {
    using boost::endian::load_little_u32, boost::endian::load_little_u64;
    constexpr std::uint64_t lowest_pointer = 1ULL << 20, highest_pointer = 1ULL << 57;
    constexpr std::uint64_t most_ranks = 1 << 20, highest_index = 1ULL << 40, most_entries = 8, slot = 32;
    const Bytes bytes = packet.payload();
    if (packet.info.immediate_at != 0 || !packet.has_extension || packet.remote.virtual_address % slot != 0)
        return std::nullopt;
    for (const EntryLayout& layout : entry_layouts) {
        if (bytes.size() < layout.index_at + sizeof(std::uint64_t)) continue;
        const std::uint64_t count = load_little_u32(&bytes[layout.count_at]);
        const ClearToSend entry{load_little_u64(bytes.data()), load_little_u32(&bytes[8]),
                                load_little_u32(&bytes[layout.count_at + 4]),
                                load_little_u64(&bytes[layout.index_at])};
        if (count <= most_entries && count * layout.length == packet.payload_length &&
            entry.address >= lowest_pointer && entry.address < highest_pointer && entry.tag < most_ranks &&
            entry.index - 1 < highest_index && load_little_u32(&bytes[layout.key_at]) != 0)
            return entry;
    }
    return std::nullopt;
}

}  // namespace rdmascope::wire
