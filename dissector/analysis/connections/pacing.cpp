// Takes the packets of the general way to their flow's Pace and their hosts' TurnLogs.
#include "dissector/analysis/connections/tracker.hpp"

namespace rdmascope::analysis {

/// Before a request goes through the rules.
Tracker::KeptBefore Tracker::prepare_pace(Flow& flow, const Step& step) {
    if (!wire::is_reliable(flow.transport)) return {};
    // Its first request, or its first after an omission.
    const bool is_first = !flow.space().has_requests();
    const bool follows_peer =
        flow.peer != nullptr && flow.peer->pace != nullptr && flow.peer->space().has_requests();
    // Just before the peer, so that the peer counts as the one who spoke last.
    const Nanoseconds start = follows_peer ? elapsed(1, flow.peer->pace->accounted_to()) : step.now;
    if (flow.pace == nullptr) table_.begin_pacing(flow, start, pauses_.silent_time());
    // If it goes on with a message, the packet before it is not in the capture.
    if (is_first || step.packet.psn != wrap(flow.space().next_psn())) flow.host->wire.break_train(step.now);
    if (is_first) flow.pace->skip_to(start);
    return {is_first ? flow.before_turn() : flow.before_request(), flow.space().messages_in_flight(),
            is_first ? 0 : flow.timing().usual_pause()};
}

void Tracker::pace_any_request(Flow& flow, const Step& step, const KeptBefore& before) {
    if (flow.pace == nullptr) return;
    const wire::Packet& packet = step.packet;
    if (step.result.flags.has(Flag::retransmission)) {
        flow.pace->repeat(step.now, before.state());
        // The gap before it is the network's doing, so it does not count as one of the host's.
        flow.host->turns.note_request(step.now, 0);
        return flow.host->wire.note(step.now, packet.network_length);
    }
    const PlainPacket plain = PlainPacket::of(packet, step.frame, step.now);
    packet.info.starts_message() ? pace_request<true>(flow, plain, before)
                                 : pace_request<false>(flow, plain, before);
}

void Tracker::pace_read_data(Flow& requester, const Step& step, Pace::Before before) {
    const wire::Packet& packet = step.packet;
    if (step.result.flags.has(Flag::duplicate)) return;
    Host& responder = *requester.receiver;
    if (step.result.flags.has(Flag::replayed_response)) {
        requester.pace->repeat(step.now, before);
    } else if (!packet.info.starts_message()) {
        if (before.answered != 0 && responder.wire.last_packet >= before.answered && !step.result.flags.any())
            responder.wire.note_train(step.now,
                                      std::max(packet.network_length, requester.space().mtu.proven()));
        requester.pace->continue_message(step.now, before, 0);
    }
    responder.wire.note(step.now, packet.network_length);
    responder.turns.note_read_data(packet.payload_length);
    if (packet.info.starts_message())
        requester.host->turns.begin_input(step.now, responder.turns, packet.payload_length);
    requester.host->turns.note_input(step.now, packet.payload_length);
}

/// For a CNP or an ECN mark. Either end may be the one whose data it is about, because of READs.
void Tracker::note_congestion(Flow& flow) {
    for (Flow* side : {&flow, flow.peer}) {
        if (side != nullptr && side->pace != nullptr)
            side->pace->note_congestion(side->surroundings(pauses_.silent_time()));
    }
}

}  // namespace rdmascope::analysis
