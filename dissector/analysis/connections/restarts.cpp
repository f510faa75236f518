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
    flow.note_clock(step.now);
    flow.traffic.responses = step.packet.info.is_response();
    Pairer::watch_port(flow, step.packet);
    step.result.flow = flow.id;
    step.flag(Flag::restart);
}

/// Whether the flow that a REQ or REP names has begun before the message shows.
bool is_already_running(const Flow& flow, const Handshake& handshake, const wire::CmMessage& message,
                        Nanoseconds now) {
    if (flow.traffic.packets == 0) return false;
    const std::uint32_t from_start = wrap(flow.requester.first_psn() - message.starting_psn.value_or(0));
    const bool is_in_range =
        !flow.space().has_requests() || (message.starting_psn && from_start < farthest_jump);
    // The message's direction may be stamped late.
    if (is_in_range && flow.pairing != Pairing::cm &&
        elapsed(flow.first_time, now) < threshold::longest_skew / 8)
        return true;
    // A REP is repeated when its RTU is lost, and the data may be flowing by then.
    if (message.type != wire::CmType::rep) return false;
    return handshake.request ? flow.first_frame > handshake.summary.requests.frames.front()
                             : is_in_range && from_start == 0;
}

/// For a retry of all that the connection has ever sent.
void doubt_timeout(Events& events) {
    for (Event& event : events) {
        if (auto* timeout = std::get_if<event::Timeout>(&event.what))
            timeout->passed = event::Timeout::Passed::every_answer;
    }
}

/// The frames of these requests have had their flags, so only the PSN space learns from them.
void take_over(Flow& successor, const Jump& jump) {
    successor.traffic = jump.since;
    successor.first_frame = successor.first_request_frame = jump.frame;
    successor.first_time = jump.time;
    successor.background.opening = {.request_psn = wrap(jump.psn),
                                    .request = Opening::Request::starts_message};
    for (const KeptPacket& request : jump.requests) {
        Result unused;
        Events untold;
        Step step{request.packet, request.frame, request.time, unused, untold};
        successor.note_clock(request.time);
        successor.requester.request(step);
        successor.last_frame = request.frame;
        successor.last_time = request.time;
    }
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
void Tracker::follow_jump(Flow& flow, const Step& step, bool after_silence) {
    const wire::Packet& packet = step.packet;
    const Psn psn = unwrap(packet.psn, flow.space().next_psn());
    // A READ that seems to be an old one may take more PSNs than is known.
    const bool runs_on =
        flow.jump && psn >= flow.jump->reached &&
        (psn == flow.jump->reached || !after_silence || step.result.flags.has(Flag::psn_gap));
    if (step.may_be_restart && !runs_on) {
        release_held(flow);
        // Retries of a new connection's first packets belong to the same jump.
        if (!flow.jump || psn < flow.jump->psn || psn > flow.jump->reached) {
            flow.jump = std::make_unique<Jump>(Jump{psn, psn, after_silence, step.frame, step.now,
                                                    flow.last_frame, flow.last_time, flow.traffic});
            if (psn == flow.requester.first_psn() && is_seen_from_start(flow)) doubt_timeout(events_);
        }
    }
    Jump& jump = *flow.jump;
    ++jump.since.packets;
    ++jump.since.request_packets;
    if (psn >= jump.reached) {
        jump.since.bytes += packet.payload_length;
        jump.since.operations[static_cast<std::size_t>(packet.info.operation)] +=
            packet.info.starts_message();
    }
    const bool is_read = packet.info.operation == wire::Operation::read && packet.has_extension;
    jump.reached =
        std::max(jump.reached, psn + (is_read ? flow.space().mtu.fewest_psns(packet.remote.length) : 1));
    if (jump.requests.size() == Jump::most_requests) jump.requests.pop_front();
    jump.requests.emplace_back(step);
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
    // One stray response does not undo a pairing that all others have borne out.
    const bool is_stray = responder->peer != nullptr && !responder->peer->requester.answers().doubted &&
                          responder->search.strikes == 0 && responder->peer->requester.answers().any &&
                          fit(*responder->peer, step) == Fit::none;
    if (responder->is_settled() || is_stray) return doubt_peer(responder, step);
    if (pairer_.pair(*responder, step)) {
        step.capture.is_skewed |=
            !responder->peer->requester.answers().doubted && was_answered_early(*responder->peer, *responder);
        return responder->peer;
    }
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
    // The capture may lack the first requests of a new connection.
    const bool is_idle = peer.space().all_acknowledged() ||
                         peer.timing().outlasts_loop(elapsed(peer.timing().last_request(), step.now));
    if (is_idle && msn_falls(peer, packet)) return &reset_connection(responder, peer, step);
    // A Middle packet has no MSN to tell by, and a new connection's first MSN need not be lower.
    const bool may_be_new = packet.info.aeth_at == 0 || msn_falls(peer, packet) ||
                            (packet.aeth.msn <= 1 && (is_idle || !step.capture.is_faithful()));
    // Once: if the next response follows on from this one, the capture lacks the requests of a new
    // connection.
    PairingState& search = responder->search;
    if (search.strikes++ == 0 || std::abs(distance24(search.stray_psn, packet.psn)) > farthest_jump) {
        search.stray_psn = packet.psn;
        if (!may_be_new) step.flag(Flag::unexpected_ack);
    }
    return nullptr;
}

/// The requester's packets since its jump were the first of a new connection. Returns that one's requester.
Flow& Tracker::reset_connection(Flow*& responder, Flow& requester, Step& step) {
    const bool same_responder = responder->peer == &requester;
    const std::unique_ptr<Jump> jump = std::move(requester.jump);
    if (jump) {
        requester.traffic = jump->before;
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
        successor.background.envelope = requester.background.envelope;
        successor.background.witness = requester.background.witness;
        take_over(successor, *jump);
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

    const FlowKey key{step.packet.destination, step.packet.source, *message.qpn, step.packet.link.tenant};
    if (key == FlowKey::of(step.packet)) return;
    Flow* flow = table_.find(key);
    const bool running = flow != nullptr && is_already_running(*flow, handshake, message, step.now);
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
    CmLimits& limits = flow->background.limits;
    limits = {.ack_timeout = message.ack_timeout,
              .rnr_retry_count = message.rnr_retry_count,
              .fetches = message.responder_resources};
    flow->background.is_active_side = is_reply;
    if (handshake.request) {
        flow->requester.mtu().prove(handshake.request->path_mtu.value_or(0));
        limits.retry_count = handshake.request->retry_count;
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
