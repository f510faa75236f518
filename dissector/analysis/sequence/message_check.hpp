// First, Middle and Last in their turn, with lengths that agree with the MTU and the RETH.
#pragma once

#include <cstdint>

#include "dissector/analysis/flags.hpp"
#include "dissector/analysis/sequence/brief.hpp"
#include "dissector/analysis/sequence/path_mtu.hpp"
#include "dissector/wire/packet.hpp"

namespace rdmascope::analysis {

/// `mtu` is 0 where unknown.
inline bool contradicts_mtu(const wire::Packet& packet, std::uint32_t mtu) {
    const std::uint32_t length = packet.payload_length;
    if (!packet.info.ends_message()) return length != mtu || mtu == 0;
    return packet.too_short || length > (mtu != 0 ? mtu : PathMtu::largest);
}

/// Follows the requests of one flow in PSN order.
class MessageCheck {
public:
    /// After a gap anything may come.
    void lose_track() { open_ = unknown; }

    void check(const wire::Packet& packet, std::uint32_t mtu, Flags& flags) {
        const wire::OpcodeInfo& info = packet.info;
        const bool continues = open_ == mark(info);
        const bool in_turn = open_ == unknown || (info.starts_message() ? open_ == none : continues);
        if (!in_turn) flags.set(Flag::bad_opcode_sequence);

        if (info.starts_message()) {
            const bool announced = info.operation == wire::Operation::write && packet.has_extension;
            remaining_ = announced ? packet.remote.length : unannounced;
        } else if (!continues) {
            remaining_ = unannounced;
        }
        if (contradicts_mtu(packet, mtu) || !take(packet)) {
            flags.set(Flag::bad_length);
            remaining_ = unannounced;
        }
        open_ = info.ends_message() ? none : mark(info);
    }

    /// Like check() for a packet that suits the MTU, but it changes nothing unless all is well.
    /// `announced` is the RETH's length, or negative.
    template <bool Starts>
    [[gnu::always_inline]] bool take_if_right(const Brief& packet, std::int64_t announced) {
        const std::int64_t own = mark(packet.info), ends = packet.ends();
        if (rarely(open_ != (Starts ? none : own))) return false;
        std::int64_t remaining = Starts ? announced : remaining_;
        if (remaining >= 0) {
            remaining -= packet.payload_length;
            // A last packet must leave nothing, and any other something.
            if (rarely(static_cast<std::uint64_t>(remaining + ~ends) > static_cast<std::uint32_t>(~ends)))
                return false;
        }
        remaining_ = remaining;
        open_ = own & ~ends;
        return true;
    }

private:
    static constexpr std::int64_t none = 0, unknown = -1, unannounced = -1;

    static std::int64_t mark(const wire::OpcodeInfo& info) {
        return static_cast<std::int64_t>(info.operation) + 1;
    }

    bool take(const wire::Packet& packet) {
        if (remaining_ == unannounced) return true;
        remaining_ -= packet.payload_length;
        return packet.info.ends_message() ? remaining_ == 0 : remaining_ > 0;
    }

    /// Bytes that the RETH of the open WRITE still promises.
    std::int64_t remaining_ = unannounced;
    /// The mark() of the message that has begun and not ended.
    std::int64_t open_ = unknown;
};

}  // namespace rdmascope::analysis
