// Tells a copy, made by a mirror port or the network, from a packet that was sent again.
//
// A copy has the same headers as an earlier packet, and comes too soon to be a retry.
#pragma once

#include <array>
#include <cstring>

#include "dissector/analysis/sequence/step.hpp"
#include "dissector/analysis/sequence/timing.hpp"

namespace rdmascope::analysis {

enum class Likeness : std::uint8_t {
    original,
    copy,
    /// Too early in the flow to tell. It is set aside with no flag, as the lesser risk.
    maybe_copy,
};

/// For a packet with the same headers as one that passed `lag` ago.
inline Likeness judge_lag(Nanoseconds lag, const Timing& timing, bool copies_expected) {
    using namespace threshold;
    // Where copies are expected, time only has to rule out the absurd.
    if (copies_expected)
        return lag / absurd_lag < std::max(shortest_silence, timing.round_trip()) ? Likeness::copy
                                                                                  : Likeness::original;
    if (timing.tick() > microsecond && lag == 0) return Likeness::maybe_copy;
    if (timing.knows_round_trip())
        return lag <= timing.shortest_round_trip() * 3 / 4 ? Likeness::copy : Likeness::original;
    return lag < timer_unit ? Likeness::copy : lag < mirror_lag ? Likeness::maybe_copy : Likeness::original;
}

/// Whether the capture has its packets twice as a rule, and not by exception.
class Mirroring {
public:
    void note_copy() { ++copies_; }
    bool is_seen_in(std::uint64_t packets) const { return copies_ * 4 > packets; }

private:
    std::uint64_t copies_ = 0;
};

/// The latest few packets of one flow, and the order of their IPv4 IDs.
class CopyDetector {
public:
    /// The PSN, and a hash of the opcode, the length, the ID and the eight bytes that end at `end`.
    [[gnu::always_inline]] static std::uint64_t fingerprint(const PlainPacket& packet, std::size_t end = 20) {
        std::uint64_t following = 0;
        std::memcpy(&following, packet.bth + std::min(packet.captured, end) - 8, 8);
        const std::uint64_t header =
            std::uint64_t{packet.ip_id} << 24 | packet.payload_length << 8 | packet.bth[0];
        return mix(following ^ mix(header)) << 24 | packet.psn;
    }
    static std::uint64_t fingerprint(const wire::Packet& packet) {
        if (packet.content == wire::Content::pause) {
            std::uint64_t hash = packet.pause.priorities;
            for (const std::uint8_t byte : packet.pause.source) hash = mix(hash << 8 | byte);
            for (const std::uint16_t quanta : packet.pause.quanta) hash = mix(hash << 16 | quanta);
            return hash;
        }
        // Management packets are alike up to the MAD's transaction and attribute IDs.
        const std::size_t end = packet.is_management() && packet.captured >= 38 ? 38 : 20;
        return fingerprint(PlainPacket::of(packet, 0, 0), end) ^ std::uint64_t{packet.icrc == wire::Icrc::bad}
                                                                     << 63;
    }

    /// `timing` is that of the PSN space that the packet belongs to.
    Likeness compare(const Step& step, const Timing& timing) {
        const std::uint64_t print = fingerprint(step.packet);
        // CNPs and pause frames are all alike, and can come back to back.
        const bool all_alike =
            step.packet.content == wire::Content::pause || step.packet.info.operation == wire::Operation::cnp;
        for (std::size_t back = 0; back < remembered; ++back) {
            Recent& recent = recent_[(newest_ - back) % remembered];
            if (recent.fingerprint != print || recent.time < 0) continue;
            // No mirror sends a packet three times.
            const bool expected = ids_count() || (step.mirrored && (copies_ >> back & 1) == 0);
            if (!expected && (back > 0 || (all_alike && (step.now != recent.time || timing.tick() > 1))))
                break;
            const Likeness likeness = judge_lag(elapsed(recent.time, step.now), timing, expected);
            if (likeness == Likeness::maybe_copy && (copies_ >> back & 1) != 0) break;
            if (likeness != Likeness::original) copies_ |= 1U << back;
            return likeness;
        }
        return Likeness::original;
    }

    /// For every packet that is not a copy.
    [[gnu::always_inline]] void remember(std::uint64_t print, Nanoseconds now) {
        recent_[++newest_ % remembered] = {print, now};
        copies_ <<= 1;
    }
    [[gnu::always_inline]] IdOrder follow_id(std::uint16_t id) {
        const std::uint16_t step = id - newest_id_;
        if (rarely(id_trust_ == 0 ? is_near(step) || is_near(-step)
                                  : id_trust_ != full_trust || !is_near(step)))
            return weigh_id(id);
        newest_id_ = id;
        return id_trust_ == 0 ? IdOrder::unknown : IdOrder::newer;
    }
    /// For a flow's first packet, and after a silence in which the ID counter may have wrapped.
    void begin_ids(std::uint16_t id) { newest_id_ = id; }

private:
    static constexpr std::size_t remembered = 4;
    /// Hosts share one counter among flows, so IDs step by more than one. Random IDs step further than this.
    static constexpr std::uint16_t near_ids = 2048;
    /// Random IDs hardly ever fall this close, so one such step can be believed.
    static constexpr std::uint16_t adjacent_ids = 64;
    static constexpr std::uint8_t full_trust = 4;

    struct Recent {
        std::uint64_t fingerprint = 0;
        Nanoseconds time = -1;
    };

    /// 40 bits, each of which depends on all of `value`.
    static std::uint64_t mix(std::uint64_t value) { return value * 0x9e3779b97f4a7c15 >> 24; }
    static bool is_near(std::uint16_t step) { return static_cast<std::uint16_t>(step - 1) < near_ids - 1; }
    bool ids_count() const { return id_trust_ > 0; }

    IdOrder weigh_id(std::uint16_t id) {
        const std::uint16_t behind = newest_id_ - id;
        const bool judged = ids_count() || (behind != 0 && behind < adjacent_ids);
        const IdOrder order = !judged             ? IdOrder::unknown
                              : behind < near_ids ? IdOrder::older
                                                  : IdOrder::newer;
        id_trust_ =
            std::clamp<int>(id_trust_ + (is_near(behind) || is_near(-behind) ? 1 : -1), 0, full_trust);
        if (order != IdOrder::older) newest_id_ = id;
        return order;
    }

    std::uint16_t newest_id_ = 0;
    std::uint8_t id_trust_ = 0;
    std::uint8_t newest_ = 0;
    /// Bit n: the packet n places back has had its copy.
    std::uint8_t copies_ = 0;
    std::array<Recent, remembered> recent_;
};

}  // namespace rdmascope::analysis
