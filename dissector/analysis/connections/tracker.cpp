#include "dissector/analysis/connections/tracker.hpp"

#include <utility>

#include "dissector/analysis/connections/lookahead.hpp"

namespace rdmascope::analysis {
namespace {

using wire::Operation;
using wire::Transport;

/// What a packet says of itself, whatever came before it.
void flag_signals(const wire::Packet& packet, Flags& flags) {
    if (packet.congestion_experienced()) flags.set(Flag::ecn_ce);
    if (packet.info.operation == Operation::cnp) flags.set(Flag::cnp);
    if (!packet.is_nak()) return;
    if (packet.aeth.type() == wire::AckType::rnr_nak) flags.set(Flag::nak_rnr);
    if (packet.aeth.type() == wire::AckType::nak)
        flags.set(packet.aeth.code() == 0 ? Flag::nak_seq : Flag::nak_fatal);
}

/// The PSN space that the packet belongs to.
const Requester& requester_for(const Flow& flow, const wire::Packet& packet) {
    return (packet.info.is_response() && flow.peer != nullptr ? *flow.peer : flow).requester;
}

IdOrder follow_id(Flow& flow, const Step& step) {
    if (flow.traffic.packets == 0) flow.copies.begin_ids(step.packet.ip_id);
    const IdOrder order = flow.copies.follow_id(step.packet.ip_id);
    const bool may_have_wrapped = order == IdOrder::older &&
                                  elapsed(flow.last_time, step.now) >= threshold::id_wrap &&
                                  requester_for(flow, step.packet).timing().is_long_silence(step.now);
    if (may_have_wrapped) flow.copies.begin_ids(step.packet.ip_id);
    return may_have_wrapped ? IdOrder::unknown : order;
}

/// Does for a young flow's request what take_plain() leaves out. False if that takes the general way.
bool admit_young(Flow& flow, const PlainPacket& request) {
    const bool may_be_ipoib = request.info.operation == Operation::send && request.info.starts_message();
    if (may_be_ipoib || flow.copies.order_of(request.ip_id) == IdOrder::older) return false;
    flow.note_clock(request.now);
    return true;
}

void count_packet(Flow& flow, const Step& step) {
    // CM may have opened the flow long before its first packet.
    if (flow.traffic.packets++ == 0) flow.first_time = step.now;
    flow.traffic.bytes += step.result.new_bytes;
    flow.last_frame = step.frame;
    flow.last_time = step.now;
}

}  // namespace

void Tracker::analyse(std::span<const Frame> frames, std::span<Result> results) {
    if (!table_.is_crowded()) {
        for (std::size_t i = 0; i < frames.size(); ++i) analyse(frames[i], nullptr, results[i]);
        return;
    }
    for (std::size_t at = 0; at < frames.size(); at += Lookahead::most_frames) {
        const auto some = frames.subspan(at, std::min(Lookahead::most_frames, frames.size() - at));
        const Lookahead lookahead(table_, pairer_, some);
        for (std::size_t i = 0; i < some.size(); ++i) {
            analyse(some[i], lookahead.turn_to(i), results[at + i]);
        }
    }
}

void Tracker::analyse(const Frame& frame, Flow* known, Result& result, FastWay fast_way) {
    const wire::Packet& packet = frame.packet;
    const Nanoseconds now = std::clamp<Nanoseconds>(frame.time, 0, latest_time);
    totals_.omissions += frame.after_omission;
    totals_.triggers += frame.trigger.has_value();
    if (packet.content != wire::Content::transport && packet.content != wire::Content::pause) {
        result = {};
        return;
    }
    if (now >= next_look_) [[unlikely]] {
        advance(now);
        known = nullptr;
    }
    Flow* flow =
        known != nullptr || packet.content == wire::Content::pause ? known : table_.find(FlowKey::of(packet));
    if (fast_way == FastWay::untried && flow != nullptr && options_.has_fast_way &&
        take_if_plain(*flow, frame, result))
        return;
    apply_rules(frame, now, flow, result);
}

void Tracker::apply_rules(const Frame& frame, Nanoseconds now, Flow* flow, Result& result) {
    const wire::Packet& packet = frame.packet;
    result = {};
    Step step{.packet = packet,
              .frame = frame.number,
              .now = now,
              .result = result,
              .events = events_,
              .capture = traits_,
              .tells_acknowledgements = options_.tell_acknowledgements};
    step.capture.mirrored = mirroring_.state(totals_.rdma_packets);
    if (packet.content == wire::Content::pause) {
        pause(frame, step);
    } else {
        if (totals_.rdma_packets++ == 0) totals_.time.from = now;
        flow = transport(flow, step);
        if (flow != nullptr && !flow->has_stream && result.flow == flow->id) table_.open_stream(*flow);
    }
    traits_ = step.capture;
    if (frame.trigger) heed_trigger(*frame.trigger, flow, step);
    totals_.time.to = std::max(totals_.time.to, now);
    if (result.flags.any()) {
        totals_.flags.add(result.flags);
        if (flow != nullptr) tell_flags(*flow, step);
    }
    // Only here, where no rule holds a flow.
    if (table_.size() + closed_.size() > options_.max_flows) evict();
    table_.free_closed();
}

inline bool Tracker::take_if_plain_ack(Flow& flow, const PlainPacket& ack, Result& result) {
    if (!flow.is_settled()) return false;
    const Window& window = flow.peer->space().window();
    Window::Position at = window.pending;
    if (!take_plain<Plain::ack>(flow, ack, &result)) return false;
    if (!options_.tell_acknowledgements || !options_.on_event) return true;
    for (; at != window.pending; ++at) {
        const Sent& request = window[at];
        options_.on_event(
            {event::Acknowledged{request.messages != 0}, ack.now, ack.frame, request.frame, flow.peer->id});
    }
    return true;
}

inline bool Tracker::take_if_plain(Flow& flow, const Frame& frame, Result& result) {
    const wire::Packet& packet = frame.packet;
    const bool sound = packet.icrc == wire::Icrc::unchecked ||
                       (packet.icrc == wire::Icrc::good && flow.host->summary.has_good_icrc);
    if (!sound || !is_ready_for_plain(flow) || flow.transport != packet.info.transport || frame.trigger ||
        frame.time < 0 || packet.too_short || packet.congestion_experienced()) {
        return false;
    }
    const PlainPacket plain = PlainPacket::of(packet, frame.number, frame.time);
    if (packet.info.operation == Operation::acknowledge) return take_if_plain_ack(flow, plain, result);
    if (packet.info.operation > Operation::write || (flow.is_young() && !admit_young(flow, plain)))
        return false;
    return packet.info.starts_message() ? take_plain<Plain::start>(flow, plain, &result, true)
                                        : take_plain<Plain::continuation>(flow, plain, &result, true);
}

/// Returns the flow that the packet's flags are counted on.
Flow* Tracker::transport(Flow* flow, Step& step) {
    const wire::Packet& packet = step.packet;
    if (flow == nullptr) flow = &create(FlowKey::of(packet), step);
    if (flow->transport != packet.info.transport) flow = &change_transport(*flow, step);
    step.result.flow = flow->id;
    if (flow->epoch != static_cast<std::uint32_t>(totals_.omissions)) close(*flow, CloseReason::omission);
    flow->note_clock(step.now);
    if (is_copy(*flow, step) || is_corrupt(*flow, step)) return flow;

    step.id_order = follow_id(*flow, step);
    flag_signals(packet, step.result.flags);
    if (step.result.flags.has(Flag::nak_rnr)) step.capture.rnr_timer = packet.aeth.code();
    if (packet.info.transport == Transport::ud) return datagram(flow, step);
    if (packet.info.is_request()) {
        flow = request(flow, step);
    } else if (packet.info.is_response()) {
        flow = response(flow, step);
    }
    if (step.result.flags.has(Flag::duplicate)) {
        step.result.flags = {Flag::duplicate};
        mirroring_.note_twin(totals_.rdma_packets);
    } else {
        count_packet(*flow, step);
    }
    return flow;
}

void Tracker::pause(const Frame& frame, Step& step) {
    pause_timing_.note_clock(step.now);
    if (pause_copies_.take(step, pause_timing_, [] { return false; }) != Likeness::original) return;
    step.flag(Flag::pause);
    pauses_.note(step, frame.link_speed, requests_);
    publish_pending(nullptr);
}

bool Tracker::is_copy(Flow& flow, Step& step) {
    const wire::Packet& packet = step.packet;
    const Requester& requester = requester_for(flow, packet);
    // A responder repeats plain ACKs in the ordinary course of things.
    const bool plain_ack = packet.info.operation == Operation::acknowledge && !packet.is_nak();
    step.follows_copy = flow.copies.latest_had_copy();
    const Likeness likeness =
        flow.copies.take(step, requester.timing(), [&] { return requester.may_repeat_at_once(packet); });

    if (likeness == Likeness::original) return false;
    if (!plain_ack || step.capture.mirrored != Mirrored::no) mirroring_.note_twin(totals_.rdma_packets);
    if (likeness == Likeness::copy && packet.info.operation < Operation::cnp && !plain_ack)
        step.flag(Flag::duplicate);
    if (flow.last_cm_flow != 0) step.result.flow = flow.last_cm_flow;
    return true;
}

/// A packet with a wrong ICRC never reaches the transport, and none of its fields can be trusted.
bool Tracker::is_corrupt(Flow& flow, Step& step) {
    HostSummary& host = flow.host->summary;
    if (step.packet.icrc == wire::Icrc::good) host.has_good_icrc = true;
    if (step.packet.icrc != wire::Icrc::bad) return false;
    if (host.has_good_icrc || host.unproven_icrcs.count == 0) step.flag(Flag::bad_icrc);
    if (!host.has_good_icrc) host.unproven_icrcs.add(step.now, step.frame);
    return host.has_good_icrc;
}

Flow* Tracker::request(Flow* flow, Step& step) {
    const wire::Packet& packet = step.packet;
    if (packet.psn != wrap(flow->space().next_psn()) && begins_new_connection(*flow, step))
        flow = &restart(*flow, step);
    if (flow->first_request_frame == 0) flow->first_request_frame = step.frame;
    if (step.now - flow->timing().last_request() >= options_.stall_threshold) end_run(*flow, step);
    if (flow->is_young() && !flow->inner) {
        if (const auto inner = wire::parse_ipoib(packet))
            flow->inner = std::make_unique<wire::InnerAddresses>(*inner);
    }

    const bool after_silence = flow->timing().is_long_silence(step.now);
    step.result.requester = flow->id;
    flow->requester.request(step);
    if (!step.result.flags.has(Flag::duplicate)) {
        if (step.may_be_restart || flow->jump) follow_jump(*flow, step, after_silence);
        const PlainPacket plain = PlainPacket::of(packet, step.frame, step.now);
        count_request(*flow, plain);
        flow->requester.measure(plain, step.result);
    }
    if (step.is_first_sighting) {
        step.result.new_bytes = packet.payload_length;
        flow->traffic.operations[static_cast<std::size_t>(packet.info.operation)] +=
            packet.info.starts_message();
    }
    publish_pending(flow);
    if (!flow->is_settled()) Pairer::watch_port(*flow, packet);
    if ((!flow->is_settled() || flow->jump) && flow->transport != Transport::uc)
        pairer_.offer(*flow, packet.psn);
    return flow;
}

/// For the first request after a long silence.
void Tracker::end_run(Flow& flow, const Step& step) {
    const PsnSpace& space = flow.space();
    const Interval silence{flow.timing().last_request(), step.now};
    const SteadyRun run = std::exchange(flow.run, SteadyRun{step.now});
    look_again(flow, add_time(step.now, options_.stall_threshold));
    const bool goes_on_in_turn = space.has_requests() && step.packet.psn == wrap(space.next_psn());
    const bool was_waiting = flow.requester.answers().any && !space.all_acknowledged();
    // Where both ends fell silent, the one that went on first was the one that held things up.
    const bool followed_peer =
        flow.peer != nullptr && flow.peer->run.since > silence.from + options_.stall_threshold / 2;
    if (goes_on_in_turn && !was_waiting && !followed_peer && run.was_steady_before(silence) &&
        flow.host->activity.went_on_during(silence, options_.stall_threshold)) {
        step.tell(event::Stall{silence}, run.last_frame);
    }
}

Flow* Tracker::response(Flow* flow, Step& step) {
    const wire::Packet& packet = step.packet;
    ++flow->traffic.responses;
    Flow* requester = flow->peer;
    if (!flow->is_settled() || requester->jump || !expects(*requester, packet))
        requester = find_requester(flow, step);
    const bool is_read = packet.info.operation == Operation::read_response;
    if (is_read) {
        flow->requester.mtu().observe(packet);
        flow->largest_response = std::max(flow->largest_response, packet.payload_length);
    }
    if (flow->peer != nullptr) flow->unpaired_responses.reset();
    if (requester != nullptr) {
        // An MSN that goes on shows that the connection is the same.
        if (requester->jump && packet.info.aeth_at != 0 && !msn_falls(*requester, packet) &&
            unwrap(packet.psn, requester->jump->psn) >= requester->jump->psn) {
            release_held(*requester);
            requester->jump.reset();
        }
        step.result.requester = requester->id;
        requester->requester.response(step);
        if (step.result.ack_rtt >= 0) requester->latencies.add(step.result.ack_rtt);
    } else if (is_read && flow->peer == nullptr) {
        if (!flow->unpaired_responses)
            flow->unpaired_responses = std::make_unique<UnpairedResponses>(packet.psn);
        flow->unpaired_responses->take(step);
    } else {
        step.result.new_bytes = packet.payload_length;
    }
    publish_pending(requester != nullptr ? requester : flow);
    if (step.result.flags.has(Flag::nak_fatal)) mark_ended(*flow);
    return flow;
}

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
        publish(about, event);
        if (about != nullptr && cm.type >= wire::CmType::dreq) mark_ended(*about);
        if (handshake->flow != 0) {
            step.result.flow = flow->last_cm_flow = handshake->flow;
            return about;
        }
    }
    step.result.new_bytes = step.packet.payload_length;
    count_packet(*flow, step);
    ++flow->traffic.request_packets;
    ++flow->traffic.operations[static_cast<std::size_t>(Operation::send)];
    return flow;
}

/// The recorder saw the packets that it left out, so what it said of this frame outweighs the rules.
void Tracker::heed_trigger(const RecordedTrigger& trigger, Flow* flow, Step& step) {
    const bool is_placed = flow != nullptr && !trigger.is_fault_elsewhere;
    if (trigger.fault && !is_placed) {
        const Event fault{event::RecordedFault{*trigger.fault}, step.now, step.frame};
        totals_.recorded_faults.add(fault);
        publish(nullptr, fault);
    }
    if (flow == nullptr) return;
    Flags& flags = step.result.flags;
    if (trigger.flags.has(Flag::timeout) && !flags.has(Flag::timeout)) {
        // The packet that it repeats was left out, so the wait is unknown.
        step.tell(event::Timeout{});
        flags.set(Flag::retransmission);
    }
    flags.add(trigger.flags);
    if (flags.has(Flag::retransmission)) {
        flags.clear(Flag::out_of_order);
        flags.clear(Flag::duplicate);
    }
    if (trigger.fault && is_placed) step.tell(event::RecordedFault{*trigger.fault});
    publish_pending(flow);
}

}  // namespace rdmascope::analysis
