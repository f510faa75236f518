// Builds frames for tests. It shares no code with dissector/wire, so that each checks the other.
//
//     const Sender a{.host = 1, .qpn = 0x11, .peer_host = 2, .peer_qpn = 0x22};
//     const Sender b = a.peer();
//     for (const Draft& draft : {a.write(7), a.write(9).ip_id(3), b.nak(8)}) use(encode(draft));
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <vector>

namespace rdmascope::testing {

using Bytes = std::vector<std::uint8_t>;

/// RC opcodes. Add `uc`, `ud` or `xrc` for the other transports.
namespace op {
inline constexpr std::uint8_t send_first = 0x00, send_middle = 0x01, send_last = 0x02;
inline constexpr std::uint8_t send_last_immediate = 0x03, send_only = 0x04, send_only_immediate = 0x05;
inline constexpr std::uint8_t write_first = 0x06, write_middle = 0x07, write_last = 0x08;
inline constexpr std::uint8_t write_last_immediate = 0x09, write_only = 0x0a, write_only_immediate = 0x0b;
inline constexpr std::uint8_t read_request = 0x0c, response_first = 0x0d, response_middle = 0x0e;
inline constexpr std::uint8_t response_last = 0x0f, response_only = 0x10, acknowledge = 0x11;
inline constexpr std::uint8_t atomic_acknowledge = 0x12, compare_swap = 0x13, fetch_add = 0x14;
inline constexpr std::uint8_t send_last_invalidate = 0x16, send_only_invalidate = 0x17;
inline constexpr std::uint8_t flush = 0x1c, atomic_write = 0x1d;
inline constexpr std::uint8_t rc = 0x00, uc = 0x20, ud = 0x60, xrc = 0xa0, cnp = 0x81;
}  // namespace op

/// Host n is 192.0.2.0 + n, 2001:db8::n (also as a GID), or LID n.
enum class Fabric : std::uint8_t { ipv4, ipv6, roce_v1, infiniband, infiniband_grh };

/// The pcap link type of a fabric's frames: Ethernet, or 247 for frames that begin with the LRH.
constexpr std::uint32_t link_type(Fabric fabric) { return fabric >= Fabric::infiniband ? 247 : 1; }

/// One packet, before it is turned into bytes. Extension headers follow from the opcode.
struct Draft {
    Fabric fabric = Fabric::ipv4;
    std::uint32_t source = 1;
    std::uint32_t destination = 2;
    std::uint32_t destination_qp = 0;
    /// In the DETH.
    std::uint32_t source_qp = 0;
    std::uint8_t opcode = op::write_only;
    /// Only the low 24 bits are sent, so tests may count across the wrap.
    std::uint32_t psn = 0;
    bool ack_request = false;
    /// `data`, then zeros up to this length.
    std::uint32_t payload_length = 0;
    Bytes data;
    std::uint64_t virtual_address = 0x7f00'0000'0000;
    std::uint32_t r_key = 0x1234;
    std::uint32_t dma_length = 0;
    std::uint8_t syndrome = 0;
    std::uint32_t message_number = 0;
    std::uint16_t identification = 0;
    std::uint16_t source_port = 49152;
    std::uint8_t traffic_class = 0x02;
    std::uint8_t hop_limit = 64;
    std::uint16_t p_key = 0xffff;
    bool wrong_icrc = false;

    // Each returns a changed copy.
    Draft msn(std::uint32_t value) const { return with(&Draft::message_number, value); }
    Draft ip_id(std::uint16_t value) const { return with(&Draft::identification, value); }
    Draft port(std::uint16_t value) const { return with(&Draft::source_port, value); }
    Draft payload(std::uint32_t length) const { return with(&Draft::payload_length, length); }
    Draft address(std::uint64_t value) const { return with(&Draft::virtual_address, value); }
    Draft congested() const { return with(&Draft::traffic_class, traffic_class | 3); }
    Draft corrupted() const { return with(&Draft::wrong_icrc, true); }
    Draft carrying(Bytes bytes) const;

