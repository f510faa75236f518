// IP over InfiniBand (RFC 4391, RFC 4755): a SEND that starts with an EtherType and an IP header.
#pragma once

#include <cstdint>
#include <optional>

#include "dissector/wire/packet.hpp"

namespace rdmascope::wire {

struct InnerAddresses {
    Address source;
    Address destination;
};

/// The payload bytes that parse_ipoib() needs at most.
inline constexpr std::uint32_t ipoib_header_length = 44;

std::optional<InnerAddresses> parse_ipoib(const Packet& packet);

}  // namespace rdmascope::wire
