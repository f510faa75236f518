// First, Middle and Last in their turn, with lengths that agree with the MTU and the RETH.
#pragma once

#include <cstdint>

#include "dissector/analysis/flags.hpp"
#include "dissector/analysis/sequence/path_mtu.hpp"
#include "dissector/analysis/sequence/step.hpp"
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

    /// For a packet that take_if_right() refused, or may refuse: flags what is wrong, and follows on.
    void check(const wire::Packet& packet, std::uint32_t mtu, Flags& flags) {
        const wire::OpcodeInfo& info = packet.info;
        const std::int64_t expected = info.starts_message() ? none : mark(info);
        if (open_ != expected) remaining_ = unannounced;
        if (open_ != expected && open_ != unknown) flags.set(Flag::bad_opcode_sequence);
        open_ = expected;

        const PlainPacket plain = PlainPacket::of(packet, 0, 0);
        const bool announces = info.operation == wire::Operation::write && packet.has_extension;
        if (info.starts_message()) remaining_ = announces ? packet.remote.length : unannounced;
        if (!contradicts_mtu(packet, mtu) && take(plain, remaining_)) return;
        flags.set(Flag::bad_length);
        take(plain, unannounced);
    }

    /// For a packet that suits the MTU. It changes nothing unless all is well. `announced` is the RETH's
    /// length, or negative.
    template <bool Starts>
    [[gnu::always_inline]] bool take_if_right(const PlainPacket& packet, std::int64_t announced) {
        return !rarely(open_ != (Starts ? none : mark(packet.info))) &&
               take(packet, Starts ? announced : remaining_);
    }

private:
    static constexpr std::int64_t none = 0, unknown = -1, unannounced = -1;

    static std::int64_t mark(const wire::OpcodeInfo& info) {
        return static_cast<std::int64_t>(info.operation) + 1;
    }

    [[gnu::always_inline]] bool take(const PlainPacket& packet, std::int64_t remaining) {
        const std::int64_t ends = packet.ends;
        if (remaining >= 0) {
            remaining -= packet.payload_length;
            // A last packet must leave nothing, and any other something.
            if (rarely(static_cast<std::uint64_t>(remaining + ~ends) > static_cast<std::uint32_t>(~ends)))
                return false;
        }
        remaining_ = remaining;
        open_ = mark(packet.info) & ~ends;
        return true;
    }

    /// Bytes that the RETH of the open WRITE still promises.
    std::int64_t remaining_ = unannounced;
    /// The mark() of the message that has begun and not ended.
    std::int64_t open_ = unknown;
};

}  // namespace rdmascope::analysis
