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

    /// Like check() for a packet that suits the MTU, but it changes nothing unless all is well.
    bool take_if_right(const wire::Packet& packet) {
        const bool starts = packet.info.starts_message(), ends = packet.info.ends_message();
        const bool continues = (state_ == State::within) & (packet.info.operation == operation_);
        const bool in_turn = (starts & (state_ != State::within)) | (!starts & continues);
        const bool announces = (packet.info.reth_at != 0) & packet.has_extension;
        const std::array<std::int64_t, 2> sources{
            remaining_, std::int64_t{packet.remote.length} | -std::int64_t{!announces}};
        const std::int64_t before = sources[starts];
        const std::int64_t after = before - packet.payload_length;
        const bool unknown = before == unannounced;
        const bool adds_up = unknown | ((after >= 0) & (ends == (after == 0)));
        if (!(in_turn & adds_up) || packet.too_short) return false;
        remaining_ = after | -std::int64_t{unknown};
        operation_ = packet.info.operation;
        state_ = static_cast<State>(static_cast<int>(State::within) - ends);
        return true;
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
