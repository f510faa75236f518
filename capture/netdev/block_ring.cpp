#include "capture/netdev/block_ring.hpp"

#include <arpa/inet.h>
#include <linux/if_ether.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <system_error>

#include "capture/netdev/sources.hpp"

namespace rdmascope::capture::netdev {
namespace {

/// One wake-up for each block.
constexpr std::uint32_t block_size = 1 << 20;
constexpr std::uint32_t fewest_blocks = 4;
constexpr unsigned vlan_tag_size = 4;
constexpr std::size_t addresses_size = 2 * ETH_ALEN;
/// Each header says where the next one is, so the processor cannot look ahead by itself.
constexpr std::uint32_t prefetch_packets = 32;

[[noreturn]] void throw_errno() { throw std::system_error(errno, std::generic_category()); }

/// The kernel or the NIC has moved the outer VLAN tag into the header. It goes back, into the reserved room.
void restore_vlan_tag(const tpacket3_hdr& header, std::uint8_t* frame, Record& record) {
    const bool has_tpid = (header.tp_status & TP_STATUS_VLAN_TPID_VALID) != 0;
    const std::array<std::uint16_t, 2> tag{htons(has_tpid ? header.hv1.tp_vlan_tpid : ETH_P_8021Q),
                                           htons(header.hv1.tp_vlan_tci)};
    record.wire_length += vlan_tag_size;
    if (header.tp_snaplen < addresses_size) return;
    std::uint8_t* start = frame - vlan_tag_size;
    std::memmove(start, frame, addresses_size);
    std::memcpy(start + addresses_size, tag.data(), vlan_tag_size);
    record.data = {start, header.tp_snaplen + vlan_tag_size};
}

}  // namespace

BlockRing::BlockRing(int socket) : block_count_(ring_bytes / block_size) {
    if (setsockopt(socket, SOL_PACKET, PACKET_RESERVE, &vlan_tag_size, sizeof vlan_tag_size) != 0)
        throw_errno();
    for (;; block_count_ /= 2) {
        // Packets of any length share a block; the kernel only checks that the frame numbers add up.
        const tpacket_req3 request{.tp_block_size = block_size,
                                   .tp_block_nr = block_count_,
                                   .tp_frame_size = block_size,
                                   .tp_frame_nr = block_count_,
                                   .tp_retire_blk_tov = block_timeout.count()};
        if (setsockopt(socket, SOL_PACKET, PACKET_RX_RING, &request, sizeof request) == 0) break;
        if (errno != ENOMEM || block_count_ == fewest_blocks) throw_errno();
    }
    void* memory =
        mmap(nullptr, std::size_t{block_count_} * block_size, PROT_READ | PROT_WRITE, MAP_SHARED, socket, 0);
    if (memory == MAP_FAILED) throw_errno();
    memory_ = static_cast<std::uint8_t*>(memory);
}

BlockRing::~BlockRing() { munmap(memory_, std::size_t{block_count_} * block_size); }

tpacket_hdr_v1& BlockRing::block(std::uint32_t index) const {
    return reinterpret_cast<tpacket_block_desc*>(memory_ + std::size_t{index} * block_size)->hdr.bh1;
}

bool BlockRing::take_block() {
    tpacket_hdr_v1& header = block(current_);
    // Acquire: the kernel writes the packets before the status.
    if ((std::atomic_ref(header.block_status).load(std::memory_order_acquire) & TP_STATUS_USER) == 0)
        return false;
    packet_ = memory_ + std::size_t{current_} * block_size + header.offset_to_first_pkt;
    packets_left_ = header.num_pkts;
    return true;
}

void BlockRing::release_block() {
    tpacket_hdr_v1& header = block(current_);
    std::atomic_ref(header.num_pkts).store(0, std::memory_order_relaxed);  // For has_open_block().
    // Release: our reads must be over before the kernel writes here again.
    std::atomic_ref(header.block_status).store(TP_STATUS_KERNEL, std::memory_order_release);
    current_ = (current_ + 1) % block_count_;
    packet_ = nullptr;
}

bool BlockRing::has_open_block() const {
    for (std::uint32_t index = 0; index < block_count_; ++index) {
        tpacket_hdr_v1& header = block(index);
        if (std::atomic_ref(header.block_status).load() == TP_STATUS_KERNEL &&
            std::atomic_ref(header.num_pkts).load() != 0) {
            return true;
        }
    }
    return false;
}

std::span<const Record> BlockRing::next() {
    while (packets_left_ == 0) {
        if (packet_ != nullptr) release_block();
        if (!take_block()) return {};
    }
    const std::span records = std::span(batch_).first(std::min<std::size_t>(packets_left_, batch_.size()));
    packets_left_ -= records.size();
    std::uint8_t* packet = packet_;
    for (Record& record : records) {
        const auto& header = *reinterpret_cast<const tpacket3_hdr*>(packet);
        const std::uint8_t* ahead = packet + prefetch_packets * header.tp_next_offset;
#pragma GCC unroll 4
        for (const int line : {0, 64, 128, 192}) __builtin_prefetch(ahead + line, 0, 2);

        std::uint8_t* frame = packet + header.tp_mac;
        record.data = {frame, header.tp_snaplen};
        record.wire_length = header.tp_len;
        record.time = std::int64_t{header.tp_sec} * 1'000'000'000 + header.tp_nsec;
        if ((header.tp_status & TP_STATUS_VLAN_VALID) != 0) restore_vlan_tag(header, frame, record);
        packet += header.tp_next_offset;
    }
    packet_ = packet;
    return records;
}

}  // namespace rdmascope::capture::netdev
