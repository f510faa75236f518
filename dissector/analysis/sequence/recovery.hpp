// What a requester is known to be doing about trouble. It exists only once something was out of the ordinary.
#pragma once

#include <optional>
#include <vector>

#include "dissector/analysis/sequence/fetches.hpp"
#include "dissector/analysis/sequence/psn_space.hpp"
#include "dissector/analysis/sequence/response_gaps.hpp"
#include "dissector/analysis/sequence/timing.hpp"

namespace rdmascope::analysis {

/// Fewer requests than this give no measure of a sender.
inline constexpr int few_requests = 16;

/// What the sender repeats after a sequence NAK: all from that PSN on, or only that packet.
enum class RecoveryMode : std::uint8_t { unknown, go_back_n, selective_repeat };

/// An event that may yet need a correction.
struct Claim {
    event::Cause cause;
    FrameNumber frame = 0;
    FrameNumber context = 0;
    /// That of the round that followed.
    Interval wait;

    template <class Kind>
    bool is() const {
        return std::holds_alternative<Kind>(cause);
    }
    void tell(const Step& step) const { step.events.push_back({Event::of(cause), step.now, frame, context}); }
    void take_back(const Step& step) const {
        step.events.push_back({event::Correction{cause, wait}, step.now, frame, context});
    }
};

struct Nak {
    Psn psn = 0;
    Nanoseconds time = 0;
    /// It has no frame if the NAK may have been another flow's, or was cut off.
    Claim claim;
    /// A round with another cause has begun since, and may have served this NAK as well.
    bool overtaken = false;

    bool is_rnr() const { return claim.is<event::NotReady>(); }
};

/// The sender's way through old PSNs, from one going back to the next.
struct Round {
    enum class Cause : std::uint8_t { sequence_nak, rnr_nak, lost_response, timer, unknown };

    Cause cause = Cause::unknown;
    /// The NAK that it answers. With no NAK, the cause that was told, which a NAK may yet correct.
    std::optional<Nak> nak;
    /// The oldest PSN that it can have begun with, and the first that was seen.
    Psn from = 0;
    Psn first = 0;
    /// One past its latest packet, and one past its highest.
    Psn next = 0;
    Psn reached = 0;
    /// The next new PSN, when it began.
    Psn end = 0;
    FrameNumber first_frame = 0;
    Nanoseconds first_time = 0;
    Nanoseconds last_time = 0;
    std::uint64_t packets = 0;
    /// Every NAK that follows was drawn by this round or a later one, and by no packet from before it.
    bool is_fresh = false;
    /// Nothing from before it can still be on its way.
    bool after_silence = false;
};

/// The latest rounds that began at one PSN with no progress between them.
struct Retries {
    Psn psn = 0;
    Psn acknowledged = 0;
    Psn next_psn = 0;
    std::uint32_t rounds = 0;
    std::uint32_t timeouts = 0;
    /// Before the latest.
    Nanoseconds wait = 0;
    /// When the wait for the first began.
    Nanoseconds since = 0;
    EvenWaits even_waits;
    /// The timeouts that followed an answer to the try before.
    std::uint32_t answered_tries = 0;
};

/// The latest rounds that went back to the start of one message, because a packet of it was lost.
struct Restarts {
    Psn psn = 0;
    /// When the latest began.
    Psn acknowledged = 0;
    std::uint32_t rounds = 0;
    /// Those of them after which the receiver had got no further than before.
    std::uint32_t futile_rounds = 0;
    // Of the first.
    std::optional<std::uint32_t> msn;
    Nanoseconds since = 0;
    FrameNumber frame = 0;
};

/// Requests in a row that were taken for late originals.
struct LateRequests {
    Psn first = 0;
    Psn next = 0;
    /// It has no frame unless the first was flagged.
    Claim claim;
    /// The latest, if it came before any answer. The first answer settles it.
    std::optional<Claim> unsettled;
};

struct Recovery {
    static constexpr std::size_t most_open_naks = 64;

