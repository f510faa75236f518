#include "extcap/wireshark/control.hpp"

#include <algorithm>

namespace rdmascope::extcap {
namespace {

// 'T', a 24-bit big-endian length of the rest, the control's number, the command, and the payload.
constexpr char sync = 'T';
constexpr std::size_t prefix_size = 4;
constexpr std::size_t fields_size = 2;

}  // namespace

ParsedControl parse_control(std::string_view bytes) {
    if (!bytes.starts_with(sync)) return {std::min(bytes.find(sync), bytes.size())};
    if (bytes.size() < prefix_size) return {};
    const auto byte = [&](std::size_t at) { return static_cast<std::uint8_t>(bytes[at]); };
    const std::size_t length = byte(1) << 16 | byte(2) << 8 | byte(3);
    if (length < fields_size || length > fields_size + max_control_payload) return {1};
    if (bytes.size() < prefix_size + length) return {};
    return {prefix_size + length,
            ControlMessage{byte(4), static_cast<ControlCommand>(byte(5)),
                           std::string(bytes.substr(prefix_size + fields_size, length - fields_size))}};
}

std::string encode_control(const ControlMessage& message) {
    const std::size_t payload = std::min(message.payload.size(), max_control_payload);
    const std::size_t length = fields_size + payload;
    std::string bytes{sync,
                      static_cast<char>(length >> 16),
                      static_cast<char>(length >> 8),
                      static_cast<char>(length),
                      static_cast<char>(message.control),
                      static_cast<char>(message.command)};
    return bytes.append(message.payload, 0, payload);
}

}  // namespace rdmascope::extcap
