#include "dissector/analysis/connections/tracker.hpp"

#include <utility>

#include "dissector/analysis/connections/lookahead.hpp"

namespace rdmascope::analysis {
namespace {

using wire::Operation;
using wire::Transport;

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

/// Whether take_plain() leaves out nothing that this request of a young flow needs.
bool is_plain_though_young(const Flow& flow, const PlainPacket& request) {
    const bool may_be_ipoib = request.info.operation == Operation::send && request.info.starts_message();
    return !may_be_ipoib && flow.copies.order_of(request.ip_id) != IdOrder::older;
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
        return take_other(frame, now);
    }
    if (now >= next_look_) [[unlikely]] {
        advance(now);
        while (now >= period_.next_turn() && now < latest_time)
            period_.turn(table_, frame.number - 1, pauses_.silent_time());
        plan_next_look();
        known = nullptr;
    }
    Flow* flow =
        known != nullptr || packet.content == wire::Content::pause ? known : table_.find(FlowKey::of(packet));
    if (fast_way == FastWay::untried && flow != nullptr && options_.has_fast_way &&
        take_if_plain(*flow, frame, result))
        return;
    apply_rules(frame, now, flow, result);
}

void Tracker::take_other(const Frame& frame, Nanoseconds now) {
    latest_other_frame_ = std::max(latest_other_frame_, now);
    if (frame.packet.content != wire::Content::other) return;
    other_traffic_.take(frame, now, period_.contains(now), events_);
    for (std::size_t i = 0; i < events_.size(); ++i)
        publish_about(other_traffic_.ends_of_event(i, frame.packet), events_[i]);
    events_.clear();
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
        note_loss(step);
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
    if (packet.info.operation > Operation::write || (flow.is_young() && !is_plain_though_young(flow, plain)))
        return false;
    return packet.info.starts_message() ? take_plain<Plain::start>(flow, plain, &result, true)
                                        : take_plain<Plain::continuation>(flow, plain, &result, true);
}

/// `found` is the flow that has the packet's key, if there is one.
Flow& Tracker::flow_for(Flow* found, const Step& step) {
    const wire::Packet& packet = step.packet;
    FlowKey key = FlowKey::of(packet);
    if (found == nullptr) {
        found = tenants_.find_retagged(packet);
    } else if (key.tenant == 0 && packet.info.is_response() && found->peer != nullptr &&
               found->peer->key.tenant != 0) {
        key.tenant = tenants_.find_other_addressee(*found, packet).value_or(0);
        if (key.tenant != 0) found = table_.find(key);
    }
    Flow& flow = found != nullptr ? *found : create(key, step);
    if (!std::exchange(flow.host->has_sent, true)) other_traffic_.note_host(packet);
    return flow;
}

/// A switch's notice of a drop may name these PSNs.
void Tracker::note_loss(const Step& step) {
    const Result& result = step.result;
    const Flow* sender = table_.find(result.requester);
    if (sender == nullptr) return;
    const Psn psn = step.packet.psn;
    std::optional<std::pair<Psn, Psn>> psns = sender->requester.round_begun_by(step.frame);
    if (result.flags.has(Flag::nak_seq)) psns = {psn, psn + 1};
    if (result.flags.has(Flag::psn_gap) && sender->transport == Transport::uc)
        psns = {unwrap(result.expected_psn, psn), psn};
    if (!psns) return;
    const FlowKey& key = sender->key;
    other_traffic_.note_loss(
        {key.source, key.destination, key.qpn, table_.source_qp_of(sender->id), psns->first, psns->second});
}

/// Returns the flow that the packet's flags are counted on.
Flow* Tracker::transport(Flow* flow, Step& step) {
    const wire::Packet& packet = step.packet;
    flow = &flow_for(flow, step);
    if (flow->transport != packet.info.transport) flow = &change_transport(*flow, step);
    step.result.flow = flow->id;
    if (flow->epoch != static_cast<std::uint32_t>(totals_.omissions)) close(*flow, CloseReason::omission);
    flow->note_clock(step.now);
    if (is_copy(*flow, step) || is_corrupt(*flow, step)) return flow;

    step.id_order = follow_id(*flow, step);
    step.result.flags.add(signals_of(packet));
    if (step.result.flags.has(Flag::nak_rnr)) step.capture.rnr_timer = packet.aeth.code();
    if (packet.info.transport == Transport::ud) {
        flow->background.note(packet);
        return datagram(flow, step);
    }
    if (packet.info.is_request()) {
        flow = request(flow, step);
    } else if (packet.info.is_response()) {
        flow = response(flow, step);
    }
    flow->background.note(packet);
    if (step.result.flags.has(Flag::duplicate)) {
        step.result.flags = {Flag::duplicate};
        mirroring_.note_twin(totals_.rdma_packets);
    } else {
        flow->count(step);
    }
    return flow;
}

void Tracker::pause(const Frame& frame, Step& step) {
    pause_timing_.note_clock(step.now);
    if (pause_copies_.take(step, pause_timing_, [] { return false; }) != Likeness::original) return;
    step.flag(Flag::pause);
    if (period_.contains(step.now)) pauses_.note(step, frame.link_speed, requests_);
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
    const bool follows_own =
        flow->peer != nullptr && flow->timing().last_request() > flow->peer->timing().last_request();
    const Nanoseconds previous_request =
        flow->space().has_requests() ? flow->timing().last_request() : step.now;
    const KeptBefore before = prepare_pace(*flow, step);
    flow->requester.request(step);
    if (flow->is_young() && step.is_first_sighting && packet.info.operation == Operation::send &&
        packet.info.starts_message())
        flow->background.has_sent_out_of_turn |= follows_own;
    if (!step.result.flags.has(Flag::duplicate)) {
        if (step.may_be_restart || flow->jump) follow_jump(*flow, step, after_silence);
        const PlainPacket plain = PlainPacket::of(packet, step.frame, step.now);
        count_request(*flow, plain);
        pace_any_request(*flow, step, before);
        flow->requester.measure(plain, step.result);
    }
    if (step.is_first_sighting) {
        step.result.new_bytes = packet.payload_length;
        flow->traffic.operations[static_cast<std::size_t>(packet.info.operation)] +=
            packet.info.starts_message();
    }
    publish_pending(flow);
    if (step.is_first_sighting && flow->pace != nullptr) read_payload(*flow, step, previous_request);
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
    flow.silence_told = false;
    look_again(flow, add_time(step.now, options_.stall_threshold));
    if (flow.peer != nullptr && space.has_requests() && flow.peer->timing().last_request() > silence.from) {
        float& longest = flow.background.longest_turn;
        longest =
            std::max(longest, static_cast<float>(elapsed(flow.peer->timing().last_request(), step.now)));
    }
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
        std::uint16_t& largest = flow->background.largest_response;
        largest = std::max(largest, static_cast<std::uint16_t>(packet.payload_length));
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
        const bool is_paced = is_read && requester->pace != nullptr;
        Pace::Before before = is_paced ? requester->before_request() : Pace::Before{};
        // The responder needs no answer to go on, so the way to the requester and back plays no part.
        before.answered = requester->timing().last_response();
        requester->requester.response(step);
        if (is_paced) pace_read_data(*requester, step, before);
        const Nanoseconds round_trip = step.result.ack_rtt;
        if (round_trip >= 0) requester->latencies.add(round_trip);
        if (round_trip > late_answer()) note_late_answer(*requester, {step.now - round_trip, step.now});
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