    RecoveryMode mode = RecoveryMode::unknown;
    /// NAKs whose round has not begun, oldest first.
    std::vector<Nak> open_naks;
    /// The latest RNR NAK, until a sequence NAK shows a loss.
    std::optional<Nak> rnr_nak;
    /// How many have come for its PSN.
    std::uint32_t rnr_naks = 0;
    std::optional<Psn> latest_sequence_nak;
    Nanoseconds last_nak_time = 0;
    std::optional<Round> round;
    std::optional<Round> previous_round;
    Retries retries;
    Restarts restarts;
    std::optional<LateRequests> late;
    /// Set once packets have overtaken each other. NAKs for lower PSNs follow from that: the receiver
    /// discarded those packets while it waited.
    std::optional<Psn> reordered_below;
    /// Some round has gone by without a PSN below this.
    std::optional<Psn> skipped_below;
    ResponseGaps response_gaps;
    std::uint64_t late_packets = 0;

    /// Lets the NAK explain one round.
    void open_nak(const Nak& nak) {
        close_nak(nak.psn);
        if (open_naks.size() >= most_open_naks) open_naks.erase(open_naks.begin());
        open_naks.push_back(nak);
    }
    /// Returns whether one was open for this PSN.
    bool close_nak(Psn psn) {
        return std::erase_if(open_naks, [&](const Nak& open) { return open.psn == psn; }) != 0;
    }
};

/// How much of the responses the rules have been shown.
struct Answers {
    enum class View : std::uint8_t {
        /// Every response since the first.
        whole,
        /// Some went by unshown, so the next one covers requests that had their own answers.
        broken,
    };
    View view = View::whole;
    bool any = false;
    /// The pairing is open, so they may be another flow's. Nothing is concluded from their order.
    bool doubted = false;
    /// Responses with lower PSNs may have gone by unshown.
    Psn watched_from = 0;
};

/// All that a rule may look at, for a packet that is out of the ordinary.
struct Situation {
    Step& step;
    /// The packet's.
    Psn psn;
    PsnSpace& space;
    Timing& timing;
    Recovery& recovery;
    const Answers& answers;
    /// Those that the capture has, on this flow.
    std::uint64_t requests;

    /// That of the latest response that acknowledged something.
    std::optional<std::uint32_t> msn;
    const Fetches& fetches;

    /// Whether the packet is a READ or an atomic.
    bool is_fetch() const { return step.packet.info.operation >= wire::Operation::read; }
    bool sees_naks() const { return answers.any && step.capture.is_faithful(); }
    /// The capture may have begun within a round, whose first transmissions it lacks.
    bool is_near_start(Psn other) const { return other - space.start() < few_requests; }
    /// Whether a gap that showed then cannot yet have been asked for and filled.
    bool is_too_soon_for_repeat(Nanoseconds then) const { return since(then) < timing.shortest_round_trip(); }
    bool is_silent() const { return timing.is_long_silence(step.now); }
    Nanoseconds since(Nanoseconds then) const { return timing.since(then, step.now); }
    /// Whether the sender has not yet come back to new PSNs, and this PSN is still to come in its round.
    bool is_due_in_round() const {
        const std::optional<Round>& round = recovery.round;
        return round && psn >= round->reached && round->reached < round->end &&
               space.next_psn() == round->end;
    }
    /// Whether the NAK may yet make the sender go back. After an RNR NAK it does so even if an ACK follows.
    bool is_waiting(const Nak& nak) const {
        return !nak.overtaken &&
               (nak.is_rnr() || nak.psn >= space.acknowledged() || space.acknowledged() <= space.start());
    }
    bool is_retry_without_progress() const {
        const Retries& retries = recovery.retries;
        if (retries.rounds == 0) return false;
        if (!answers.any) return psn == retries.psn;
        return space.acknowledged() == retries.acknowledged &&
               (psn == retries.psn || psn >= retries.acknowledged);
    }
    bool is_named_by_nak() const { return std::ranges::count(recovery.open_naks, psn, &Nak::psn) != 0; }
    /// Whether the capture is good enough to conclude from this packet that others have overtaken it.
    bool shows_order() const {
        return step.id_order == IdOrder::older || (step.capture.is_faithful() && !timing.is_coarse());
    }
    bool has_reordered() const { return recovery.reordered_below || recovery.late_packets != 0; }
};

}  // namespace rdmascope::analysis
