// NAKs: which request each names, and on which side of the capture point it was lost.
#include <utility>

#include "dissector/analysis/sequence/requester.hpp"

namespace rdmascope::analysis {

void Requester::nak(Step& step, Psn psn) {
    Recovery& recovery = recover();
    const wire::Aeth aeth = step.packet.aeth;
    const Sent* entry = entry_at(psn);
    if (entry != nullptr && !entry->is_hole()) step.result.nak_for_frame = entry->latest_frame();

    if (aeth.is_sequence_nak()) return sequence_nak(step, entry, psn);
    if (aeth.type() == wire::AckType::rnr_nak) {
        evidence_.add(Clue::not_ready, step.frame, step.result.nak_for_frame);
        // The capture began between an earlier RNR NAK and the sequence NAK that followed it.
        std::optional<OpenNak>& cause = recovery.pass.nak;
        if (cause && cause->psn == psn && psn < start_ && cause->clue == Clue::request_lost_somewhere &&
            cause->frame != 0) {
            evidence_.retract(std::exchange(cause->clue, Clue::not_ready), cause->frame, cause->context);
        }
        recovery.not_ready = {.psn = psn, .time = step.now, .frame = step.frame, .clue = Clue::not_ready};
        recovery.rnr_timer = aeth.code();
        if (entry != nullptr && !entry->is_hole())
            recovery.slowest_rnr_nak = std::max(recovery.slowest_rnr_nak, elapsed(entry->time, step.now));
        return open_nak(*recovery.not_ready);
    }
    if (aeth.type() != wire::AckType::nak || recovery.refusal) return;

    Refusal& refusal = recovery.refusal.emplace(Refusal{step.frame, aeth.code(), step.packet.psn});
    if (entry == nullptr) return;
    // Only a message's first packet has the key and the address.
    for (Position at = window_.find(psn).value_or(0); !window_[at].is_hole(); --at) {
        refusal.request = window_[at];
        if (at == window_.begin() || window_[at].info().starts_message()) break;
    }
}

void Requester::sequence_nak(Step& step, const Sent* entry, Psn psn) {
    Recovery& recovery = *recovery_;
    // The packets behind one that drew an RNR NAK can draw a sequence NAK. Nothing was lost.
    if (recovery.not_ready && recovery.not_ready->psn == psn) {
        if (recovery.pass.packets > 0 && recovery.pass.time > recovery.not_ready->time)
            open_nak(*recovery.not_ready);
        return;
    }
    recovery.not_ready.reset();

    OpenNak nak{psn, step.now, step.frame, 0, Clue::request_lost_somewhere};
    if (entry != nullptr && entry->seen == Seen::late && recovery.late) {
        recovery.reordered_below = next_;
    } else if (const auto present =
                   entry != nullptr && !doubted_ ? was_in_latest_pass(step, *entry, psn) : std::nullopt) {
        step.result.flags.set(*present ? Flag::lost_after_capture : Flag::lost_before_capture);
        if (!*present) step.result.nak_for_frame = 0;
        nak.clue = *present ? Clue::request_lost_after : Clue::request_lost_before;
        nak.context = *present || entry->is_hole() ? entry->latest_frame() : 0;
    }
    if (recovery.reordered_below && psn < *recovery.reordered_below &&
        (entry == nullptr || !entry->is_hole())) {
        nak.clue = Clue::reordering_nak;
    }
    // Asking again for the same packet is no second loss.
    const auto same = [&](const OpenNak& open) {
        return open.psn == psn && !open.overtaken && open.frame != 0;
    };
    if (std::ranges::any_of(recovery.naks, same)) return;
    evidence_.add(nak.clue, nak.frame, nak.context);
    open_nak(nak);
}

/// Empty where the packets cannot tell.
std::optional<bool> Requester::was_in_latest_pass(const Step& step, const Sent& entry, Psn psn) {
    Recovery& recovery = *recovery_;
    // That a packet is not in the capture says little if the capture lacks many.
    const std::optional<bool> absent =
        recovery.missed_packets * 16 > request_packets_ ? std::nullopt : std::optional(false);
    if (entry.seen == Seen::missing) return absent;
    if (entry.seen == Seen::before_start || entry.psn != psn) return std::nullopt;

    const Pass& pass = recovery.pass;
    const Pass& previous = recovery.previous_pass;
    const bool by_current = pass.packets > 0 && psn >= pass.from && psn < cursor_;
    const bool by_previous = previous.packets > 0 && psn >= previous.from && psn < previous.to;
    if (entry.pass == pass_ || (!by_current && !by_previous)) return was_there_when_refused(step, entry);
    if (!by_current && entry.pass == static_cast<std::uint16_t>(pass_ - 1))
        return was_there_when_refused(step, entry);

    // A pass went by without it. Under go-back-N it was lost on the way here; selective repeat never sent it.
    // Where packets overtake each other, so do passes.
    const Pass& skipping = by_current ? pass : previous;
    if (has_reordered()) return std::nullopt;
    if (recovery.repeats_selectively && !recovery.goes_back_n && entry.seen == Seen::once) return true;
    if (!recovery.orderly) return std::nullopt;
    const bool resent_around_it = skipping.first_seen < psn && psn < skipping.reached && skipping.packets > 2;
    // One packet alone may be no pass at all, but an original that came very late.
    const bool lone = skipping.packets == 1 && psn >= skipping.reached;
    if (((recovery.goes_back_n && !lone) || resent_around_it) && !recovery.repeats_selectively) return absent;
    // The responder has kept the packet before it, which that pass left out too.
    const Sent* before = entry_at(psn - 1);
    if (before != nullptr && !before->is_hole() && before->psn > skipping.first_seen &&
        before->pass == entry.pass) {
        recovery.repeats_selectively = true;
    }
    return recovery.repeats_selectively && !recovery.goes_back_n ? std::optional(true) : std::nullopt;
}

/// For a packet of the latest pass. The NAK may have crossed it, and speak of a pass before.
std::optional<bool> Requester::was_there_when_refused(const Step& step, const Sent& entry) const {
    const Recovery& recovery = *recovery_;
    const bool always_there = recovery.skipped_below <= entry.psn;
    bool certain =
        entry.seen == Seen::once && (always_there || recovery.orderly || recovery.repeats_selectively);
    if (entry.seen == Seen::resent) {
        const bool too_soon = latency_.empty() ? !always_there
                                               : elapsed(entry.time, step.now) <
                                                     std::max(latency_.min() / 2, latency_.smoothed() / 4);
        const bool in_step =
            recovery.orderly && recovery.goes_back_n && !recovery.repeats_selectively && !has_reordered();
        certain = !too_soon && (always_there || in_step);
    }
    return certain ? std::optional(true) : std::nullopt;
}

void Requester::open_nak(const OpenNak& nak) {
    std::vector<OpenNak>& naks = recover().naks;
    std::erase_if(naks, [&](const OpenNak& open) { return open.psn == nak.psn; });
    if (naks.size() >= Recovery::most_open_naks) naks.erase(naks.begin());
    naks.push_back(nak);
}

void Requester::allow_round(const Step& step) {
    const bool not_ready = step.packet.has_extension && step.packet.aeth.type() == wire::AckType::rnr_nak;
    open_nak({.psn = unwrap(step.packet.psn, next_),
              .time = step.now,
              .clue = not_ready ? Clue::not_ready : Clue::request_lost_somewhere});
}

}  // namespace rdmascope::analysis
