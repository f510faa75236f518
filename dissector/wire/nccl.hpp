// NCCL's clear-to-send (CTS): a small WRITE by which a receiver tells the sender where to put its data.
#pragma once

#include <cstdint>
#include <optional>

#include "dissector/wire/packet.hpp"

namespace rdmascope::wire {

/// Its first entry.
struct ClearToSend {
    std::uint64_t address = 0;
    std::uint32_t size = 0;
    /// The rank of the peer that is to send.
    std::uint32_t tag = 0;
    /// Counts the connection's CTSs from 1.
    std::uint64_t index = 0;

    bool operator==(const ClearToSend&) const = default;
};

/// One to eight entries of 32 or 64 bytes.
constexpr bool has_size_of_clear_to_send(std::uint32_t payload_length) {
    return payload_length - 1 < 8 * 64 && payload_length % 32 == 0;
}

/// For a WRITE Only.
std::optional<ClearToSend> parse_clear_to_send(const Packet& packet);

}  // namespace rdmascope::wire
