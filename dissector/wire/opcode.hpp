// What a BTH opcode says about its packet.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace rdmascope::wire {

/// iWARP has no BTH. It is here so that its connections can be listed with the others.
enum class Transport : std::uint8_t { rc, uc, rd, ud, xrc, unknown, iwarp };

/// Whether its packets are acknowledged and sent again. RD is left out, because it is not analysed.
constexpr bool is_reliable(Transport transport) {
    return transport == Transport::rc || transport == Transport::xrc;
}

/// The first five are what a requester starts, and index per-operation counts.
enum class Operation : std::uint8_t {
    send,
    write,
    read,
    atomic,
    /// FLUSH and ATOMIC WRITE: one PSN, answered by a READ response.
    placement,
    read_response,
    atomic_acknowledge,
    acknowledge,
    cnp,
    /// Vendor, reserved and RD opcodes: counted, never judged.
    other,
};
inline constexpr std::size_t request_operation_count = 5;

/// Bit 0 is set where a message starts, and bit 1 where it ends.
enum class Position : std::uint8_t { middle, first, last, only };

struct OpcodeInfo {
    Transport transport = Transport::unknown;
    Operation operation = Operation::other;
    Position position = Position::only;
    /// Bytes from the start of the BTH to the payload.
    std::uint8_t header_length = 12;
    /// Offsets from the start of the BTH; 0 where the opcode has no such header.
    std::uint8_t reth_at = 0;
    std::uint8_t aeth_at = 0;
    std::uint8_t atomic_eth_at = 0;
    std::uint8_t immediate_at = 0;

    constexpr bool is_request() const { return operation <= Operation::placement; }
    constexpr bool is_response() const { return !is_request() && operation <= Operation::acknowledge; }
    constexpr bool starts_message() const { return (static_cast<unsigned>(position) & 1) != 0; }
    constexpr bool ends_message() const { return (static_cast<unsigned>(position) & 2) != 0; }
};

extern const std::array<OpcodeInfo, 256> opcodes;

/// NVIDIA's Dynamically Connected transport uses the opcodes that the specification gives to RD.
constexpr bool is_dc_opcode(std::uint8_t opcode) { return opcode >= 0x40 && opcode <= 0x55; }
/// Multipath RC uses a part of the vendors' range.
constexpr bool is_mrc_opcode(std::uint8_t opcode) { return opcode >= 0xc6 && opcode <= 0xde; }
inline constexpr std::uint16_t mrc_port = 4971;

/// "RC RDMA WRITE First", "CNP", "Vendor opcode 0xc0".
std::string opcode_name(std::uint8_t opcode);
/// "RC", "UC", "RD", "UD", "XRC", "iWARP" or "unknown".
std::string_view name(Transport transport);
/// "SEND", "WRITE", "READ", ...
std::string_view name(Operation operation);

}  // namespace rdmascope::wire
