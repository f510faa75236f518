// What is known of the path MTU, on which a READ's count of PSNs depends.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>

#include "dissector/analysis/sequence/step.hpp"

namespace rdmascope::analysis {

class PathMtu {
public:
    static constexpr std::uint32_t smallest = 256, largest = 4096;

    static constexpr bool is_valid(std::uint32_t mtu) {
        return mtu >= smallest && mtu <= largest && std::has_single_bit(mtu);
    }
    /// The PSNs that a READ takes. No message is longer than 2 GiB.
    static constexpr std::uint32_t span(std::uint32_t length, std::uint32_t mtu) {
        return length == 0 ? 1 : ((std::min(length, 1U << 31) - 1) >> std::countr_zero(mtu)) + 1;
    }

    /// From CM or a full packet; 0 until then.
    std::uint32_t proven() const { return proven_; }
    /// Also by elimination, which a lost packet can mislead.
    std::optional<std::uint32_t> value() const;

    void prove(std::uint32_t mtu) {
        if (proven_ == 0 && is_valid(mtu)) proven_ = mtu;
    }
    void assume(std::uint32_t mtu) { assumed_ = is_valid(mtu) ? mtu : 0; }
    void observe(const wire::Packet& packet) {
        if (proven_ != 0) return;
        if (!packet.info.ends_message() || packet.payload_length > largest / 2) {
            prove(packet.info.ends_message() ? largest : packet.payload_length);
        }
        floor_ = std::max<std::uint32_t>(floor_, std::bit_ceil(std::min(packet.payload_length, largest)));
    }

    /// What would be known if this packet belonged to the path.
    PathMtu with(const wire::Packet& packet) const {
        PathMtu known = *this;
        known.observe(packet);
        return known;
    }

    /// Whether the packet's length agrees with the MTU, and observe() would learn nothing from it.
    bool is_usual(const PlainPacket& packet) const {
        const std::uint32_t mtu = proven_, length = packet.payload_length;
        if (mtu == 0) return packet.ends != 0 && length <= floor_;
        return mtu - length <= (mtu & static_cast<std::uint32_t>(packet.ends));
    }

    std::uint32_t fewest_psns(std::uint32_t length) const {
        return span(length, certain() ? certain() : largest);
    }
    std::uint32_t most_psns(std::uint32_t length) const {
        return span(length, certain() ? certain() : floor_);
    }

    /// The request after a READ came `step` PSNs later. Returns how many of them the READ is taken to have
    /// used.
    std::uint32_t explain(std::uint32_t length, std::int64_t step);

private:
    /// What the user said counts until the packets prove something.
    std::uint32_t certain() const { return proven_ != 0 ? proven_ : assumed_; }

    std::uint16_t proven_ = 0;
    std::uint16_t assumed_ = 0;
    /// No payload is longer than the MTU.
    std::uint16_t floor_ = smallest;
    std::uint16_t guess_ = 0;
    /// READs that only `guess_` explains, up to two.
    std::uint8_t votes_ = 0;
};

}  // namespace rdmascope::analysis
