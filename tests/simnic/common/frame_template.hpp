// RC frames built once, so that each arrival only needs its PSN filled in.
#pragma once

#include <endian.h>

#include <array>
#include <cstdint>
#include <cstring>

namespace rdmascope::simnic {

enum class Opcode : std::uint8_t {
    send_first = 0,
    send_middle = 1,
    send_last = 2,
    send_only = 4,
    acknowledge = 17
};

struct Endpoint {
    /// The last two bytes of its MAC address, or its LID.
    std::uint16_t number;
    std::uint32_t ipv4;
};

struct FrameDescription {
    bool infiniband;
    Endpoint source;
    Endpoint destination;
    std::uint16_t source_port;
    std::uint32_t destination_qp;
    Opcode opcode;
    bool ack_request;
    std::uint8_t syndrome;
    /// Zero bytes, a multiple of four.
    std::uint32_t payload;
};

/// A frame whose PSN and MSN are 0.
struct FrameTemplate {
    /// Longer than any headers built here; zeros follow them.
    static constexpr std::uint32_t head_size = 64;

    explicit FrameTemplate(const FrameDescription& description);

    void write_head(std::uint8_t* to, std::uint32_t psn) const {
        constexpr std::uint32_t psn_word_in_bth = 8;
        const std::uint32_t offset = bth_offset + psn_word_in_bth;
        const std::uint32_t word = htobe32(std::uint32_t{head[offset]} << 24 | psn);
        std::memcpy(to, head.data(), head_size);
        std::memcpy(to + offset, &word, sizeof word);
    }

    std::array<std::uint8_t, head_size> head{};
    std::uint32_t length;
    std::uint32_t bth_offset;
    std::uint32_t icrc_offset;
    std::uint32_t icrc;
};

/// A CRC is linear: a 24-bit field changes it by a value that depends only on the field and on how
/// many bytes follow. That makes the ICRC three table look-ups, whatever the frame's length.
class IcrcChange {
public:
    explicit IcrcChange(std::uint32_t bytes_after_field);

    std::uint32_t operator()(std::uint32_t field) const {
        return tables_[0][field >> 16 & 0xff] ^ tables_[1][field >> 8 & 0xff] ^ tables_[2][field & 0xff];
    }

private:
    std::array<std::array<std::uint32_t, 256>, 3> tables_{};
};

/// Writes the low `count` bytes of `value` in network order.
inline void put(std::uint8_t* to, std::uint32_t value, int count) {
#pragma GCC unroll 4
    for (int i = 0; i < count; ++i) to[i] = value >> 8 * (count - 1 - i);
}

}  // namespace rdmascope::simnic
