// Where a frame's headers hold addresses, for a program that rewrites them.
#pragma once

#include <cstdint>
#include <vector>

#include "dissector/wire/icrc.hpp"

namespace rdmascope::wire {

struct Layout {
    enum class Part : std::uint8_t {
        mac,
        lid,
        /// Or an IPv6 address.
        gid,
        /// With its options.
        ipv4_header,
        /// Options, checksums and the like, which the parser passes over. They may hold anything.
        unread,
    };
    /// It lies wholly within the frame, before `end`.
    struct Entry {
        Part part;
        std::size_t offset;
        std::size_t length;
    };

    std::vector<Entry> entries;
    /// Of the headers that were walked: where the BTH, `Other::body` or a pause's opcode begins.
    std::size_t end = 0;
    /// For a packet with a BTH: the header at which its ICRC starts.
    IcrcStart icrc_start{};
    std::size_t icrc_offset = 0;
};

}  // namespace rdmascope::wire
