// Communication Management messages, which travel as MADs to QP 1.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "dissector/wire/packet.hpp"

namespace rdmascope::wire {

/// The MAD's attribute ID.
enum class CmType : std::uint16_t { req = 0x10, mra, rej, rep, rtu, dreq, drep };

/// A field is empty where the type has none, or the snap length cut it off.
struct CmMessage {
    CmType type{};
    std::uint32_t local_id = 0;
    /// 0 in a REQ.
    std::uint32_t remote_id = 0;
    /// The sender's QP.
    std::optional<std::uint32_t> qpn;
    /// The PSN that the sender expects first: what its *peer* starts with.
    std::optional<std::uint32_t> starting_psn;
    std::optional<std::uint32_t> path_mtu;
    std::optional<std::uint8_t> retry_count;
    /// The exponent n of 4.096 us x 2^n.
    std::optional<std::uint8_t> ack_timeout;
    std::optional<std::uint16_t> reject_reason;
};

std::optional<CmMessage> parse_cm(const Packet& packet);

std::string reject_reason_name(std::uint16_t reason);

}  // namespace rdmascope::wire
