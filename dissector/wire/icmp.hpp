// ICMP and ICMPv6 errors (RFC 792, RFC 4443).
#pragma once

#include <optional>

#include "dissector/wire/drop_reason.hpp"
#include "dissector/wire/packet.hpp"

namespace rdmascope::wire {

struct IcmpError {
    DropReason reason{};
    /// That of the next link, for a packet that was too big.
    std::optional<std::uint32_t> mtu;
    /// The start of the packet that it is about, from the IP header on.
    Bytes quote;
};

/// Nothing for a message that reports no drop, such as an echo or a redirect.
std::optional<IcmpError> parse_icmp_error(const Other& other);

}  // namespace rdmascope::wire
