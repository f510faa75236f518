// Splits the time of one flow's requests by what held each back.
//
// A packet only adds the pause before it to one or two sums. What those mean depends on round trips and on
// the host's other traffic, and is settled once for each stretch of some dozen messages.
#pragma once

#include <utility>
#include "dissector/analysis/pace/wire_load.hpp"
#include "dissector/analysis/sequence/timing.hpp"
#include "dissector/analysis/summaries/time_split.hpp"
#include "dissector/wire/bytes.hpp"

namespace rdmascope::analysis {

/// How long pause frames have stopped all traffic, over the capture so far.
struct PausedTime {
    Nanoseconds sum = 0;
    /// When the latest of those pauses ended.
    Nanoseconds until = 0;
};

class Pace {
public:
    /// The connection just before a packet.
    struct Before {
        /// Its latest request or READ data, of either end.
        Nanoseconds since;
        /// From then on, the sender had the latest answer.
        Nanoseconds answered;
        /// Nothing of the sender's was in flight, or the other end spoke last.
        bool is_drained;
    };
    /// What settling needs from outside.
    struct Surroundings {
        const Timing& timing;
        bool is_answered;
        const WireLoad& senders_wire;
        const WireLoad& receivers_wire;
        PausedTime paused;
    };

    Pace(Nanoseconds now, const Surroundings& around) : accounted_to_(now) { begin_stretch(around); }

    Nanoseconds accounted_to() const { return accounted_to_; }

    /// For the first packet of a message, with so many others in flight. Returns whether settle() is due.
    [[gnu::always_inline]] bool begin_message(Nanoseconds now, Before before, std::uint32_t in_flight) {
        const auto [pause, waited] = advance(now, before);
        const bool was_at_limit = (waited != 0) & (4U * in_flight_ >= 3U * most_in_flight_);
        // Masks in place of branches, which would go wrong often.
        const Nanoseconds for_answer = (waited & -Nanoseconds{before.is_drained}) |
                                       (pause & -Nanoseconds{was_at_limit > before.is_drained});
        open_[round_trip] += for_answer;
        open_[unhindered + before.is_drained] += pause - for_answer;
        in_flight_ = static_cast<std::uint16_t>(std::min<std::uint32_t>(in_flight + 1, 0xffff));
        most_in_flight_ = std::max(most_in_flight_, in_flight_);
        return ++messages_ == stretch_messages;
    }
    /// For a later packet of a message, or of a READ's data. Returns whether it followed with no wait for an
    /// answer.
    [[gnu::always_inline]] bool continue_message(Nanoseconds now, Before before, Nanoseconds tick) {
        const auto [pause, waited] = advance(now, before);
        open_[round_trip] += waited;
        open_[sending] += pause - waited;
        return waited <= tick;
    }
    /// The same for nearly all such packets, where the peer sends no requests. False, with no change, after a
    /// long pause.
    [[gnu::always_inline]] bool continue_at_once(Nanoseconds now, Nanoseconds usual_pause) {
        constexpr std::uint64_t long_in_usual_pauses = 8;
        const auto pause = static_cast<std::uint64_t>(now - accounted_to_);
        if (wire::rarely(pause / long_in_usual_pauses >= static_cast<std::uint64_t>(usual_pause)))
            return false;
        open_[sending] += now - std::exchange(accounted_to_, now);
        return true;
    }
    bool is_first_of_stretch() const { return messages_ == 0; }
    /// For a packet that is sent again.
    void repeat(Nanoseconds now, Before before) { split_.add(Limit::recovery, advance(now, before).pause); }
    /// The time up to now stays unknown.
    void skip_to(Nanoseconds now) { accounted_to_ = std::max(accounted_to_, now); }
    /// For a CNP or an ECN mark.
    void note_congestion(const Surroundings& around);

    void settle(const Surroundings& around);
    /// How long the path has held it up so far, by the best guess for the present stretch.
    Nanoseconds busy_time(const Timing& timing) const;
    /// As if the connection ended with its latest answer.
    TimeSplit split(Before before, const Surroundings& around) const;
    /// Forgets all that is past.
    void restart(Nanoseconds now, const Surroundings& around) {
        *this = Pace(std::max(accounted_to_, now), around);
    }

private:
    static constexpr std::uint8_t stretch_messages = 32;
    enum Sum : std::uint8_t {
        /// Waiting for an answer, with nothing more to send or no room for it.
        round_trip,
        /// Within a message.
        sending,
        /// Before a message that needed no answer to go.
        unhindered,
        /// With nothing in flight.
        idle,
    };
    struct Elapsed {
        Nanoseconds pause;
        /// The part of it up to the latest answer.
        Nanoseconds waited;
    };

    [[gnu::always_inline]] Elapsed advance(Nanoseconds now, Before before) {
        const Nanoseconds pause = elapsed(before.since, now);
        accounted_to_ = before.since + pause;
        longest_pause_ = std::max(longest_pause_, static_cast<float>(pause));
        if (wire::rarely(pause > split_.longest_silence.to - split_.longest_silence.from))
            split_.longest_silence = {before.since, now};
        return {pause, std::min(elapsed(before.since, before.answered), pause)};
    }
    void begin_stretch(const Surroundings& around);
    /// What each sum of the stretch is put down to.
    std::array<Limit, 4> find_limits(const Surroundings& around) const;

    // There may be 100,000 of these, so all fits in two cache lines.
    Nanoseconds accounted_to_;
    std::array<Nanoseconds, 4> open_{};
    float longest_pause_ = 0;
    /// Messages, when the latest was sent.
    std::uint16_t in_flight_ = 0;
    std::uint16_t most_in_flight_ = 0;
    TimeSplit split_;
    /// These four are from the start of the stretch. The counts are in coarse units, and wrap.
    Nanoseconds began_ = 0;
    std::uint32_t senders_load_ = 0;
    std::uint32_t receivers_load_ = 0;
    std::uint32_t paused_ = 0;
    std::uint8_t messages_ = 0;
    /// For how many more stretches the sender counts as slowed down.
    std::uint8_t congested_stretches_ = 0;
};

}  // namespace rdmascope::analysis
