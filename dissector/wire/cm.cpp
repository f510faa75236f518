#include "dissector/wire/cm.hpp"

#include "dissector/wire/bytes.hpp"

namespace rdmascope::wire {
namespace {

constexpr std::size_t mad_header_length = 24;
constexpr std::uint8_t cm_class = 0x07;

std::optional<std::uint32_t> high24(Bytes data, std::size_t at) {
    return data.size() >= at + 4 ? std::optional(be32(&data[at]) >> 8) : std::nullopt;
}

void parse_req(Bytes data, CmMessage& message) {
    message.remote_id = 0;
    message.qpn = high24(data, 32);
    message.starting_psn = high24(data, 44);
    if (data.size() >= 16) message.service_id = be64(&data[8]);
    // XRC's passive side sends no requests, and the limits for it are left at 0.
    constexpr unsigned extended_transport = 3;
    if (data.size() > 47 && (data[43] >> 1 & 3) != extended_transport) {
        message.responder_resources = data[35];
        message.retry_count = data[47] & 7;
        if (data.size() > 50) message.rnr_retry_count = data[50] & 7;
    }
    if (data.size() > 50) {
        const unsigned code = data[50] >> 4;
        if (code >= 1 && code <= 5) message.path_mtu = 128U << code;
    }
    if (data.size() > 95) message.ack_timeout = data[95] >> 3;
}

void parse_rep(Bytes data, CmMessage& message) {
    message.qpn = high24(data, 12);
    // XRC names its QP in the field for the EE context.
    if (message.qpn == 0U) message.qpn = high24(data, 16);
    message.starting_psn = high24(data, 20);
    if (data.size() <= 27) return;
    message.responder_resources = data[24];
    message.rnr_retry_count = data[27] >> 5;
}

}  // namespace

std::optional<CmMessage> parse_cm(const Packet& packet) {
    if (packet.destination_qp != 1 || packet.info.transport != Transport::ud) return std::nullopt;
    const Bytes mad = packet.payload();
    if (mad.size() < mad_header_length + 8 || mad[1] != cm_class) return std::nullopt;
    const auto type = static_cast<CmType>(be16(&mad[16]));
    if (type < CmType::req || type > CmType::drep) return std::nullopt;

    const Bytes data = mad.subspan(mad_header_length);
    CmMessage message{.type = type, .local_id = be32(data.data()), .remote_id = be32(&data[4])};
    if (type == CmType::req) parse_req(data, message);
    if (type == CmType::rep) parse_rep(data, message);
    if (type == CmType::dreq) message.remote_qpn = high24(data, 8);
    if (type == CmType::rej && data.size() >= 12) {
        message.rejects_request = data[8] >> 6 == 0;
        message.reject_reason = be16(&data[10]);
    }
    return message;
}

std::optional<std::uint16_t> port_of_service(std::uint64_t service_id) {
    constexpr std::uint64_t ip_service = 1;
    return service_id >> 24 == ip_service ? std::optional<std::uint16_t>(service_id & 0xffff) : std::nullopt;
}

std::string reject_reason_name(std::uint16_t reason) {
    switch (reason) {
        case 1: return "no QP available";
        case 3: return "no resources available";
        case 4: return "timeout";
        case 5: return "unsupported request";
        case 6: return "invalid communication ID";
        case 7: return "invalid communication instance";
        case 8: return "invalid service ID: nothing listens on that port";
        case 9: return "invalid transport service type";
        case 10: return "stale connection";
        case 12: return "primary remote GID rejected";
        case 13: return "primary remote LID rejected";
        case 14: return "invalid primary SL";
        case 15: return "invalid primary traffic class";
        case 16: return "invalid primary hop limit";
        case 17: return "invalid primary packet rate";
        case 24: return "port and CM redirection";
        case 25: return "port redirection";
        case 26: return "invalid path MTU";
        case 27: return "insufficient responder resources";
        case 28: return "consumer reject";
        case 29: return "invalid RNR retry count";
        case 30: return "duplicate local communication ID";
        case 31: return "unsupported class version";
        case 32: return "invalid primary flow label";
        default: return "reason " + std::to_string(reason);
    }
}

}  // namespace rdmascope::wire
