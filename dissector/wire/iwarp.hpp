// iWARP: MPA (RFC 5044, RFC 6581), DDP (RFC 5041) and RDMAP (RFC 5040), as far as one TCP segment shows them.
#pragma once

#include <optional>
#include <string>

#include "dissector/wire/packet.hpp"

namespace rdmascope::wire {

/// The first bytes of each direction.
struct MpaFrame {
    bool is_reply = false;
    bool rejects = false;
    /// The first message that the reply asks for, as the sign that the caller is ready to receive.
    std::optional<Operation> ready_to_receive;

    bool operator==(const MpaFrame&) const = default;
};

struct Terminate {
    /// 0 RDMAP, 1 DDP, 2 MPA.
    std::uint8_t layer = 0;
    std::uint8_t type = 0;
    std::uint8_t code = 0;

    bool operator==(const Terminate&) const = default;
};

struct TcpSegment {
    std::uint32_t sequence = 0;
    bool is_syn = false;
    /// The payload's length on the wire, and the part that was captured.
    std::uint32_t length = 0;
    Bytes payload;
};

std::optional<TcpSegment> parse_tcp(const Other& other);
std::optional<MpaFrame> parse_mpa_frame(const TcpSegment& segment);
/// The operation of the DDP segment that it begins with, if it seems to. It is `other` for a Terminate.
std::optional<Operation> first_operation(const TcpSegment& segment);
/// Whether it is DDP segments from its first byte to its last. Other traffic hardly ever looks so.
bool is_whole_ddp(const TcpSegment& segment);
/// A Terminate is the last thing that a side sends, so it is looked for at the segment's end.
std::optional<Terminate> find_terminate(const TcpSegment& segment);
/// "DDP: no receive buffer was posted".
std::string name(const Terminate& terminate);

}  // namespace rdmascope::wire
