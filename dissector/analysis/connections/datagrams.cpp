// The way of a datagram, and of the CM messages among them.
#include "dissector/analysis/connections/tracker.hpp"

namespace rdmascope::analysis {

/// UD PSNs jump harmlessly. A CM message counts towards the connection that it is about.
Flow* Tracker::datagram(Flow* flow, Step& step) {
    flow->last_frame = step.frame;
    flow->last_time = step.now;
    flow->last_cm_flow = flow->id;
    event::CmStep cm;
    const std::optional<wire::CmMessage> message = wire::parse_cm(step.packet);
    if (Handshake* handshake = message ? handshakes_.find(*message, step.packet, cm) : nullptr) {
        // No CM repeats a request as soon as a mirror port copies it.
        const std::optional<Interval>& requested = handshake->summary.requests.when;
        const Event event{cm, step.now, step.frame};
        if (cm.repeated && requested &&
            judge_lag(elapsed(requested->to, step.now), flow->timing(), Mirrored::unknown) !=
                Likeness::original) {
            mirroring_.note_twin(totals_.rdma_packets);
            step.result.flow = handshake->flow != 0 ? handshake->flow : flow->id;
            return flow;
        }
        handshake->summary.add(event, cm);
        if (!cm.repeated) connect(*handshake, *message, step);
        handshake->last_frame = step.frame;
        Flow* about = table_.find(handshake->flow);
        // A connection's first flow leads to the side that sent the REQ.
        const Ends hosts{{handshake->summary.passive}, {handshake->summary.active}};
        about != nullptr ? publish(about, event) : publish_about(hosts, event);
        if (about != nullptr && cm.type >= wire::CmType::dreq) disconnect(*about, cm.type, step);
        if (handshake->flow != 0) {
            step.result.flow = flow->last_cm_flow = handshake->flow;
            return about;
        }
    } else if (message && message->remote_qpn > 1U) {
        // The capture began after the connection's REQ and REP.
        const FlowKey key{step.packet.source, step.packet.destination, *message->remote_qpn,
                          step.packet.link.tenant};
        if (Flow* named = table_.find(key)) disconnect(*named, message->type, step);
    }
    step.result.new_bytes = step.packet.payload_length;
    flow->count(step);
    ++flow->traffic.request_packets;
    ++flow->traffic.operations[static_cast<std::size_t>(wire::Operation::send)];
    return flow;
}

void Tracker::disconnect(Flow& flow, wire::CmType type, const Step& step) {
    Flow* sender = flow.key.source == step.packet.source ? &flow : flow.peer;
    if (type == wire::CmType::dreq && sender != nullptr && flow.life == Life::live)
        sender->background.disconnect_time = step.now;
    mark_ended(flow);
}

}  // namespace rdmascope::analysis
