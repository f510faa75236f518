// The packets that one end of a connection can send.
#include <algorithm>
#include <bit>
#include <utility>

#include "tests/support/frames.hpp"
#include "tests/support/put.hpp"

namespace rdmascope::testing {
namespace {

struct Opcodes {
    std::uint8_t only, first, middle, last;
};

Draft part(const Sender& sender, Opcodes opcodes, std::uint32_t psn, std::uint32_t length,
           std::uint32_t index) {
    const bool last = index + 1 == sender.packets_for(length);
    const std::uint8_t opcode = index == 0 ? (last ? opcodes.only : opcodes.first)
                                : last     ? opcodes.last
                                           : opcodes.middle;
    Draft draft = sender.packet(opcode, psn + index, last ? length - index * sender.mtu : sender.mtu);
    draft.dma_length = length;
    return draft;
}

using Part = Draft (Sender::*)(std::uint32_t, std::uint32_t, std::uint32_t) const;

std::vector<Draft> message(const Sender& sender, Part make, std::uint32_t psn, std::uint32_t length) {
    std::vector<Draft> drafts(sender.packets_for(length));
    for (std::uint32_t index = 0; index < drafts.size(); ++index)
        drafts[index] = (sender.*make)(psn, length, index);
    return drafts;
}

/// Where a CM message's own fields begin in its MAD.
constexpr std::size_t cm = 24;

std::uint32_t communication_id(std::uint32_t host, std::uint32_t qpn) { return host << 24 | qpn; }

Draft cm_message(const Sender& sender, std::uint16_t attribute) {
    Draft draft = sender.packet(op::ud + op::send_only, 0).carrying(Bytes(256));
    draft.ack_request = false;
    draft.destination_qp = draft.source_qp = 1;
    const std::uint32_t local = communication_id(sender.host, sender.qpn);
    const std::uint32_t remote = communication_id(sender.peer_host, sender.peer_qpn);
    put(&draft.data[0], 0x01'07'02'03, 4);  // base version, class, class version, method Send
    put(&draft.data[8], local ^ remote, 8);
    put(&draft.data[16], attribute, 2);
    put(&draft.data[cm], local, 4);
    put(&draft.data[cm + 4], remote, 4);
    return draft;
}

void put_gid(std::uint8_t* at, Fabric fabric, std::uint32_t host) {
    if (fabric == Fabric::ipv4) {
        put(at + 10, 0xffff'c000'0200 + host, 6);
    } else {
        put(at, 0x2001'0db8, 4);
        put(at + 12, host, 4);
    }
}

}  // namespace

Draft Draft::carrying(Bytes bytes) const {
    Draft copy = *this;
    copy.payload_length = std::max<std::uint32_t>(payload_length, bytes.size());
    copy.data = std::move(bytes);
    return copy;
}

Draft Sender::packet(std::uint8_t opcode, std::uint32_t psn, std::uint32_t payload_length) const {
    const int code = opcode & 0x1f;
    const bool is_response = code >= op::response_first && code <= op::atomic_acknowledge;
    const bool goes_on = code == op::send_first || code == op::send_middle || code == op::write_first ||
                         code == op::write_middle;
    return {.fabric = fabric,
            .source = host,
            .destination = peer_host,
            .destination_qp = peer_qpn,
            .source_qp = qpn,
            .opcode = static_cast<std::uint8_t>(opcode < 0x20 ? opcode + transport : opcode),
            .psn = psn,
            .ack_request = !is_response && !goes_on && (transport == op::rc || transport == op::xrc),
            .payload_length = payload_length,
            .dma_length = payload_length,
            .syndrome = 0x1f,
            .source_port = port};
}

Draft Sender::send(std::uint32_t psn, std::uint32_t length) const {
    return packet(op::send_only, psn, length);
}
Draft Sender::write(std::uint32_t psn, std::uint32_t length) const {
    return packet(op::write_only, psn, length);
}
Draft Sender::read(std::uint32_t psn, std::uint32_t length) const {
    return packet(op::read_request, psn).with(&Draft::dma_length, length);
}
Draft Sender::fetch_add(std::uint32_t psn) const { return packet(op::fetch_add, psn); }
Draft Sender::response(std::uint32_t psn, std::uint32_t length) const {
    return packet(op::response_only, psn, length);
}

Draft Sender::send_part(std::uint32_t psn, std::uint32_t length, std::uint32_t index) const {
    return part(*this, {op::send_only, op::send_first, op::send_middle, op::send_last}, psn, length, index);
}
Draft Sender::write_part(std::uint32_t psn, std::uint32_t length, std::uint32_t index) const {
    return part(*this, {op::write_only, op::write_first, op::write_middle, op::write_last}, psn, length,
                index);
}
Draft Sender::response_part(std::uint32_t psn, std::uint32_t length, std::uint32_t index) const {
    return part(*this, {op::response_only, op::response_first, op::response_middle, op::response_last}, psn,
                length, index);
}

std::vector<Draft> Sender::send_message(std::uint32_t psn, std::uint32_t length) const {
    return message(*this, &Sender::send_part, psn, length);
}
std::vector<Draft> Sender::write_message(std::uint32_t psn, std::uint32_t length) const {
    return message(*this, &Sender::write_part, psn, length);
}
std::vector<Draft> Sender::response_message(std::uint32_t psn, std::uint32_t length) const {
    return message(*this, &Sender::response_part, psn, length);
}

Draft Sender::ack(std::uint32_t psn) const { return packet(op::acknowledge, psn); }
Draft Sender::atomic_ack(std::uint32_t psn) const { return packet(op::atomic_acknowledge, psn); }
Draft Sender::nak(std::uint32_t psn, std::uint8_t code) const {
    return ack(psn).with(&Draft::syndrome, 0x60 | code);
}
Draft Sender::rnr_nak(std::uint32_t psn, std::uint8_t timer) const {
    return ack(psn).with(&Draft::syndrome, 0x20 | timer);
}
Draft Sender::cnp() const { return packet(op::cnp, 0); }

Draft Sender::cm_req(const ConnectParameters& parameters) const {
    Draft draft = cm_message(*this, 0x10);
    std::uint8_t* req = &draft.data[cm];
    put(req + 4, 0, 4);
    put(req + 8, parameters.service_id, 8);
    put(req + 32, qpn, 3);
    req[35] = parameters.responder_resources;
    req[43] = 20 << 3 | (transport == op::uc ? 1 : transport == op::xrc ? 3 : 0) << 1;
    put(req + 44, parameters.starting_psn, 3);
    req[47] = 20 << 3 | parameters.retry_count;
    put(req + 48, 0xffff, 2);
    req[50] = (std::countr_zero(parameters.mtu) - 7) << 4 | parameters.rnr_retry_count;
    req[51] = 15 << 4 | (transport == op::xrc ? 1 : 0);
    const bool has_lids = fabric >= Fabric::infiniband;
    put(req + 52, has_lids ? host : 0xffff, 2);
    put(req + 54, has_lids ? peer_host : 0xffff, 2);
    put_gid(req + 56, fabric, host);
    put_gid(req + 72, fabric, peer_host);
    req[95] = parameters.ack_timeout << 3;
    return draft;
}

Draft Sender::cm_rep(std::uint32_t starting_psn, std::uint8_t rnr_retry_count,
                     std::uint8_t responder_resources) const {
    Draft draft = cm_message(*this, 0x13);
    put(&draft.data[cm + (transport == op::xrc ? 16 : 12)], qpn, 3);
    put(&draft.data[cm + 20], starting_psn, 3);
    draft.data[cm + 24] = responder_resources;
    draft.data[cm + 27] = rnr_retry_count << 5;
    return draft;
}

Draft Sender::cm_mra() const { return cm_message(*this, 0x11); }

Draft Sender::cm_rtu() const { return cm_message(*this, 0x14); }

Draft Sender::cm_rej(std::uint16_t reason) const {
    Draft draft = cm_message(*this, 0x12);
    put(&draft.data[cm + 10], reason, 2);
    return draft;
}

Draft Sender::cm_dreq() const {
    Draft draft = cm_message(*this, 0x15);
    put(&draft.data[cm + 8], peer_qpn, 3);
    return draft;
}

Draft Sender::cm_drep() const { return cm_message(*this, 0x16); }

}  // namespace rdmascope::testing
