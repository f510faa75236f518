// The pace of one requester, and every threshold on time that the rules use.
//
// A round trip here is the part beyond the capture point: from a request passing it to the answer passing it.
// Waits are held against it and against the sender's own pauses, so the rules serve 2 us and 2 ms alike.
#pragma once

#include <optional>

#include "dissector/analysis/time.hpp"

namespace rdmascope::analysis {

namespace threshold {

/// A shorter silence shows nothing: an adapter can take this long just to fetch the next work request.
inline constexpr Nanoseconds shortest_silence = 4 * timer_unit;
/// No sender reacts to anything in this time, about 1 us.
inline constexpr Nanoseconds back_to_back = timer_unit / 4;
/// No NAK takes this long, about 17 ms, to come back within a site.
inline constexpr Nanoseconds slowest_nak = 4096 * timer_unit;
/// A busy host's IPv4 ID counter wraps in about this time.
inline constexpr Nanoseconds id_wrap = 128 * timer_unit;
/// Parallel paths differ by up to this much. It stands in for the round trip on a flow's first packets.
inline constexpr Nanoseconds path_spread = 256 * timer_unit;
/// A mirror port sends the copy right behind the original, and a jumbo frame takes 72 us at 1 Gb/s.
inline constexpr Nanoseconds mirror_lag = 20 * timer_unit;
/// No copy follows its original by this many round trips.
inline constexpr int absurd_lag = 16;
/// Until a capture has shown copies, the same packet after this many round trips is a retry.
inline constexpr int longest_copy_lag = 2;
/// Two queues or taps are at most this far apart.
inline constexpr Nanoseconds longest_skew = 256 * timer_unit;

/// A silence is long from this many round trips, or this many of the sender's longest pauses.
inline constexpr int long_silence = 8;
/// The same in pauses, while the round trip is unknown: a NAK may take many of them to come back. The second
/// holds once the silence is longer than `slowest_nak`.
inline constexpr int long_silence_unmeasured = 64, long_silence_beyond_any_nak = 16;
/// The way from the capture point to the sender and back is unmeasured. It is taken to be shorter than this
/// many round trips.
inline constexpr int whole_loop = 32;
/// A round that follows its request within this many round trips may answer a NAK that the capture missed.
inline constexpr int nak_and_reaction = 3;
/// A sender has given up after this many of its latest waits: an adaptive timer doubles, and adapters may
/// wait twice as long as their timer says.
inline constexpr int giving_up = 4;

// Each of these is a share: one in so many.
/// Round trips and timers vary by this much.
inline constexpr int jitter = 4;
/// A wait counts as doubled, or as equal, within this much, either way.
inline constexpr int doubling_slack = 8;
/// An RNR timer may run over by this much, but no more: each ACK timeout is a twelfth longer than the RNR
/// timer just below it.
inline constexpr int rnr_slack = 16;

}  // namespace threshold

class Timing {
public:
    void begin(Nanoseconds now) { start_ = last_request_ = now; }
    /// For a request with a new PSN.
    [[gnu::always_inline]] void note_new_request(Nanoseconds now) {
        const Nanoseconds pause = now - last_request_;
        longest_pause_ = std::max(pause, longest_pause_ - (longest_pause_ >> fading));
        // One long pause may raise the mean by half at most.
        usual_pause_ =
            std::max<Nanoseconds>(0, usual_pause_ + std::min((pause - usual_pause_) >> pause_weight,
                                                             (usual_pause_ >> 1) + timer_unit));
        last_request_ = now;
    }
    /// For a request that says nothing of the sender's pace.
    void note_repeat(Nanoseconds now) { last_request_ = now; }
    void note_response(Nanoseconds now) {
        // Until the round trip is measured, the wait for an answer counts as a pause of a working connection.
        if (!knows_round_trip())
            longest_pause_ = std::max(longest_pause_, elapsed(last_request_, now) / threshold::long_silence);
        last_response_ = now;
    }
    [[gnu::always_inline]] void note_round_trip(Nanoseconds sample) {
        const bool first = !knows_round_trip();
        shortest_round_trip_ = first ? sample : std::min(shortest_round_trip_, sample);
        round_trip_ = first ? sample : round_trip_ + ((sample - round_trip_) >> round_trip_weight);
    }
    void forget_round_trips() { round_trip_ = shortest_round_trip_ = unmeasured; }
    /// From a response that made the sender go back to the first packet of its round.
    void note_reaction(Nanoseconds time) { slowest_reaction_ = std::max(slowest_reaction_, time + tick_); }
    void note_timeout(Nanoseconds wait) {
        shortest_timeout_ = shortest_timeout_ == 0 ? wait : std::min(shortest_timeout_, wait);
    }
    void take_back_timeout(Nanoseconds shortest_before) { shortest_timeout_ = shortest_before; }
    /// Learns the resolution of the capture's clock: the largest power of ten that divides its times.
    void note_clock(Nanoseconds now) {
        while (tick_ > 1 && now % tick_ != 0) tick_ /= 10;
    }

