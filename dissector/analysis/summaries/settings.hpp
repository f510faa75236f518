// What the headers and CM show of how one end of a connection is set up.
#pragma once

#include <optional>

#include "dissector/wire/packet.hpp"

namespace rdmascope::analysis {

/// What an end sent with, by the headers around the BTH of one packet. Empty where that packet has no such
/// field.
struct Envelope {
    wire::Network network = wire::Network::roce_v2;
    std::optional<std::uint8_t> dscp;
    bool is_ecn_capable = false;
    std::optional<std::uint8_t> hop_limit;
    std::optional<std::uint8_t> priority;
    std::optional<std::uint16_t> vlan;
    /// Also empty if it changes from packet to packet.
    std::optional<std::uint16_t> source_port;
    std::uint16_t p_key = 0;
    /// 0 for none.
    std::uint32_t vni = 0;

    static Envelope of(const wire::Packet& packet) {
        const bool is_routable = !packet.source.is_lid(), has_udp = packet.network == wire::Network::roce_v2;
        return {.network = packet.network,
                .dscp = is_routable ? std::optional<std::uint8_t>(packet.traffic_class >> 2) : std::nullopt,
                .is_ecn_capable = has_udp && (packet.traffic_class & 3) != 0,
                .hop_limit = is_routable ? std::optional(packet.hop_limit) : std::nullopt,
                .priority = packet.link.priority,
                .vlan = packet.link.vlan,
                .source_port = has_udp ? std::optional(packet.source_port) : std::nullopt,
                .p_key = packet.p_key(),
                .vni = packet.link.vni};
    }

    bool operator==(const Envelope&) const = default;
};

/// The limits that CM set for one end's requests. See wire::CmMessage.
struct CmLimits {
    std::optional<std::uint8_t> ack_timeout;
    std::optional<std::uint8_t> retry_count;
    std::optional<std::uint8_t> rnr_retry_count;
    /// READs and atomics that may be outstanding.
    std::optional<std::uint8_t> fetches;

    bool operator==(const CmLimits&) const = default;
};

/// An end's first request and first response in the capture. They show whether the two ends began at one PSN.
struct Opening {
    enum class Request : std::uint8_t { none, starts_message, within_message };
    enum class Response : std::uint8_t { none, ack, sequence_nak, other };

    std::uint32_t request_psn = 0;
    std::uint32_t response_psn = 0;
    Request request = Request::none;
    Response response = Response::none;
    /// By that response's MSN, the end had not completed any message yet.
    bool was_fresh = false;

    bool operator==(const Opening&) const = default;
};

}  // namespace rdmascope::analysis
