// Tells a copy, made by a mirror port or the network, from a packet that was sent again.
//
// A copy has the same headers as an earlier packet, and comes too soon to be a retry.
#pragma once

#include <array>
#include <bit>
#include <boost/endian/conversion.hpp>

#include "dissector/analysis/sequence/lag.hpp"

namespace rdmascope::analysis {

/// Counts the packets of the whole capture that are copies, or may be.
class Mirroring {
public:
    /// `packets` includes the twin.
    void note_twin(std::uint64_t packets) { in_step_ += packets == 2 * ++twins_; }
    Mirrored state(std::uint64_t packets) const {
        // Half are twins, unless the capture misses some. A few retries can look the same.
        constexpr std::uint64_t one_twin_in = 4, fewest_twins = 10, fewest_packets = 8;
        // Fewer will do if each packet so far has had its twin right behind it.
        if (in_step_ >= fewest_twins / 2 && in_step_ == packets / 2) return Mirrored::yes;
        if (twins_ >= fewest_twins && twins_ * one_twin_in > packets) return Mirrored::yes;
        return packets >= fewest_packets * (2 * twins_ + 1) ? Mirrored::no : Mirrored::unknown;
    }

private:
    std::uint64_t twins_ = 0;
    std::uint64_t in_step_ = 0;
};

/// The latest few packets of one flow, and the order of their IPv4 IDs.
class CopyDetector {
public:
    /// What a copy shares with its original.
    struct Fingerprint {
        /// The IPv4 ID, the length, the opcode and the PSN.
        std::uint64_t headers = 0;
        /// Eight bytes from behind the BTH.
        std::uint64_t following = 0;

        bool operator==(const Fingerprint&) const = default;
    };
    /// `end` is where the eight bytes end.
    [[gnu::always_inline]] static Fingerprint fingerprint(const PlainPacket& packet, std::size_t end = 20) {
        const std::uint32_t sizes =
            std::uint32_t{packet.ip_id} << 16 | static_cast<std::uint16_t>(packet.payload_length);
        const std::uint32_t place = packet.psn << 8 | packet.opcode;
        return {std::uint64_t{sizes} << 32 | place,
                boost::endian::load_little_u64(packet.bth + std::min(packet.captured, end) - 8)};
    }
    static Fingerprint fingerprint(const wire::Packet& packet) {
        if (packet.content == wire::Content::pause) {
            Fingerprint print{packet.pause.priorities};
            for (const std::uint8_t byte : packet.pause.source) print.headers = print.headers << 8 | byte;
            for (const std::uint16_t quanta : packet.pause.quanta)
                print.following = (print.following + quanta) * hash_factor;
            return print;
        }
        // Management packets are alike up to the MAD's transaction and attribute IDs.
        const std::size_t end = packet.is_management() && packet.captured >= 38 ? 38 : 20;
        Fingerprint print = fingerprint(PlainPacket::of(packet, 0, 0), end);
        // A damaged packet is no copy of a sound one.
        if (packet.icrc == wire::Icrc::bad) print.following = ~print.following;
        return print;
    }

    /// Remembers the packet if it is an original. `timing` is that of the PSN space that it belongs to.
    Likeness take(const Step& step, const Timing& timing, const auto& may_repeat_at_once) {
        const Fingerprint print = fingerprint(step.packet);
        std::size_t back = 0;
        while (back < remembered && (recent(back).fingerprint != print || recent(back).time < 0)) ++back;
        const Likeness likeness =
            back == remembered ? Likeness::original : judge_twin(step, back, timing, may_repeat_at_once);
        if (likeness == Likeness::original) {
            remember(print, step.now);
        } else {
            copies_ |= 1U << back;
        }
        return likeness;
    }

    /// Whether one of the latest packets had nearly this PSN.
    bool has_seen_near(std::uint32_t psn) const {
        constexpr std::int32_t near_psns = 64;
        return std::ranges::any_of(recent_, [&](const Recent& one) {
            const auto seen = static_cast<std::uint32_t>(one.fingerprint.headers) >> 8;
            return one.time >= 0 && std::abs(wire::distance24(seen, psn)) <= near_psns;
        });
    }

    bool latest_had_copy() const { return (copies_ & 1) != 0; }
    /// For every packet that is not a copy.
    [[gnu::always_inline]] void remember(Fingerprint print, Nanoseconds now) {
        recent_[++newest_ % remembered] = {print, now};
        copies_ <<= 1;
    }
    [[gnu::always_inline]] IdOrder follow_id(std::uint16_t id) {
        const std::uint16_t step = id - newest_id_;
        if (rarely(id_trust_ == 0 ? step != 0 && (is_near(step) || is_near(-step))
                                  : id_trust_ != full_trust || !is_near(step)))
            return weigh_id(id);
        newest_id_ = id;
        return id_trust_ == 0 ? IdOrder::unknown : IdOrder::newer;
    }
    /// What follow_id() would return.
    IdOrder order_of(std::uint16_t id) const {
        const std::uint16_t behind = newest_id_ - id;
        const bool judged = ids_count() || (behind != 0 && behind < adjacent_ids);
        return !judged ? IdOrder::unknown : behind < near_ids ? IdOrder::older : IdOrder::newer;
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
    static constexpr std::uint64_t hash_factor = 0x9e3779b97f4a7c15;

    struct Recent {
        Fingerprint fingerprint;
        Nanoseconds time = -1;
    };

    static bool is_near(std::uint16_t step) { return static_cast<std::uint16_t>(step - 1) < near_ids - 1; }
    const Recent& recent(std::size_t back) const { return recent_[(newest_ - back) % remembered]; }
    bool ids_count() const { return id_trust_ > 0; }

    /// For a packet with the same headers as the one `back` places before it.
    Likeness judge_twin(const Step& step, std::size_t back, const Timing& timing,
                        const auto& may_repeat_at_once) const {
        const Nanoseconds lag = elapsed(recent(back).time, step.now);
        // No mirror sends a packet three times.
        const bool had_copy = (copies_ >> back & 1) != 0;
        const Mirrored mirrored = ids_count() ? Mirrored::yes
                                  : had_copy  ? Mirrored::no
                                              : step.capture.mirrored;
        if (mirrored != Mirrored::yes) {
            // CNPs and pause frames are all alike, and can come back to back.
            const bool all_alike = step.packet.content == wire::Content::pause ||
                                   step.packet.info.operation == wire::Operation::cnp;
            // With other packets between, it is more likely the start of a round.
            if (back > 0 && mirrored == Mirrored::no) return Likeness::original;
            const bool had_copies = std::popcount(copies_) > 1 && mirrored == Mirrored::unknown;
            if ((!had_copies && may_repeat_at_once()) || (all_alike && (lag != 0 || timing.tick() > 1)))
                return Likeness::original;
        }
        Likeness likeness = judge_lag(lag, timing, mirrored);
        const bool is_right_behind = back == 0 && lag < threshold::back_to_back;
        if (likeness == Likeness::copy && mirrored == Mirrored::unknown && !is_right_behind &&
            std::popcount(copies_) <= 1)
            likeness = Likeness::maybe_copy;
        return likeness;
    }

    [[gnu::always_inline]] IdOrder weigh_id(std::uint16_t id) {
        const std::uint16_t behind = newest_id_ - id;
        const IdOrder order = order_of(id);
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
