// The flags. Fields, expert items, JSON keys and the reference page come from wording/flag_definitions.cpp.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "dissector/wire/packet.hpp"

namespace rdmascope::analysis {

enum class Flag : std::uint8_t {
    psn_gap,
    retransmission,
    replayed_response,
    timeout,
    out_of_order,
    duplicate,
    nak_seq,
    nak_rnr,
    nak_fatal,
    lost_before_capture,
    lost_after_capture,
    missed_by_capture,
    psn_reuse,
    unexpected_ack,
    bad_opcode_sequence,
    bad_length,
    bad_icrc,
    restart,
    cnp,
    ecn_ce,
    pause,
};
inline constexpr std::size_t flag_count = static_cast<std::size_t>(Flag::pause) + 1;

/// Wireshark's expert levels.
enum class FlagSeverity : std::uint8_t { chat, note, warning, error };

/// The strings are literals, so C interfaces may keep them.
struct FlagDefinition {
    Flag flag;
    const char* name;
    FlagSeverity severity;
    /// A few words, for the Info column and the expert summary.
    const char* text;
    const char* explanation;
};

/// In the order of Flag.
extern const std::array<FlagDefinition, flag_count> flag_definitions;

inline const FlagDefinition& definition(Flag flag) {
    return flag_definitions[static_cast<std::size_t>(flag)];
}
std::optional<Flag> find_flag(std::string_view name);

class Flags {
public:
    constexpr Flags() = default;
    constexpr Flags(std::initializer_list<Flag> flags) {
        for (const Flag flag : flags) set(flag);
    }

    constexpr void set(Flag flag) { bits_ |= bit(flag); }
    constexpr void add(Flags others) { bits_ |= others.bits_; }
    constexpr void clear(Flag flag) { bits_ &= ~bit(flag); }
    constexpr bool has(Flag flag) const { return (bits_ & bit(flag)) != 0; }
    constexpr bool any() const { return bits_ != 0; }
    constexpr bool any_of(Flags others) const { return (bits_ & others.bits_) != 0; }
    /// Bit n is the nth Flag.
    constexpr std::uint32_t bits() const { return bits_; }

    friend constexpr bool operator==(Flags, Flags) = default;

private:
    static constexpr std::uint32_t bit(Flag flag) { return 1U << static_cast<unsigned>(flag); }
    std::uint32_t bits_ = 0;
};

/// What a packet says of itself, whatever came before it: NAKs and signals of congestion.
Flags signals_of(const wire::Packet& packet);

/// How many frames carry each flag.
class FlagCounts {
public:
    std::uint64_t operator[](Flag flag) const { return counts_[static_cast<std::size_t>(flag)]; }
    void add(Flags flags);
    void add(Flag flag, std::uint64_t frames) { counts_[static_cast<std::size_t>(flag)] += frames; }
    void add(const FlagCounts& other);
    bool operator==(const FlagCounts&) const = default;

private:
    std::array<std::uint64_t, flag_count> counts_{};
};

}  // namespace rdmascope::analysis
