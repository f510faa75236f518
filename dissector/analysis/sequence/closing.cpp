// What is still open on a PSN space when no more of its packets will come.
#include "dissector/analysis/sequence/requester.hpp"
#include "dissector/analysis/sequence/rules.hpp"

namespace rdmascope::analysis {
namespace {

using event::Unanswered;

/// Responses that the requester had time to ask for again, and did not, must have reached it.
std::uint64_t count_missed_responses(const Recovery& recovery, const Timing& timing, Nanoseconds now) {
    std::uint64_t packets = recovery.response_gaps.forgotten_psns;
    for (const ResponseGap& gap : recovery.response_gaps.gaps) {
        // Where other packets were lost, the requester may be waiting for its timer.
        const bool had_time = recovery.round
                                  ? timing.outlasts_loop(timing.since(gap.time, timing.last_request()))
                                  : timing.outlasts_loop(timing.since(gap.time, now));
        if (!gap.asked_again && had_time && recovery.late_packets == 0) packets += gap.to - gap.from;
    }
    return packets;
}

/// As far as the window remembers.
bool completes_message_from(const PsnSpace& space, Psn psn) {
    const Window& window = space.window();
    for (Window::Position at = window.begin(); at != window.pending; ++at) {
        if (window[at].psn >= psn && window[at].messages != 0) return true;
    }
    return false;
}

std::uint32_t smallest_follower(const Window& window, Psn psn) {
    std::uint32_t smallest = 0;
    for (Window::Position at = window.pending; at != window.end(); ++at) {
        const Sent& entry = window[at];
        if (entry.psn > psn && entry.is_packet() && (smallest == 0 || entry.size < smallest))
            smallest = entry.size;
    }
    return smallest;
}

}  // namespace

void Requester::tell_last_events(CloseReason reason, Nanoseconds now, Events& events) const {
    const auto tell = [&](const Event::What& what, FrameNumber frame = 0) {
        events.push_back({what, timing_.last_request(), frame});
    };
    if (space_.unfilled_psns() != 0) tell(event::UnfilledGaps{space_.unfilled_psns()});
    if (early_ && !early_->held().empty()) {
        if (answers_.doubted) return;
        for (const KeptPacket& held : early_->held()) {
            if (held.packet.is_nak() && held.packet.aeth.is_sequence_nak() &&
                !(recovery_ && recovery_->rnr_nak))
                tell(event::Loss{}, held.frame);
        }
        const KeptPacket& last = early_->held().back();
        const Psn unseen =
            unwrap(last.packet.psn, space_.acknowledged()) + !last.packet.is_nak() - space_.next_psn();
        if (unseen > 0 && !early_->is_skewed() && timing_.since(last.time, now) > threshold::longest_skew)
            tell(event::MissedPackets{unseen}, last.frame);
        return;
    }
    if (!recovery_) return;
    // What follows an omission or an eviction is unknown: the requester may yet ask again.
    const bool goes_on_unseen = reason == CloseReason::omission || reason == CloseReason::evicted;
    const std::uint64_t missed =
        count_missed_responses(*recovery_, timing_, goes_on_unseen ? timing_.last_request() : now);
    if (missed != 0 && !answers_.doubted) tell(event::MissedPackets{static_cast<std::int64_t>(missed)});
    tell_unanswered(reason, now, events);
    if (goes_on_unseen || answers_.doubted) return;
    tell_still_refused(now, events);
    tell_livelock(events);
}

void Requester::tell_still_refused(Nanoseconds now, Events& events) const {
    const std::optional<Nak>& nak = recovery_->rnr_nak;
    if (!nak || nak->psn < space_.acknowledged()) return;
    const bool tried_again = recovery_->round && recovery_->round->first_frame > nak->claim.frame;
    const auto silence = tried_again ? std::nullopt : std::optional(elapsed(nak->time, now));
    events.push_back({event::StillRefused{recovery_->rnr_naks, silence}, nak->time});
}

void Requester::tell_livelock(Events& events) const {
    // On a lossy path one message can be unlucky once or twice.
    constexpr std::uint32_t fewest_futile_rounds = 3;
    const Restarts& restarts = recovery_->restarts;
    const std::optional<Round>& round = recovery_->round;
    if (restarts.futile_rounds < fewest_futile_rounds || !round || round->first != restarts.psn) return;
    const bool lacks_responses = std::ranges::any_of(
        recovery_->response_gaps.gaps, [&](const ResponseGap& gap) { return gap.to > restarts.psn; });
    if (!lacks_responses && (msn() != restarts.msn || completes_message_from(space_, restarts.psn))) return;
    const event::Livelock livelock{
        .psn = wrap(restarts.psn),
        .restarts = restarts.rounds,
        .furthest = lacks_responses ? 0 : wrap(std::max<Psn>(0, space_.acknowledged() - restarts.psn)),
        .duration = elapsed(restarts.since, timing_.last_request())};
    events.push_back({livelock, timing_.last_request(), round->first_frame, restarts.frame});
}

std::optional<Event> Requester::find_never_resent(Nanoseconds now) const {
    using Sign = event::NeverResent::Sign;
    const Psn psn = space_.acknowledged();
    if (!answers_.any || answers_.doubted || answers_.view != Answers::View::whole || early_ ||
        space_.messages_in_flight() == 0)
        return std::nullopt;
    const Sent* oldest = space_.find(psn);
    if (oldest == nullptr || (oldest->seen != Seen::once && oldest->seen != Seen::missing))
        return std::nullopt;

    event::NeverResent left{.psn = wrap(psn),
                            .messages = space_.messages_in_flight(),
                            .wait = {timing_.last_request(), now},
                            .first_is_missing = oldest->is_hole()};
    FrameNumber nak_frame = 0;
    if (recovery_) {
        const std::optional<Round>& round = recovery_->round;
        const auto nak = std::ranges::find(recovery_->open_naks, psn, &Nak::psn);
        if ((recovery_->rnr_nak && recovery_->rnr_nak->psn == psn) ||
            (recovery_->retries.timeouts != 0 && recovery_->retries.acknowledged == psn))
            return std::nullopt;
        if (nak != recovery_->open_naks.end() && !nak->overtaken) {
            left.sign = Sign::unheeded_nak;
            left.wait.from = nak->time;
            nak_frame = nak->claim.frame;
        } else if (round && round->nak && round->cause <= Round::Cause::rnr_nak && round->reached <= psn &&
                   psn < round->end) {
            left.sign = Sign::behind_nak;
            nak_frame = round->nak->claim.frame;
        }
    }
    if (left.sign == Sign::none && (!asked_for_ack_ || oldest->is_hole())) return std::nullopt;
    return Event{left, left.wait.from, oldest->frame, nak_frame};
}

void Requester::tell_unanswered(CloseReason reason, Nanoseconds now, Events& events) const {
    const Retries& retries = recovery_->retries;
    // Where answers are unseen, a sender that goes on to new PSNs has had one.
    const bool stuck = retries.rounds != 0 && (answers_.any ? retries.acknowledged == space_.acknowledged()
                                                            : retries.next_psn == space_.next_psn());
    const bool goes_behind_answers = answers_.any && stuck && retries.psn < space_.acknowledged();
    const std::optional<Round>& before = recovery_->previous_round;
    const bool answered_here =
        goes_behind_answers && (!before || timing_.last_response() >= before->first_time);
    const Psn psn = answers_.any && (!goes_behind_answers || (!answered_here && !space_.all_acknowledged()))
                        ? space_.acknowledged()
                        : retries.psn;
    const bool nak_asked = recovery_->latest_sequence_nak == psn;
    if (psn >= space_.next_psn() || (!stuck && !nak_asked)) return;

    Unanswered last{
        .reason = reason,
        // A sender that got past its first PSN was answered, in view or not.
        .answers = answers_.any       ? Unanswered::Answers::seen
                   : psn > first_psn_ ? Unanswered::Answers::out_of_view
                                      : Unanswered::Answers::never,
        .psn = wrap(psn),
        .rounds = stuck ? retries.rounds : 0,
        .timeouts = stuck ? retries.timeouts : 0,
        .messages_waiting = answers_.any ? space_.messages_in_flight() : 0,
        .smallest_follower = smallest_follower(space_.window(), psn),
        .nak_asked_for_it = nak_asked,
        .gave_up = stuck && timing_.since(timing_.last_request(), now) / threshold::giving_up > retries.wait,
        .duration = stuck && recovery_->round ? elapsed(retries.since, recovery_->round->first_time) : 0,
        .even_waits = stuck ? retries.even_waits : EvenWaits{},
        .novelty = find_novelty(space_, psn)};
    if (const Sent* awaited = space_.find(psn); awaited != nullptr && awaited->seen != Seen::before_start) {
        last.awaited = awaited->is_hole() ? Unanswered::Awaited::missing : Unanswered::Awaited::seen;
        last.request = awaited->facts();
    }
    if (answered_here) last.awaited = Unanswered::Awaited::answered_here;
    events.push_back({last, timing_.last_request()});
}

}  // namespace rdmascope::analysis