    /// Whether note_clock() would learn nothing. Dividing by a constant is much faster.
    bool fits_clock(Nanoseconds now) const {
        return tick_ == 1 || (tick_ == microsecond ? now % microsecond : now % tick_) == 0;
    }

    Nanoseconds start() const { return start_; }
    Nanoseconds last_request() const { return last_request_; }
    Nanoseconds last_response() const { return last_response_; }
    /// 0 before the first.
    Nanoseconds shortest_timeout() const { return shortest_timeout_; }
    Nanoseconds tick() const { return tick_; }
    bool is_coarse() const { return tick_ > microsecond; }
    Nanoseconds longest_pause() const { return longest_pause_ + tick_ - 1; }
    Nanoseconds usual_pause() const { return usual_pause_ + tick_ - 1; }
    bool knows_round_trip() const { return round_trip_ != unmeasured; }
    /// On a coarse clock these err on the safe side: the first is rounded up, and the second down.
    Nanoseconds round_trip() const { return std::max<Nanoseconds>(0, round_trip_) + tick_ - 1; }
    Nanoseconds shortest_round_trip() const { return elapsed(tick_ - 1, shortest_round_trip_); }

    Nanoseconds shortest_round_trip_as_stamped() const { return shortest_round_trip_; }

    /// Nothing that answers a packet can pass the capture point sooner after it.
    Nanoseconds soonest_reaction() const {
        return shortest_round_trip() - shortest_round_trip() / threshold::jitter;
    }

    /// The time that has passed for certain, however the clock has rounded.
    Nanoseconds since(Nanoseconds then, Nanoseconds now) const { return elapsed(then + tick_ - 1, now); }
    Nanoseconds silence(Nanoseconds now) const { return since(std::max(last_request_, last_response_), now); }

    /// False while the round trip is unknown.
    bool outlasts(int round_trips, Nanoseconds wait) const {
        return knows_round_trip() && wait / round_trips > round_trip();
    }
    /// A timer that has run out before runs about as long again.
    bool is_like_earlier_timeout(Nanoseconds wait) const {
        return shortest_timeout_ != 0 && wait >= shortest_timeout_ - shortest_timeout_ / threshold::jitter;
    }
    /// Whether the connection has been silent for far longer than it ever is while it works.
    bool is_long_silence(Nanoseconds now) const {
        using namespace threshold;
        const Nanoseconds length = silence(now);
        if (length < shortest_silence) return false;
        if (is_like_earlier_timeout(length) &&
            length / long_silence >= (knows_round_trip() ? round_trip() : usual_pause()))
            return true;
        if (knows_round_trip()) return length / long_silence >= std::max(longest_pause(), round_trip());
        return length / (length < slowest_nak ? long_silence_unmeasured : long_silence_beyond_any_nak) >=
               longest_pause();
    }
    /// Whether the sender has so far always reacted to a NAK or a gap much sooner. False until it has once.
    bool outlasts_reactions(Nanoseconds wait) const {
        return slowest_reaction_ != unmeasured && knows_round_trip() &&
               wait / threshold::nak_and_reaction >= slowest_reaction_ + round_trip();
    }
    /// Whether an answer would have reached the sender in this time, and its reaction the capture point.
    bool outlasts_loop(Nanoseconds wait) const {
        using namespace threshold;
        return knows_round_trip() && wait >= shortest_silence && wait / whole_loop >= round_trip() &&
               wait / long_silence >= usual_pause();
    }
    /// The same twice over, to rule out what the capture has shown: an open NAK, or a round under way.
    bool far_outlasts_loop(Nanoseconds wait) const { return outlasts_loop(wait / 2); }

private:
    static constexpr Nanoseconds unmeasured = -1, coarsest_tick = 10 * millisecond;
    /// As shifts. The longest pause loses 1/256 with each request. A new pause counts for 1/4 of the mean,
    /// and a new round trip for 1/8, as in TCP.
    static constexpr int fading = 8, pause_weight = 2, round_trip_weight = 3;

    Nanoseconds last_request_ = 0;
    Nanoseconds last_response_ = 0;
    Nanoseconds longest_pause_ = 0;
    Nanoseconds usual_pause_ = 0;
    Nanoseconds round_trip_ = unmeasured;
    Nanoseconds shortest_round_trip_ = unmeasured;
    Nanoseconds shortest_timeout_ = 0;
    Nanoseconds slowest_reaction_ = unmeasured;
    Nanoseconds start_ = 0;
    Nanoseconds tick_ = coarsest_tick;
};

}  // namespace rdmascope::analysis
