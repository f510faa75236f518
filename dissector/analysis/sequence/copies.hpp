// Tells copies and late packets from packets sent again, by their bytes and IPv4 IDs.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>

#include "dissector/analysis/sequence/brief.hpp"
#include "dissector/analysis/sequence/psn.hpp"

namespace rdmascope::analysis {

/// When the sender emitted a packet, relative to those seen before it on its flow.
enum class IdOrder : std::uint8_t { unknown, older, newer };

/// A mirror port sends the copy right behind the original, and a jumbo frame takes 72 us at 1 Gb/s.
inline constexpr Nanoseconds mirror_lag = 20 * timer_unit;

class CopyDetector {
public:
    /// Whether the packet has the headers of the one just before it.
    bool repeats(const wire::Packet& packet) const { return signature_of(packet) == last_; }

    /// Whether any packet lately has come twice.
    bool has_copies() const { return copy_score_ > 0; }
    /// For a copy that other packets have come between.
    void note_stray_copy() { copy_score_ = std::min(copy_score_ + copy_weight, 8 * copy_weight); }

    /// For a packet that repeats(). No retry on this connection comes sooner than `quickest_retry`.
    bool take_as_copy(Nanoseconds now, std::optional<Nanoseconds> quickest_retry) {
        // Where IDs count, or every packet has come twice, time only has to rule out the absurd.
        const bool expected = ids_count() || (copy_score_ > copy_weight && !copied_);
        if (nak_between_ && !expected) return false;
        const Nanoseconds lag = elapsed(time_, now);
        const bool too_early_to_tell = !quickest_retry && packets_ < few_packets && !copied_;
        const Nanoseconds limit = quickest_retry.value_or(too_early_to_tell ? mirror_lag : 4 * timer_unit);
        if (lag / (expected ? 64 : 1) >= limit) return false;
        copied_ = true;
        return true;
    }

    /// For every packet that is not a copy.
    IdOrder take(const wire::Packet& packet, Nanoseconds now) {
        const std::uint16_t behind = newest_id_ - packet.ip_id;
        const bool older = behind < near_ids;
        const bool near = behind != 0 && (older || static_cast<std::uint16_t>(-behind) < near_ids);
        // Random IDs hardly ever fall this close, so the second packet of a flow can be judged already.
        const bool adjacent = packets_ == 1 && behind != 0 && behind < 64;
        const bool judged = ids_count() || adjacent;
        const IdOrder order = !judged ? IdOrder::unknown : older ? IdOrder::older : IdOrder::newer;
        if (packets_ > 0) id_trust_ = std::clamp<int>(id_trust_ + (near ? 1 : -1), 0, full_trust);
        if (order != IdOrder::older) newest_id_ = packet.ip_id;
        // No mirror sends a packet three times.
        if (copied_ && repeats(packet)) [[unlikely]] {
            packets_ = few_packets;
            copy_score_ = 0;
            copied_ = false;
        }
        last_ = signature_of(packet);
        time_ = now;
        copy_score_ -= copy_score_ > 0 && !copied_;
        // A flow's first packets are all that there is to go by.
        if (copied_)
            copy_score_ = std::min(copy_score_ + copy_weight + (packets_ < few_packets), 8 * copy_weight);
        copied_ = nak_between_ = false;
        packets_ += packets_ < few_packets;
        return order;
    }

    /// Whether the flow is under way, with no copies about.
    bool is_calm() const { return packets_ == few_packets && copy_score_ == 0 && !copied_; }
    bool may_repeat(const Brief& packet) const { return packet.psn == last_.psn; }
    /// Whether the packet's ID is no older, and leaves the trust in IDs as it is.
    bool has_usual_id(const Brief& packet) const {
        const std::uint16_t step = packet.ip_id - newest_id_;
        if (id_trust_ == 0) return step == 0 || !(is_near(step) || is_near(-step));
        return id_trust_ == full_trust && is_near(step);
    }
    /// Like take() on a calm flow, for a packet that is no copy and has a usual ID.
    [[gnu::always_inline]] void take_new(const Brief& packet) {
        newest_id_ = packet.ip_id;
        last_ = signature_of(packet);
        time_ = packet.now;
        nak_between_ = false;
    }

    /// The ID counter may have wrapped during a long silence.
    void trust_id(const wire::Packet& packet) { newest_id_ = packet.ip_id; }
    void note_nak() { nak_between_ = true; }
    Nanoseconds last_time() const { return time_; }

private:
    /// Hosts share one counter among flows, so IDs step by more than one. Random IDs step further than this.
    static constexpr std::uint16_t near_ids = 2048;

    static constexpr std::uint8_t few_packets = 4, copy_weight = 4, full_trust = 4;

    struct Signature {
        /// The eight bytes after the BTH, or the last eight captured: an AETH, a DETH, an address or payload.
        std::uint64_t following = 0;
        std::uint32_t psn = ~0U;
        std::uint16_t ip_id = 0;
        std::uint16_t payload_length = 0;
        std::uint8_t opcode = 0;
        bool operator==(const Signature&) const = default;
    };

    static Signature signature_of(const Brief& packet, std::size_t end = 20) {
        Signature signature{0, packet.psn, packet.ip_id, static_cast<std::uint16_t>(packet.payload_length),
                            packet.bth[0]};
        std::memcpy(&signature.following, packet.bth + std::min(packet.captured, end) - 8, 8);
        return signature;
    }
    static Signature signature_of(const wire::Packet& packet) {
        // Management packets are alike up to the MAD's transaction and attribute IDs.
        return signature_of(Brief::of(packet, 0, 0),
                            packet.is_management() && packet.captured >= 38 ? 38 : 20);
    }
    static bool is_near(std::uint16_t step) { return static_cast<std::uint16_t>(step - 1) < near_ids - 1; }
    bool ids_count() const { return id_trust_ > 0; }

    Signature last_;
    Nanoseconds time_ = 0;
    std::uint16_t newest_id_ = 0;
    std::uint8_t id_trust_ = 0;
    /// Counted up to `few_packets`.
    std::uint8_t packets_ = 0;
    /// Rises with each packet that came twice, and falls with each that did not.
    std::uint8_t copy_score_ = 0;
    /// Whether the last packet came twice.
    bool copied_ = false;
    bool nak_between_ = false;
};

}  // namespace rdmascope::analysis
