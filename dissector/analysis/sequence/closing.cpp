// What is still open on a PSN space when no more of its packets will come.
#include "dissector/analysis/sequence/requester.hpp"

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
        .gave_up = stuck && timing_.since(timing_.last_request(), now) / threshold::giving_up > retries.wait};
    if (const Sent* awaited = space_.find(psn); awaited != nullptr && awaited->seen != Seen::before_start) {
        last.awaited = awaited->is_hole() ? Unanswered::Awaited::missing : Unanswered::Awaited::seen;
        last.request = awaited->facts();
    }
    if (answered_here) last.awaited = Unanswered::Awaited::answered_here;
    events.push_back({last, timing_.last_request()});
}

}  // namespace rdmascope::analysis
