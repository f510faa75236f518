#include "dissector/wire/iwarp.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string_view>

namespace rdmascope::wire {
namespace {

constexpr std::size_t length_field = 2, crc_length = 4, tagged_header = 14, untagged_header = 18;
constexpr std::uint8_t terminate_opcode = 7;

/// One DDP segment in its MPA framing.
struct Fpdu {
    /// With the length field, the pad and the CRC.
    std::size_t length;
    std::uint8_t opcode;
};

std::optional<Fpdu> read_fpdu(Bytes bytes) {
    constexpr std::uint8_t tagged = 0x80, last = 0x40, ddp_version_1 = 0x01, rdmap_version_1 = 0x40;
    constexpr std::uint8_t write = 0, read_response = 2, highest_opcode = 0x0b;
    if (bytes.size() < length_field + 2) return std::nullopt;
    const std::size_t length = be16(bytes.data());
    const std::uint8_t ddp = bytes[2], opcode = bytes[3] & 15;
    const bool is_tagged = (ddp & tagged) != 0;
    if ((ddp & ~(tagged | last)) != ddp_version_1 || (bytes[3] & 0xf0) != rdmap_version_1 ||
        opcode > highest_opcode || is_tagged != (opcode == write || opcode == read_response) ||
        length < (is_tagged ? tagged_header : untagged_header))
        return std::nullopt;
    return Fpdu{(length_field + length + 3) / 4 * 4 + crc_length, opcode};
}

std::string_view pick(std::initializer_list<std::string_view> names, std::size_t index) {
    return index < names.size() ? names.begin()[index] : "";
}

std::string_view meaning(const Terminate& terminate) {
    constexpr std::uint8_t rdmap = 0, ddp = 1, mpa = 2, catastrophe = 0, tagged = 1;
    if (terminate.layer == mpa) {
        return pick({"", "the TCP connection was lost", "wrong CRC", "wrong marker", "invalid start frame",
                     "a local failure", "too few READ resources", "no ready-to-receive message in common"},
                    terminate.code);
    }
    if (terminate.layer != rdmap && terminate.layer != ddp) return "";
    if (terminate.type == catastrophe) return "a local failure";
    if (terminate.layer == rdmap) {
        return pick(
            {"invalid STag", "outside the memory region", "access not allowed", "STag of another stream",
             "the offset wraps", "wrong version", "unexpected opcode", "a failure of this stream",
             "a failure of the adapter", "the STag cannot be invalidated"},
            terminate.code);
    }
    if (terminate.type == tagged) {
        return pick({"invalid STag", "outside the memory region", "STag of another stream",
                     "the offset wraps", "wrong version"},
                    terminate.code);
    }
    return pick({"", "invalid queue number", "no receive buffer was posted", "MSN out of range",
                 "invalid offset", "the message is too long for the receive buffer", "wrong version"},
                terminate.code);
}

}  // namespace

std::optional<TcpSegment> parse_tcp(const Other& other) {
    constexpr std::size_t shortest_header = 20;
    constexpr std::uint8_t syn = 0x02;
    const Bytes body = other.body;
    if (other.kind != Other::Kind::tcp || body.size() < shortest_header) return std::nullopt;
    const std::uint32_t header = (body[12] >> 4) * 4;
    if (header < shortest_header || header > other.length) return std::nullopt;
    return TcpSegment{be32(&body[4]), (body[13] & syn) != 0, other.length - header,
                      body.subspan(std::min<std::size_t>(header, body.size()))};
}

std::optional<MpaFrame> parse_mpa_frame(const TcpSegment& segment) {
    constexpr std::string_view request_key = "MPA ID Req Frame", reply_key = "MPA ID Rep Frame";
    constexpr std::size_t flags_at = 16, ird_at = 20, ord_at = 22;
    constexpr std::uint8_t reject = 0x20, enhanced = 0x10, first_bit = 0x80, second_bit = 0x40;
    const Bytes bytes = segment.payload;
    if (bytes.size() <= flags_at) return std::nullopt;
    const bool is_reply = std::ranges::equal(bytes.first(flags_at), reply_key);
    if (!is_reply && !std::ranges::equal(bytes.first(flags_at), request_key)) return std::nullopt;

    MpaFrame frame{is_reply, is_reply && (bytes[flags_at] & reject) != 0};
    const bool is_peer_to_peer = is_reply && bytes.size() > ord_at && (bytes[flags_at] & enhanced) != 0 &&
                                 (bytes[ird_at] & first_bit) != 0;
    if (!is_peer_to_peer) return frame;
    const bool send = bytes[ird_at] & second_bit, write = bytes[ord_at] & first_bit,
               read = bytes[ord_at] & second_bit;
    if (send + write + read == 1)
        frame.ready_to_receive = send ? Operation::send : write ? Operation::write : Operation::read;
    return frame;
}

std::optional<Operation> first_operation(const TcpSegment& segment) {
    using enum Operation;
    constexpr std::array by_opcode{write, read,  read_response, send, send,   send,
                                   send,  other, send,          send, atomic, atomic_acknowledge};
    const std::optional<Fpdu> fpdu = read_fpdu(segment.payload);
    return fpdu ? std::optional(by_opcode[fpdu->opcode]) : std::nullopt;
}

bool is_whole_ddp(const TcpSegment& segment) {
    std::size_t at = 0;
    while (at < segment.payload.size()) {
        const std::optional<Fpdu> fpdu = read_fpdu(segment.payload.subspan(at));
        if (!fpdu) return false;
        at += fpdu->length;
    }
    return at != 0 && at == segment.length;
}

std::optional<Terminate> find_terminate(const TcpSegment& segment) {
    constexpr std::size_t queue_at = length_field + 6, control_at = length_field + untagged_header;
    // With the offending DDP and RDMAP headers attached.
    constexpr std::size_t shortest = control_at + 4 + crc_length, longest = 128;
    constexpr std::uint32_t terminate_queue = 2;
    for (std::size_t length = shortest; length <= std::min<std::size_t>(longest, segment.length);
         length += 4) {
        const std::size_t at = segment.length - length;
        if (at + control_at + 2 > segment.payload.size()) continue;
        const Bytes bytes = segment.payload.subspan(at);
        const std::optional<Fpdu> fpdu = read_fpdu(bytes);
        if (fpdu && fpdu->length == length && fpdu->opcode == terminate_opcode &&
            be32(&bytes[queue_at]) == terminate_queue) {
            return Terminate{static_cast<std::uint8_t>(bytes[control_at] >> 4),
                             static_cast<std::uint8_t>(bytes[control_at] & 15), bytes[control_at + 1]};
        }
    }
    return std::nullopt;
}

std::string name(const Terminate& terminate) {
    const std::string_view text = meaning(terminate);
    if (text.empty())
        return fmt::format("layer {}, type {}, code {}", terminate.layer, terminate.type, terminate.code);
    return fmt::format("{}: {}", pick({"RDMAP", "DDP", "MPA"}, terminate.layer), text);
}

}  // namespace rdmascope::wire
