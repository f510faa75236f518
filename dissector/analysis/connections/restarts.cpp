// QP numbers that pass to a new connection: by CM, by a PSN out of reach, or by an MSN that falls back.
#include <cstdlib>
#include <utility>

#include "dissector/analysis/connections/tracker.hpp"

namespace rdmascope::analysis {
namespace {

/// The packet has been through the first steps on another flow, and is this one's after all.
void hand_packet_to(Flow& flow, Step& step) {
    flow.transport = step.packet.info.transport;
    flow.copies.remember(CopyDetector::fingerprint(step.packet), step.now);
    flow.copies.begin_ids(step.packet.ip_id);
    flow.requester.note_clock(step.now);
    flow.traffic.responses = step.packet.info.is_response();
    Pairer::watch_port(flow, step.packet);
    step.result.flow = flow.id;
    step.flag(Flag::restart);
}

}  // namespace

/// Closes the connection, and returns the flow that takes over this packet and its key.
Flow& Tracker::restart(Flow& flow, Step& step) {
    close(flow, CloseReason::restart);
    Flow& successor = create(flow.key, step);
    hand_packet_to(successor, step);
    return successor;
}

/// CNPs and vendor opcodes say nothing of the transport, and CM does not tell RC from XRC.
Flow& Tracker::change_transport(Flow& flow, Step& step) {
    const wire::Transport transport = step.packet.info.transport;
    const bool judged =
        step.packet.info.operation < wire::Operation::cnp && step.packet.icrc != wire::Icrc::bad;
    if (flow.transport != wire::Transport::unknown && !judged) return flow;
    if (flow.transport != wire::Transport::unknown && flow.traffic.packets != 0) {
        Flow& successor = restart(flow, step);
        // The packet has not been through any step yet.
        successor.copies = {};
        successor.traffic = {};
        return successor;
    }
    flow.transport = transport;
    if (flow.peer != nullptr && flow.peer->traffic.packets == 0) flow.peer->transport = transport;
    return flow;
}

/// For a request that the rules have taken, and that has not been counted yet.
void Tracker::follow_jump(Flow& flow, const Step& step, Psn next_before) {
    const Psn psn = unwrap(step.packet.psn, flow.space().next_psn());
    if (step.may_be_restart) {
        release_held(flow);
        // Retries of a new connection's first packets belong to the same jump.
        if (!flow.jump || psn < flow.jump->psn || psn > flow.jump->reached) {
            flow.jump = std::make_unique<Jump>(Jump{psn, psn, next_before, step.frame, step.now,
                                                    flow.last_frame, flow.last_time, flow.traffic});
            for (Event& event : events_) {
                auto* timeout = std::get_if<event::Timeout>(&event.what);
                if (timeout != nullptr && psn == flow.requester.first_psn() && is_seen_from_start(flow))
                    timeout->passed = event::Timeout::Passed::every_answer;
            }
        }
    }
    Jump& jump = *flow.jump;
    if (!step.is_first_sighting && psn >= jump.reached) {
        jump.repeated.bytes += step.packet.payload_length;
        jump.repeated.operations[static_cast<std::size_t>(step.packet.info.operation)] +=
            step.packet.info.starts_message();
    }
    jump.reached = std::max(jump.reached, flow.space().end_of_request(psn));
}

/// For a response that its flow's peer, if any, does not plainly expect. May replace `responder`.
Flow* Tracker::find_requester(Flow*& responder, Step& step) {
    if (!responder->is_settled()) Pairer::watch_port(*responder, step.packet);
    if (Flow* peer = responder->peer) {
        // Under a provisional pairing a falling MSN more likely means a wrong peer, unless that peer jumped.
        const bool trusted = responder->is_settled() || peer->jump;
        if (trusted && shows_restart(*peer, step.packet) && pairer_.find_rival(*responder, step) == nullptr)
            return &reset_connection(responder, *peer, step);
    }
    if (responder->is_settled()) return doubt_peer(responder, step);
    if (pairer_.pair(*responder, step)) return responder->peer;
    if (responder->traffic.responses > 1 || responder->peer != nullptr) return nullptr;
    Flow* restarted = pairer_.find_restarted(*responder, step);
    return restarted != nullptr ? &reset_connection(responder, *restarted, step) : nullptr;
}

Flow* Tracker::doubt_peer(Flow*& responder, Step& step) {
    Flow& peer = *responder->peer;
    const wire::Packet& packet = step.packet;
    if (!peer.space().has_requests()) return &peer;
    const Fit own = fit(peer, step);
    const bool young = Pairer::is_young(*responder);
    if (own == Fit::none || msn_falls(peer, packet) ||
        (young && own == Fit::near && !peer.requester.is_skewed())) {
        Flow* rival = pairer_.find_rival(*responder, step);
        if (rival != nullptr && (own == Fit::none || Pairer::affinity(*responder, *rival) >=
                                                         Pairer::affinity(*responder, peer))) {
            // Either the pairing was wrong from the start, or this end's QP has been connected to another.
            if (!young || msn_falls(peer, packet)) responder = &restart(*responder, step);
            pairer_.link(*responder, *rival, Pairing::provisional);
            return rival;
        }
    }
    if (own != Fit::none || find_request(peer, packet.psn) != nullptr) return &peer;
    // The capture lacks the first requests of a new connection.
    if (peer.space().all_acknowledged() ||
        peer.timing().outlasts_loop(elapsed(peer.timing().last_request(), step.now))) {
        if (msn_falls(peer, packet)) return &reset_connection(responder, peer, step);
        // A Middle packet has no MSN to tell by.
        if (packet.info.aeth_at == 0) return nullptr;
    }
    // Once: if the next response follows on from this one, the capture lacks the requests of a new
    // connection.
    PairingState& search = responder->search;
    if (search.strikes++ == 0 || std::abs(distance24(search.stray_psn, packet.psn)) > farthest_jump) {
        search.stray_psn = packet.psn;
        step.flag(Flag::unexpected_ack);
    }
    return nullptr;
}

/// The requester's packets since its jump were the first of a new connection. Returns that one's requester.
Flow& Tracker::reset_connection(Flow*& responder, Flow& requester, Step& step) {
    const bool same_responder = responder->peer == &requester;
    const Psn end = requester.jump ? end_of_jump(requester) : 0;
    const std::unique_ptr<Jump> jump = std::move(requester.jump);
    Traffic moved;
    const FrameNumber last_frame = requester.last_frame;
    const Nanoseconds last_time = requester.last_time;
    if (jump) {
        moved = std::exchange(requester.traffic, jump->before);
        moved -= jump->before;
        moved += jump->repeated;
        requester.last_frame = jump->previous_frame;
        requester.last_time = jump->previous_time;
        // What seemed to be in flight was the new connection's.
        requester.requester.forget();
    }
    if (same_responder) --responder->traffic.responses;
    close(requester, CloseReason::restart);

    Flow& successor = create(requester.key, step);
    successor.transport = requester.transport;
    successor.search.port = requester.search.port;
    successor.copies = requester.copies;
    if (jump) {
        successor.traffic = moved;
        successor.first_frame = successor.first_request_frame = jump->frame;
        successor.first_time = jump->time;
        successor.last_frame = last_frame;
        successor.last_time = last_time;
        successor.requester.take_over(wrap(jump->psn), end - jump->psn, jump->frame, {jump->time, last_time});
    }
    if (same_responder) responder = &create(responder->key, step);
    hand_packet_to(*responder, step);
    pairer_.link(*responder, successor, Pairing::established);
    return successor;
}

/// A REQ or REP names its sender's QP, and so opens the flow towards it.
void Tracker::connect(Handshake& handshake, const wire::CmMessage& message, Step& step) {
    using Stage = Handshake::Stage;
    const bool is_reply = message.type == wire::CmType::rep;
    const Stage before = handshake.stage;
    if (message.type == wire::CmType::req) handshake.request = message;
    if (message.type >= wire::CmType::rep)
        handshake.stage = std::max(before, is_reply ? Stage::replied : Stage::established);
    if (!message.qpn || (is_reply && before != Stage::requested)) return;

    const FlowKey key{step.packet.destination, step.packet.source, *message.qpn};
    if (key == FlowKey::of(step.packet)) return;
    Flow* flow = table_.find(key);
    // A REP is repeated when its RTU is lost, and the data may be flowing by then.
    const bool running = is_reply && flow != nullptr && flow->traffic.packets > 0 &&
                         (handshake.request ? flow->first_frame > handshake.summary.requests.frames.front()
                                            : message.starting_psn == wrap(flow->requester.first_psn()));
    if (flow != nullptr && !running) {
        if (flow->traffic.packets > 0 && !std::exchange(handshake.restart_flagged, true))
            step.flag(Flag::restart);
        close(*flow, CloseReason::restart);
    }
    if (!running) {
        flow = &create(key, step);
        flow->transport = wire::Transport::rc;
    }
    if (message.starting_psn) flow->requester.announce(*message.starting_psn);
    if (handshake.request) {
        flow->requester.mtu().prove(handshake.request->path_mtu.value_or(0));
        flow->ack_timeout = handshake.request->ack_timeout;
        flow->retry_count = handshake.request->retry_count;
    }

    Flow* other = is_reply && handshake.request ? table_.find(handshake.flow) : nullptr;
    if (other != nullptr && other != flow) {
        pairer_.link(*flow, *other, Pairing::cm);
    } else {
        if (!flow->has_stream) table_.open_stream(*flow);
        handshake.flow = flow->id;
    }
}

}  // namespace rdmascope::analysis
