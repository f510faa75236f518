// Tells copies and late packets from packets sent again, by their bytes and IPv4 IDs.
#pragma once

#include <cstdint>
#include <cstring>

#include "dissector/analysis/sequence/psn.hpp"

namespace rdmascope::analysis {

/// When the sender emitted a packet, relative to those seen before it on its flow.
enum class IdOrder : std::uint8_t { unknown, older, newer };

class CopyDetector {
public:
    /// Whether the packet has the headers of the one just before it.
    bool repeats(const wire::Packet& packet) const { return signature_of(packet) == last_; }

    /// For a packet that repeats(). No retry on this connection comes sooner than `quickest_retry`.
    bool take_as_copy(Nanoseconds now, Nanoseconds quickest_retry) {
        // Where IDs count, or every packet has come twice, time only has to rule out the absurd.
        const bool expected = ids_count() || (mirrored_ && !copied_);
        if (nak_between_ && !expected) return false;
        if (elapsed(time_, now) / (expected ? 64 : 1) >= quickest_retry) return false;
        copied_ = true;
        return true;
    }

    /// For every packet that is not a copy.
    IdOrder take(const wire::Packet& packet, Nanoseconds now) {
        const std::uint16_t behind = newest_id_ - packet.ip_id;
        const bool older = behind < near_ids;
        const bool near = behind != 0 && (older || static_cast<std::uint16_t>(-behind) < near_ids);
        const IdOrder order = !ids_count() ? IdOrder::unknown : older ? IdOrder::older : IdOrder::newer;
        if (started_) id_trust_ = std::clamp(id_trust_ + (near ? 1 : -1), 0, 4);
        if (order != IdOrder::older) newest_id_ = packet.ip_id;
        last_ = signature_of(packet);
        time_ = now;
        mirrored_ = copied_;
        copied_ = nak_between_ = false;
        started_ = true;
        return order;
    }

    /// The ID counter may have wrapped during a long silence.
    void trust_id(const wire::Packet& packet) { newest_id_ = packet.ip_id; }
    void note_nak() { nak_between_ = true; }
    Nanoseconds last_time() const { return time_; }

private:
    /// Hosts share one counter among flows, so IDs step by more than one. Random IDs step further than this.
    static constexpr std::uint16_t near_ids = 2048;

    struct Signature {
        std::uint64_t headers = ~std::uint64_t{0};
        /// The eight bytes after the BTH: an AETH, a DETH, a virtual address or payload.
        std::uint64_t following = 0;
        bool operator==(const Signature&) const = default;
    };

    static Signature signature_of(const wire::Packet& packet) {
        Signature signature{packet.psn | std::uint64_t{packet.opcode} << 24 |
                            std::uint64_t{packet.ip_id} << 32 | std::uint64_t{packet.payload_length} << 48};
        if (packet.captured >= 20) {
            std::memcpy(&signature.following, packet.bth + 12, 8);
        } else if (packet.captured >= 16) {
            std::memcpy(&signature.following, packet.bth + 12, 4);
        }
        return signature;
    }
    bool ids_count() const { return id_trust_ > 0; }

    Signature last_;
    Nanoseconds time_ = 0;
    std::uint16_t newest_id_ = 0;
    std::uint8_t id_trust_ = 0;
    bool started_ = false;
    /// Whether the last packet, and the one before it, came twice.
    bool copied_ = false;
    bool mirrored_ = false;
    bool nak_between_ = false;
};

}  // namespace rdmascope::analysis
