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
    /// For both sides.
    std::optional<std::uint8_t> retry_count;
    // The next three bind the side that receives the message, when it sends requests.
    /// The exponent n of 4.096 us x 2^n.
    std::optional<std::uint8_t> ack_timeout;
    /// 7 is no limit.
    std::optional<std::uint8_t> rnr_retry_count;
    /// How many READs and atomics may be outstanding.
    std::optional<std::uint8_t> responder_resources;
    /// In a REQ: what it asks to be connected to.
    std::uint64_t service_id = 0;
    /// In a DREQ: the QP of the side that receives it.
    std::optional<std::uint32_t> remote_qpn;
    std::optional<std::uint16_t> reject_reason;
    /// For a REJ: whether it answers a REQ.
    bool rejects_request = false;
};

/// The REJ reasons that the analysis tells apart.
namespace reject_reason {
inline constexpr std::uint16_t timeout = 4, invalid_service_id = 8, port_and_cm_redirect = 24,
                               port_redirect = 25, consumer = 28;
}

inline constexpr std::uint8_t endless_rnr_retries = 7;

/// The port in a service ID of the RDMA IP CM service.
std::optional<std::uint16_t> port_of_service(std::uint64_t service_id);

std::optional<CmMessage> parse_cm(const Packet& packet);

std::string reject_reason_name(std::uint16_t reason);

}  // namespace rdmascope::wire
