// The messages between an extcap and Wireshark's interface toolbar. No I/O.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace rdmascope::extcap {

/// Any other number may arrive.
enum class ControlCommand : std::uint8_t {
    initialized = 0,
    set = 1,
    add = 2,
    remove = 3,
    enable = 4,
    disable = 5,
    status_bar = 6,
    information = 7,
    warning = 8,
    error = 9,
};

struct ControlMessage {
    std::uint8_t control = 0;
    ControlCommand command = ControlCommand::initialized;
    std::string payload;

    friend bool operator==(const ControlMessage&, const ControlMessage&) = default;
};

/// As Wireshark limits it.
inline constexpr std::size_t max_control_payload = 65'535;

struct ParsedControl {
    /// The bytes to pass over; 0 if more must arrive first.
    std::size_t consumed = 0;
    /// Empty if those bytes were no message.
    std::optional<ControlMessage> message;
};

/// Reads the message at the start of `bytes`. Safe on any bytes.
ParsedControl parse_control(std::string_view bytes);

/// Cuts a payload that is too long.
std::string encode_control(const ControlMessage& message);

}  // namespace rdmascope::extcap
