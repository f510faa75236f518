#include "dissector/wire/opcode.hpp"

#include <fmt/format.h>

namespace rdmascope::wire {
namespace {

// Extension headers, in the order in which they follow the BTH.
enum Header : unsigned {
    feth = 1,
    reth = 2,
    atomic_eth = 4,
    aeth = 8,
    atomic_ack_eth = 16,
    immdt = 32,
    ieth = 64
};

/// What the low five bits of an opcode mean on every transport that has them.
struct Row {
    std::string_view name;
    Operation operation = Operation::other;
    Position position = Position::only;
    unsigned headers = 0;
};

constexpr std::array<Row, 32> rows = [] {
    using enum Operation;
    using enum Position;
    std::array<Row, 32> table{{
        {"SEND First", send, first},
        {"SEND Middle", send, middle},
        {"SEND Last", send, last},
        {"SEND Last with Immediate", send, last, immdt},
        {"SEND Only", send, only},
        {"SEND Only with Immediate", send, only, immdt},
        {"RDMA WRITE First", write, first, reth},
        {"RDMA WRITE Middle", write, middle},
        {"RDMA WRITE Last", write, last},
        {"RDMA WRITE Last with Immediate", write, last, immdt},
        {"RDMA WRITE Only", write, only, reth},
        {"RDMA WRITE Only with Immediate", write, only, reth | immdt},
        {"RDMA READ Request", read, only, reth},
        {"RDMA READ Response First", read_response, first, aeth},
        {"RDMA READ Response Middle", read_response, middle},
        {"RDMA READ Response Last", read_response, last, aeth},
        {"RDMA READ Response Only", read_response, only, aeth},
        {"Acknowledge", acknowledge, only, aeth},
        {"ATOMIC Acknowledge", atomic_acknowledge, only, aeth | atomic_ack_eth},
        {"CmpSwap", atomic, only, atomic_eth},
        {"FetchAdd", atomic, only, atomic_eth},
    }};
    table[0x16] = {"SEND Last with Invalidate", send, last, ieth};
    table[0x17] = {"SEND Only with Invalidate", send, only, ieth};
    table[0x1c] = {"FLUSH", placement, only, feth | reth};
    table[0x1d] = {"ATOMIC WRITE", placement, only, reth};
    return table;
}();

constexpr bool has_row(Transport transport, unsigned row) {
    switch (transport) {
        case Transport::rc:
        case Transport::xrc: return rows[row].operation != Operation::other;
        case Transport::uc: return row <= 0x0b;
        case Transport::ud: return row == 0x04 || row == 0x05;
        default: return false;
    }
}

constexpr OpcodeInfo describe(unsigned opcode) {
    using enum Transport;
    constexpr std::array<Transport, 8> transports{rc, uc, rd, ud, unknown, xrc, unknown, unknown};
    OpcodeInfo info{.transport = transports[opcode >> 5]};
    // InfiniBand's CNP is 0x80 and RoCEv2's 0x81.
    if (opcode == 0x80 || opcode == 0x81) info.operation = Operation::cnp;
    if (!has_row(info.transport, opcode & 31)) return info;

    const Row& row = rows[opcode & 31];
    info.operation = row.operation;
    info.position = row.position;
    const auto append = [&info](bool present, std::uint8_t length) -> std::uint8_t {
        if (!present) return 0;
        info.header_length += length;
        return info.header_length - length;
    };
    append(info.transport == ud, 8);                        // DETH
    append(info.transport == xrc && info.is_request(), 4);  // XRCETH
    append(row.headers & feth, 4);
    info.reth_at = append(row.headers & reth, 16);
    info.atomic_eth_at = append(row.headers & atomic_eth, 28);
    info.aeth_at = append(row.headers & aeth, 4);
    append(row.headers & atomic_ack_eth, 8);
    info.immediate_at = append(row.headers & immdt, 4);
    append(row.headers & ieth, 4);
    return info;
}

}  // namespace

constinit const std::array<OpcodeInfo, 256> opcodes = [] {
    std::array<OpcodeInfo, 256> table;
    for (unsigned opcode = 0; opcode < table.size(); ++opcode) table[opcode] = describe(opcode);
    return table;
}();

std::string opcode_name(std::uint8_t opcode) {
    const OpcodeInfo& info = opcodes[opcode];
    if (info.operation == Operation::cnp) return "CNP";
    if (info.operation != Operation::other) {
        return fmt::format("{} {}", name(info.transport), rows[opcode & 31].name);
    }
    if (info.transport == Transport::rd) return fmt::format("RD opcode {:#04x}", opcode);
    return fmt::format("{} opcode {:#04x}", opcode >= 0xc0 ? "Vendor" : "Reserved", opcode);
}

std::string_view name(Transport transport) {
    constexpr std::array<std::string_view, 7> names{"RC", "UC", "RD", "UD", "XRC", "unknown", "iWARP"};
    return names.at(static_cast<std::size_t>(transport));
}

std::string_view name(Operation operation) {
    constexpr std::array<std::string_view, 10> names{
        "SEND",          "WRITE",      "READ", "atomic", "FLUSH or ATOMIC WRITE",
        "READ response", "atomic ACK", "ACK",  "CNP",    "other"};
    return names.at(static_cast<std::size_t>(operation));
}

}  // namespace rdmascope::wire