    template <typename Member, typename Value>
    Draft with(Member Draft::*member, Value value) const {
        Draft copy = *this;
        copy.*member = static_cast<Member>(value);
        return copy;
    }
};

/// The whole frame with its ICRC. Native InfiniBand frames end with two bytes in place of the VCRC.
Bytes encode(const Draft& draft);
/// Puts at most `snap` bytes into `frame`, and returns the length on the wire. Fast when the ICRC is cut off.
std::uint32_t encode(const Draft& draft, Bytes& frame,
                     std::uint32_t snap = std::numeric_limits<std::uint32_t>::max());
/// Bytes from the start of the frame to the payload.
std::uint32_t headers_length(const Draft& draft);

/// A priority flow control frame that pauses one priority.
Bytes pfc_frame(std::uint32_t host, unsigned priority, std::uint16_t quanta);
/// An 802.3x frame, which pauses all.
Bytes pause_frame(std::uint32_t host, std::uint16_t quanta);

/// What a CM REQ announces, besides the QP.
struct ConnectParameters {
    /// The PSN that the *peer* will send first.
    std::uint32_t starting_psn = 0;
    std::uint32_t mtu = 1024;
    std::uint8_t ack_timeout = 14;
    std::uint8_t retry_count = 7;
    std::uint8_t rnr_retry_count = 7;
    std::uint64_t service_id = 0x0106'4e51;
    std::uint8_t responder_resources = 16;
};

/// One end of a connection, and the packets that it can send.
struct Sender {
    std::uint32_t host = 1;
    std::uint32_t qpn = 0x11;
    std::uint32_t peer_host = 2;
    std::uint32_t peer_qpn = 0x22;
    std::uint32_t mtu = 1024;
    Fabric fabric = Fabric::ipv4;
    std::uint8_t transport = op::rc;
    std::uint16_t port = 49152;

    Sender peer() const { return {peer_host, peer_qpn, host, qpn, mtu, fabric, transport, port}; }

    /// Any opcode; `transport` is added to those below 0x20.
    Draft packet(std::uint8_t opcode, std::uint32_t psn, std::uint32_t payload_length = 0) const;

    // Messages of one packet.
    Draft send(std::uint32_t psn, std::uint32_t length = 64) const;
    Draft write(std::uint32_t psn, std::uint32_t length = 64) const;
    Draft read(std::uint32_t psn, std::uint32_t length = 64) const;
    Draft fetch_add(std::uint32_t psn) const;
    Draft response(std::uint32_t psn, std::uint32_t length = 64) const;

    // Packet `index` of a message of `length` bytes that starts at `psn`, cut at `mtu`.
    Draft send_part(std::uint32_t psn, std::uint32_t length, std::uint32_t index) const;
    Draft write_part(std::uint32_t psn, std::uint32_t length, std::uint32_t index) const;
    Draft response_part(std::uint32_t psn, std::uint32_t length, std::uint32_t index) const;

    // All packets of such a message.
    std::vector<Draft> send_message(std::uint32_t psn, std::uint32_t length) const;
    std::vector<Draft> write_message(std::uint32_t psn, std::uint32_t length) const;
    std::vector<Draft> response_message(std::uint32_t psn, std::uint32_t length) const;
    std::uint32_t packets_for(std::uint32_t length) const { return length == 0 ? 1 : (length - 1) / mtu + 1; }

    Draft ack(std::uint32_t psn) const;
    Draft atomic_ack(std::uint32_t psn) const;
    /// Code 0 is a sequence error, 1 an invalid request, 2 an access error, 3 an operational error.
    Draft nak(std::uint32_t psn, std::uint8_t code = 0) const;
    Draft rnr_nak(std::uint32_t psn, std::uint8_t timer = 12) const;
    Draft cnp() const;

    // Connection management. Each end's communication ID follows from its host and QP number.
    Draft cm_req(const ConnectParameters& parameters) const;
    Draft cm_rep(std::uint32_t starting_psn, std::uint8_t rnr_retry_count = 7,
                 std::uint8_t responder_resources = 16) const;
    Draft cm_mra() const;
    Draft cm_rtu() const;
    Draft cm_rej(std::uint16_t reason) const;
    Draft cm_dreq() const;
    Draft cm_drep() const;
};

}  // namespace rdmascope::testing
