// First, Middle and Last in their turn, with lengths that agree with the MTU and the RETH.
#pragma once

#include <cstdint>

#include "dissector/analysis/flags.hpp"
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
    void lose_track() { state_ = State::unknown; }

    void check(const wire::Packet& packet, std::uint32_t mtu, Flags& flags) {
        const wire::OpcodeInfo& info = packet.info;
        const bool continues = state_ == State::within && info.operation == operation_;
        const bool in_turn =
            info.starts_message() ? state_ != State::within : continues || state_ == State::unknown;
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
        operation_ = info.operation;
        state_ = info.ends_message() ? State::between : State::within;
    }

private:
    enum class State : std::uint8_t { unknown, between, within };
    static constexpr std::int64_t unannounced = -1;

    bool take(const wire::Packet& packet) {
        if (remaining_ == unannounced) return true;
        remaining_ -= packet.payload_length;
        return packet.info.ends_message() ? remaining_ == 0 : remaining_ > 0;
    }

    /// Bytes that the RETH of the open WRITE still promises.
    std::int64_t remaining_ = unannounced;
    State state_ = State::unknown;
    wire::Operation operation_{};
};

}  // namespace rdmascope::analysis
