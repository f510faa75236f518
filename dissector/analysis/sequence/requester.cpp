#include "dissector/analysis/sequence/requester.hpp"

#include <utility>

#include "dissector/analysis/sequence/rules.hpp"

namespace rdmascope::analysis {

using wire::Operation;

Situation Requester::situation(Step& step, Psn psn) {
    if (!recovery_) recovery_ = std::make_unique<Recovery>();
    return {step, psn, space_, timing_, *recovery_, answers_, requests_, msn(), fetches_};
}

void Requester::announce(std::uint32_t psn) {
    if (requests_ != 0) return;
    space_.announce(psn);
    first_psn_ = psn;
}

void Requester::forget() {
    space_.forget();
    message_.lose_track();
    recovery_.reset();
    fetches_ = {};
    early_.reset();
    msn_ = no_msn;
    skip_responses();
}

void Requester::disown_responses() {
    space_.unacknowledge();
    timing_.forget_round_trips();
    answers_ = {.view = Answers::View::broken};
    early_.reset();
    msn_ = no_msn;
    largest_delivered_ = 0;
    if (recovery_) recovery_->response_gaps = {};
}

std::optional<std::pair<Psn, Psn>> Requester::round_begun_by(FrameNumber frame) const {
    if (!recovery_ || !recovery_->round || recovery_->round->first_frame != frame) return std::nullopt;
    return std::pair(recovery_->round->from, recovery_->round->end);
}

void Requester::allow_round(const Step& step) {
    if (!recovery_) recovery_ = std::make_unique<Recovery>();
    Nak nak{unwrap(step.packet.psn, space_.next_psn()), step.now, {event::Loss{}}};
    if (step.packet.has_extension && step.packet.aeth.type() == wire::AckType::rnr_nak)
        nak.claim.cause = event::NotReady{};
    recovery_->open_nak(nak);
}

void Requester::request(Step& step) {
    space_.mtu.observe(step.packet);
    if (!space_.has_requests()) {
        space_.begin_at(step.packet.psn);
        timing_.begin(step.now);
        if (requests_ == 0) first_psn_ = space_.start();
    }
    release_early_responses(step);
    const Psn psn = unwrap(step.packet.psn, space_.next_psn());
    if (space_.state() == PsnSpace::State::open_read) {
        // The PSNs that the READ is now taken to have used may hide the start of a message.
        if (psn > space_.next_psn() && space_.mtu.proven() == 0) message_.lose_track();
        space_.close_read(psn);
    }

    if (psn >= space_.next_psn()) {
        take_new_request(step, psn);
    } else {
        judge_repeat(situation(step, psn));
        if (step.result.flags.has(Flag::duplicate)) return;
        if (step.result.flags.has(Flag::psn_reuse)) message_.lose_track();
        timing_.note_repeat(step.now);
    }
    ++requests_;
    most_messages_ = std::max(most_messages_, space_.messages_in_flight() + !step.packet.info.ends_message());
    release_early_responses(step);
    space_.verify();
}

void Requester::take_new_request(Step& step, Psn psn) {
    if (psn > space_.next_psn()) {
        step.flag(Flag::psn_gap);
        step.result.expected_psn = static_cast<std::int32_t>(wrap(space_.next_psn()));
        step.may_be_restart =
            answers_.any && (space_.all_acknowledged() || timing_.is_long_silence(step.now));
        space_.append_hole(psn, step.frame, step.now);
        message_.lose_track();
        // This was the timer's wait, with the packets between unseen, and says nothing of the sender's pace.
        if (timing_.outlasts_loop(timing_.since(timing_.last_request(), step.now)))
            timing_.note_repeat(step.now);
    }
    message_.check(step.packet, space_.mtu.proven(), step.result.flags);
    space_.append(step, answers_.any);
    const bool is_fetch = step.packet.info.operation >= Operation::read;
    if (is_fetch) fetches_.add(psn, space_.next_psn(), space_.acknowledged());
    asked_for_ack_ = step.packet.ack_request || is_fetch;
    timing_.note_new_request(step.now);
    step.is_first_sighting = true;
}

void Requester::response(Step& step) {
    const wire::Packet& packet = step.packet;
    if (space_.state() == PsnSpace::State::unknown) {
        if (packet.info.operation != Operation::acknowledge) skip_responses();
        return;
    }
    const Psn psn = unwrap(packet.psn, space_.acknowledged());
    step.result.relative_psn = relative_psn(psn);
    if (packet.info.operation == Operation::read_response) {
        space_.mtu.observe(packet);
        if (space_.state() == PsnSpace::State::open_read && (!answers_.doubted || space_.mtu.proven() != 0))
            space_.extend_read(packet, psn);
    }
    release_early_responses(step);
    if (!holds_back(step)) take_response(step);
    space_.verify();
}

bool Requester::holds_back(Step& step) {
    const bool ahead = EarlyResponses::is_ahead(step.packet, space_);
    const bool skewed = is_skewed();
    const bool waits = ahead || skewed || (early_ && !early_->held().empty());
    if (!waits) {
        if (early_) early_->note_in_order();
        return false;
    }
    if (!early_) early_ = std::make_unique<EarlyResponses>(space_.window().budget());
    early_->hold(step, ahead);
    step.result.new_bytes = step.packet.payload_length;
    return true;
}

/// The frames of these responses have had their flags, so only their events count.
void Requester::release_early_responses(Step& step) {
    if (!early_) return;
    while (const auto held = early_->release(space_, timing_, step)) {
        Result unused;
        const Nanoseconds time = std::max(held->time, timing_.last_request());
        Step earlier{held->packet, held->frame, time, unused, step.events, held->id_order, step.capture};
        take_response(earlier);
        step.capture = earlier.capture;
        if (unused.flags.has(Flag::missed_by_capture) && step.packet.info.is_response())
            step.flag(Flag::missed_by_capture);
    }
    if (early_->is_idle()) early_.reset();
}

void Requester::take_response(Step& step) {
    const wire::Packet& packet = step.packet;
    const bool carries_data = packet.info.operation != Operation::acknowledge;
    const Psn psn = unwrap(packet.psn, space_.acknowledged());
    // A NAK does not cover the PSN that it names. With the AETH cut off, an ACK may be one.
    const bool may_refuse = !carries_data && (packet.is_nak() || !packet.has_extension);
    const Psn through = may_refuse ? psn : psn + 1;
    if (through > space_.next_psn()) {
        if (answers_.doubted) return skip_responses();
        if (space_.state() == PsnSpace::State::open_read) space_.close_read(through);
        if (through > space_.next_psn()) space_.append_hole(through, step.frame, step.now);
        message_.lose_track();
    }
    if (through > space_.acknowledged()) {
        acknowledge(step, psn, through);
    } else if (carries_data) {
        judge_old_response(situation(step, psn));
    }
    if (packet.is_nak()) {
        judge_nak(situation(step, psn));
    } else if (may_refuse && recovery_) {
        allow_round(step);
    }
    if (recovery_) {
        ResponseGaps& gaps = recovery_->response_gaps;
        if (!carries_data) gaps.highest_ack = std::max(gaps.highest_ack, std::optional(psn));
        gaps.shown_to_requester |= !gaps.gaps.empty() && psn >= gaps.gaps.back().to;
        // While nothing answered, every kind of sender repeated all.
        if (!answers_.any) recovery_->mode = RecoveryMode::unknown;
    }
    answers_.any = true;
    timing_.note_response(step.now);
}

void Requester::acknowledge(Step& step, Psn psn, Psn through) {
    const wire::Packet& packet = step.packet;
    const bool carries_data = packet.info.operation != Operation::acknowledge;
    if (recovery_) review_naks(situation(step, psn), through);
    if (carries_data) {
        step.result.new_bytes = packet.payload_length;
        judge_new_response(step, psn, space_, answers_, recovery_ && recovery_->response_gaps.replaying);
    }
    const Sent* latest = nullptr;
    space_.acknowledge(through, [&](const Sent& entry, Psn from, Psn to) {
        const bool is_next_answer = carries_data && from == psn && !entry.is_hole();
        if ((entry.is_hole() || entry.needs_response()) && !is_next_answer)
            judge_passed_over(situation(step, psn), entry, from, to);
        largest_delivered_ = std::max(largest_delivered_, entry.size);

        if (!entry.is_packet() || from != entry.psn) return;
        latest = &entry;
        if (!step.tells_acknowledgements) return;
        step.tell(event::Acknowledged{entry.messages != 0}, entry.frame);
        if (entry.resent_after != 0) step.tell(event::Acknowledged{}, entry.latest_frame());
    });
    if (packet.info.aeth_at != 0 && packet.has_extension) msn_ = packet.aeth.msn;
    if (std::exchange(answers_.view, Answers::View::whole) == Answers::View::broken) {
        most_messages_ = std::min(most_messages_, space_.messages_in_flight() + 1);
        answers_.watched_from = through;
    }

    if (latest == nullptr || latest->latest_frame() > step.frame) return;
    step.result.acks_frame = latest->latest_frame();
    // Only a response that names the request itself, sent once, measures a round trip.
    if (latest->seen == Seen::resent || latest->psn != psn || packet.is_nak() || step.now < latest->time)
        return;
    step.result.ack_rtt = step.now - latest->time;
    // With selective repeat, the answer may have waited for the round to fill a gap.
    const bool waited = recovery_ && recovery_->round && recovery_->round->first_frame > latest->frame;
    if (!waited) timing_.note_round_trip(step.result.ack_rtt);
}

}  // namespace rdmascope::analysis
