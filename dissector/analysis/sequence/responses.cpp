// READ responses and atomic ACKs, and what any response shows to be missing.
#include "dissector/analysis/sequence/message_check.hpp"
#include "dissector/analysis/sequence/rules.hpp"

namespace rdmascope::analysis {

using wire::Operation;

namespace {

/// For a response that fills a gap, and was not asked for again.
void take_late_response(const Situation& at, const ResponseGap& gap) {
    if ((at.answers.doubted && !at.is_too_soon_for_repeat(gap.time)) || !at.shows_order() ||
        (at.step.id_order != IdOrder::older && at.recovery.round && at.is_near_start(at.psn)))
        return;
    at.step.flag(Flag::out_of_order);
    at.step.tell(event::Reordering{}, gap.frame);
    ++at.recovery.late_packets;
    at.recovery.reordered_below = at.space.next_psn();
    if (gap.asked_again)
        Claim{event::Loss{event::Loss::Of::response, Side::before_capture_point}, 0, gap.frame}.take_back(
            at.step);
}

}  // namespace

bool can_answer(const wire::Packet& response, const Sent& request) {
    if (request.is_hole() || response.is_nak()) return true;
    if (!request.needs_response()) return response.info.operation == Operation::acknowledge;
    const bool is_atomic = request.info().operation == Operation::atomic;
    return response.info.operation == (is_atomic ? Operation::atomic_acknowledge : Operation::read_response);
}

std::optional<Flag> contradiction(const wire::Packet& response, Psn psn, const Sent& request,
                                  const PathMtu& mtu) {
    // A resumed READ is framed anew, or not, as the responder likes.
    if (request.is_hole() || request.seen == Seen::resent) return std::nullopt;
    if (!can_answer(response, request))
        return response.info.starts_message() ? std::optional(Flag::bad_opcode_sequence) : std::nullopt;
    const std::uint32_t size = mtu.with(response).proven();
    if (!request.is_read() || !request.has_remote() || (size == 0 && psn != request.psn)) return std::nullopt;

    const Psn offset = (psn - request.psn) * size;
    const Psn remaining = request.remote.length - offset;
    // The range was taken too long while the MTU was unknown, so this answers a request that was missed.
    if (remaining <= 0 && offset != 0) return std::nullopt;
    const bool last = size == 0 ? response.info.ends_message() : remaining <= size;
    // A first packet in mid-range may answer a resumed READ that the capture missed.
    if ((offset == 0 && !response.info.starts_message()) || response.info.ends_message() != last)
        return Flag::bad_opcode_sequence;
    if (contradicts_mtu(response, size) || (last && response.payload_length != remaining))
        return Flag::bad_length;
    return std::nullopt;
}

void judge_new_response(Step& step, Psn psn, PsnSpace& space, const Answers& answers, bool replaying) {
    const Sent* entry = space.find(psn);
    if (entry == nullptr || answers.doubted) return;
    if (entry->seen == Seen::resent && replaying) step.flag(Flag::replayed_response);
    if (const auto flag = contradiction(step.packet, psn, *entry, space.mtu)) {
        if (step.capture.is_faithful()) step.flag(*flag);
        return;
    }
    if (entry->is_read() && step.packet.info.ends_message() && entry->has_remote() &&
        psn + 1 >= entry->psn + space.mtu.fewest_psns(entry->remote.length)) {
        space.shorten_read(psn, psn + 1);
    }
}

void judge_old_response(const Situation& at) {
    Step& step = at.step;
    ResponseGaps& gaps = at.recovery.response_gaps;
    const Sent* entry = at.space.find(at.psn);
    if (entry == nullptr && at.psn < at.space.start()) {
        if (!at.recovery.round) step.result.new_bytes = step.packet.payload_length;
        return;
    }
    const bool asked_again = entry == nullptr ? at.recovery.round.has_value() : entry->seen == Seen::resent;
    const std::optional<ResponseGap> gap = gaps.fill(at.psn);
    if (gap) {
        step.result.new_bytes = step.packet.payload_length;
        // After a long silence it answers a request that the capture missed.
        const bool overdue = at.timing.knows_round_trip() && at.is_silent();
        if (step.id_order == IdOrder::older ||
            (!asked_again && !overdue && step.id_order == IdOrder::unknown))
            return take_late_response(at, *gap);
    } else if (entry != nullptr && entry->is_hole()) {
        return;
    } else if (!asked_again) {
        // Whether it has come before is unknown.
        if (at.answers.doubted || at.psn < at.answers.watched_from) return;
        if (step.id_order != IdOrder::newer && step.capture.mirrored == Mirrored::yes && !at.is_silent())
            return step.flag(Flag::duplicate);
        if (step.id_order == IdOrder::older) return;
    }
    step.flag(Flag::replayed_response);
    // A replay that jumps a gap shows the requester the gap once more.
    const auto is_jumped = [&](const ResponseGap& one) { return one.asked_again && one.to <= at.psn; };
    if (std::ranges::any_of(gaps.gaps, is_jumped)) gaps.shown_to_requester = true;
}

void judge_passed_over(const Situation& at, const Sent& entry, Psn from, Psn to) {
    Step& step = at.step;
    Recovery& recovery = at.recovery;
    const wire::OpcodeInfo& info = step.packet.info;
    const bool holds_own_psn = info.operation != Operation::acknowledge && to == at.psn + 1;
    if (holds_own_psn) --to;
    if (entry.seen == Seen::missing) {
        // The READ before the hole may have been taken too short while the MTU was unknown.
        if (const Sent* read = at.space.find(entry.psn - 1);
            read != nullptr && read->is_read() && read->has_remote())
            from = std::max(from, read->psn + at.space.mtu.fewest_psns(read->remote.length));
        const Psn packets = to - from + (holds_own_psn && info.starts_message());
        if (packets <= 0 || at.answers.doubted) return;
        step.flag(Flag::missed_by_capture);
        step.tell(event::MissedPackets{packets, at.is_near_start(entry.psn) || step.capture.is_skewed});
        step.capture.misses_packets = true;
        return;
    }
    if (entry.is_hole() || from >= to || at.answers.view == Answers::View::broken) return;

    ResponseGaps& gaps = recovery.response_gaps;
    gaps.add({from, to, step.now, step.frame, entry.seen == Seen::resent && !gaps.replaying});
    gaps.shown_to_requester = true;
    // A gap within one READ's responses is there whoever asked for them.
    const bool certain = !at.answers.doubted || (holds_own_psn && from > entry.psn);
    if (info.operation == Operation::read_response && certain && !step.result.flags.has(Flag::psn_gap)) {
        step.flag(Flag::psn_gap);
        step.result.expected_psn = static_cast<std::int32_t>(wrap(from));
    }
}

}  // namespace rdmascope::analysis
