// A packet socket's TPACKET_V3 ring: the kernel fills blocks, and we read them in turn.
#pragma once

#include <linux/if_packet.h>

#include <array>
#include <cstdint>
#include <span>

#include "capture/record.hpp"

namespace rdmascope::capture::netdev {

class BlockRing {
public:
    /// Sets the ring up on a socket that is not bound yet. Throws std::system_error.
    explicit BlockRing(int socket);
    BlockRing(const BlockRing&) = delete;
    BlockRing& operator=(const BlockRing&) = delete;
    ~BlockRing();

    /// The next few packets, which last until the next call. For the polling thread only.
    std::span<const Record> next();
    /// Whether the kernel holds packets in a block that it has not handed over yet. For any thread.
    bool has_open_block() const;

private:
    tpacket_hdr_v1& block(std::uint32_t index) const;
    bool take_block();
    void release_block();

    std::uint8_t* memory_ = nullptr;
    std::uint32_t block_count_;
    std::uint32_t current_ = 0;
    /// Null unless we own the current block.
    std::uint8_t* packet_ = nullptr;
    std::uint32_t packets_left_ = 0;
    /// Few enough that their bytes are still in the first-level cache when the caller copies them.
    std::array<Record, 64> batch_;
};

}  // namespace rdmascope::capture::netdev
