// Flows coming and going: first packets, CM, QP reuse, omissions and eviction.
#include <cstdlib>
#include <utility>

#include "dissector/analysis/connections/tracker.hpp"

namespace rdmascope::analysis {

using wire::Transport;

Flow& Tracker::create(const FlowKey& key, const Step& step) {
    Flow& flow = table_.create(key, step);
    flow.epoch = totals_.omissions;
    flow.requester.mtu().assume(options_.path_mtu.value_or(0));
    return flow;
}

/// CNPs and vendor opcodes say nothing of the transport, and CM does not tell RC from XRC.
Flow& Tracker::change_transport(Flow& flow, Step& step) {
    const Transport transport = step.packet.info.transport;
    const bool judged =
        step.packet.info.operation < wire::Operation::cnp && step.packet.icrc != wire::Icrc::bad;
    if (flow.transport != Transport::unknown && !judged) return flow;
    const bool fresh = flow.transport == Transport::unknown || flow.packets == 0;
    Flow& result = fresh ? flow : restart(flow, step);
    result.transport = transport;
    if (result.peer != nullptr && result.peer->packets == 0) result.peer->transport = transport;
    return result;
}

void Tracker::resume(Flow& flow) {
    for (Flow* side : {&flow, flow.peer}) {
        if (side == nullptr || side->epoch == static_cast<std::uint32_t>(totals_.omissions)) continue;
        side->epoch = totals_.omissions;
        side->requester.lose_track();
        side->unpaired_responses.lose_track();
        side->copies = {};
        side->run = {};
    }
}

void Tracker::evict() {
    const std::vector<Flow*> flows = table_.idlest();
    for (Flow* flow : flows) {
        pairer_.withdraw(*flow);
        totals_.evicted_missed_packets += flow->requester.missed_packets(totals_.last_time);
    }
    totals_.evicted_flows += flows.size();
    table_.erase(flows);
}

void Tracker::retire(Flow& flow) {
    for (Flow* side : {&flow, flow.peer}) {
        if (side == nullptr) continue;
        pairer_.withdraw(*side);
        side->requester.retire();
        table_.retire(*side);
    }
}

/// Ends the connection, and returns the flow that takes over this packet and its key.
Flow& Tracker::restart(Flow& flow, Step& step) {
    const FlowKey key = flow.key;
    retire(flow);
    Flow& successor = create(key, step);
    successor.transport = step.packet.info.transport;
    successor.copies.take(step.packet, step.now);
    successor.responses = step.packet.info.is_response();
    Pairer::watch_port(successor, step.packet);
    step.result.flow = successor.id;
    step.result.flags.set(Flag::restart);
    return successor;
}

/// For a response that its flow's peer, if any, does not plainly expect. May replace `responder`.
Flow* Tracker::find_requester(Flow*& responder, Step& step) {
    if (!responder->is_settled()) Pairer::watch_port(*responder, step.packet);
    if (responder->peer != nullptr) {
        const Requester& peer = responder->peer->requester;
        // Under a provisional pairing a falling MSN more likely means a wrong peer, unless that peer jumped.
        const bool trusted = responder->is_settled() || peer.may_have_restarted();
        if (trusted && peer.shows_restart(step.packet) && pairer_.find_rival(*responder, step) == nullptr) {
            return &reset_connection(responder, *responder->peer, step);
        }
    }
    if (responder->is_settled()) return doubt_peer(responder, step);
    if (pairer_.pair(*responder, step)) return responder->peer;
    if (responder->responses > 1 || responder->peer != nullptr) return nullptr;
    Flow* restarted = pairer_.find_restarted(*responder, step);
    return restarted != nullptr ? &reset_connection(responder, *restarted, step) : nullptr;
}

Flow* Tracker::doubt_peer(Flow*& responder, Step& step) {
    Flow& peer = *responder->peer;
    const Fit fit = peer.requester.fit(step.packet, step.now);
    const bool contradicts = fit == Fit::none || peer.requester.msn_falls(step.packet);
    const bool young = Pairer::is_young(*responder);
    if (peer.requester.tracking() && (contradicts || (young && fit == Fit::near))) {
        Flow* rival = pairer_.find_rival(*responder, step);
        const int lead =
            rival == nullptr ? -1 : Pairer::affinity(*responder, *rival) - Pairer::affinity(*responder, peer);
        if (rival != nullptr && (fit == Fit::none || lead >= 0)) {
            // Either the pairing was wrong from the start, or this end's QP has been connected to another.
            if (!young || peer.requester.msn_falls(step.packet)) responder = &restart(*responder, step);
            pairer_.link(*responder, *rival, Pairing::provisional);
            return rival;
        }
    }
    if (fit != Fit::none || !peer.requester.tracking() || peer.requester.is_in_range(step.packet))
        return &peer;
    // The capture lacks the first requests of a new connection.
    if (peer.requester.is_idle(step.now)) {
        if (peer.requester.msn_falls(step.packet)) return &reset_connection(responder, peer, step);
        // A Middle packet has no MSN to tell by.
        if (step.packet.info.aeth_at == 0) return nullptr;
    }
    // Once: if the next response follows on from this one, the capture lacks the requests of a new
    // connection.
    if (responder->search.strikes++ == 0 ||
        std::abs(distance24(responder->search.stray_psn, step.packet.psn)) > Requester::far) {
        responder->search.stray_psn = step.packet.psn;
        step.result.flags.set(Flag::unexpected_ack);
    }
    return nullptr;
}

/// The requester's latest packets were the first of a new connection. Returns that connection's requester.
Flow& Tracker::reset_connection(Flow*& responder, Flow& requester, Step& step) {
    const bool same_responder = responder->peer == &requester;
    retire(requester);
    Flow& successor = create(requester.key, step);
    successor.transport = requester.transport;
    successor.search.port = requester.search.port;
    successor.copies = requester.copies;
    if (const auto jump = requester.requester.hand_over(successor.requester)) {
        successor.first_frame = successor.first_request_frame = jump->frame;
        successor.first_time = jump->time;
        successor.packets = std::min(requester.packets, successor.requester.request_packets());
        successor.last_frame =
            std::exchange(requester.last_frame, std::max(requester.first_frame, jump->frame - 1));
        successor.last_time = std::exchange(requester.last_time, jump->previous_time);
        requester.packets -= successor.packets;
    }
    if (same_responder) {
        responder = &create(responder->key, step);
        responder->transport = successor.transport;
        responder->copies.take(step.packet, step.now);
        responder->responses = 1;
    }
    pairer_.link(*responder, successor, Pairing::established);
    step.result.flow = responder->id;
    step.result.flags.set(Flag::restart);
    return successor;
}

/// A REQ or REP names its sender's QP, and so opens the flow towards it. Returns that flow, if it is new.
Flow* Tracker::connect(Handshake& handshake, const wire::CmMessage& message, Step& step) {
    const bool is_reply = message.type == wire::CmType::rep;
    const bool first = is_reply ? !std::exchange(handshake.replied, true) : handshake.requests.count == 1;
    if (!first || !message.qpn) return nullptr;

    const FlowKey key{step.packet.destination, step.packet.source, *message.qpn};
    Flow* flow = table_.find(key);
    // A REP is repeated when its RTU is lost, and the data may be flowing by then.
    const bool running = is_reply && flow != nullptr && flow->packets > 0 &&
                         (handshake.request ? flow->first_frame > handshake.requests.kept[0]
                                            : message.starting_psn == wrap(flow->requester.first_psn()));
    if (flow != nullptr && !running) {
        if (flow->packets > 0 && !std::exchange(handshake.restart_flagged, true))
            step.result.flags.set(Flag::restart);
        retire(*flow);
    }
    if (!running) {
        flow = &create(key, step);
        flow->transport = Transport::rc;
    }
    if (message.starting_psn) flow->requester.announce(*message.starting_psn);
    if (handshake.request) {
        flow->requester.mtu().prove(handshake.request->path_mtu.value_or(0));
        flow->ack_timeout = handshake.request->ack_timeout;
        flow->retry_count = handshake.request->retry_count;
    }

    Flow* other = nullptr;
    if (is_reply && handshake.request && handshake.request->qpn) {
        other = table_.find({key.destination, key.source, *handshake.request->qpn});
    }
    if (other != nullptr && other != flow && other->id == handshake.flow) {
        pairer_.link(*flow, *other, Pairing::cm);
    } else {
        if (!flow->has_stream) table_.open_stream(*flow);
        handshake.flow = flow->id;
    }
    return flow;
}

}  // namespace rdmascope::analysis
