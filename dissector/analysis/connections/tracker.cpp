#include "dissector/analysis/connections/tracker.hpp"

#include <array>
#include <utility>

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

void prefetch(const Flow* flow) {
    const auto* bytes = reinterpret_cast<const char*>(flow);
    const auto* end = reinterpret_cast<const char*>(&flow->own_stream);
    for (; bytes < end; bytes += 64) __builtin_prefetch(bytes);
}

}  // namespace

void Tracker::analyse(std::span<const Frame> frames, std::span<Result> results) {
    constexpr std::size_t chunk = 32;
    if (!table_.is_crowded()) {
        for (std::size_t i = 0; i < frames.size(); ++i) analyse(frames[i], nullptr, results[i]);
        return;
    }
    for (std::size_t at = 0; at < frames.size(); at += chunk) {
        analyse_prefetched(frames.subspan(at, std::min(chunk, frames.size() - at)), results.subspan(at));
    }
}

/// Each loop's cache misses overlap, where one packet's would follow each other.
void Tracker::analyse_prefetched(std::span<const Frame> frames, std::span<Result> results) {
    std::array<Flow*, 32> flows{};
    for (std::size_t i = 0; i < frames.size(); ++i) {
        if (frames[i].packet.content == wire::Content::transport)
            flows[i] = table_.find(FlowKey::of(frames[i].packet));
        if (flows[i] != nullptr) prefetch(flows[i]);
    }
    for (std::size_t i = 0; i < frames.size(); ++i) {
        if (flows[i] == nullptr) continue;
        if (frames[i].packet.info.is_request()) {
            flows[i]->requester.prefetch();
        } else if (flows[i]->peer != nullptr) {
            prefetch(flows[i]->peer);
        }
    }
    const std::uint64_t generation = table_.generation();
    for (std::size_t i = 0; i < frames.size(); ++i) {
        analyse(frames[i], generation == table_.generation() ? flows[i] : nullptr, results[i]);
    }
}

void Tracker::analyse(const Frame& frame, Flow* known, Result& result) {
    const wire::Packet& packet = frame.packet;
    result = {};
    totals_.omissions += frame.after_omission;
    Step step{packet, frame.number, std::clamp<Nanoseconds>(frame.time, 0, latest_time), result};
    if (packet.content == wire::Content::transport) [[likely]] {
        if (totals_.rdma_packets++ == 0) totals_.first_time = step.now;
        Flow* flow = transport(known != nullptr ? known : table_.find(FlowKey::of(packet)), step);
        if (flow != nullptr && !flow->has_stream && result.flow == flow->id) table_.open_stream(*flow);
        if (flow != nullptr && result.flags.any()) flow->evidence().add(result.flags, frame.number);
        // Only here, where no rule holds a flow.
        if (table_.size() > options_.max_flows) [[unlikely]]
            evict();
    } else if (packet.content == wire::Content::pause) {
        pause(step);
    }
    totals_.last_time = std::max(totals_.last_time, step.now);
    if (result.flags.any()) totals_.flags.add(result.flags);
}

/// Returns the flow that the packet's flags are counted on.
inline Flow* Tracker::transport(Flow* flow, Step& step) {
    const wire::Packet& packet = step.packet;
    if (flow == nullptr) [[unlikely]]
        flow = &create(FlowKey::of(packet), step);
    if (flow->transport != packet.info.transport) [[unlikely]]
        flow = &change_transport(*flow, step);
    step.result.flow = flow->id;
    if (flow->epoch != static_cast<std::uint32_t>(totals_.omissions)) [[unlikely]]
        resume(*flow);
    if (packet.icrc != wire::Icrc::unchecked && is_corrupt(*flow, step)) return flow;
    if (flow->copies.repeats(packet) && is_copy(*flow, step)) [[unlikely]]
        return flow;

    step.id_order = flow->copies.take(packet, step.now);
    step.mirrored = flow->copies.has_copies();
    flag_signals(packet, step.result.flags);
    if (packet.info.transport == Transport::ud) [[unlikely]]
        return datagram(flow, step);
    if (packet.info.is_request()) {
        flow = request(flow, step);
    } else if (packet.info.is_response()) {
        flow = response(flow, step);
    }
    if (step.result.flags.has(Flag::duplicate)) [[unlikely]] {
        step.result.flags = {Flag::duplicate};
        flow->copies.note_stray_copy();
        return flow;
    }
    flow->count(step);
    return flow;
}

void Tracker::pause(Step& step) {
    if (std::exchange(last_pause_, step.packet.pause) == step.packet.pause && is_mirrored())
        return last_pause_.reset();
    step.result.flags.set(Flag::pause);
    pauses_.note(step.packet.pause, step.frame, step.now, totals_.requests);
}

/// A packet with a wrong ICRC never reaches the transport, and none of its fields can be trusted.
bool Tracker::is_corrupt(Flow& flow, Step& step) {
    Host& host = *flow.host;
    if (step.packet.icrc == wire::Icrc::good) {
        host.has_good_icrc = true;
        return false;
    }
    if (host.has_good_icrc) {
        const std::pair identity(flow.id, step.packet.psn);
        const bool copy = std::exchange(last_corrupt_, identity) == identity && is_mirrored();
        if (copy) last_corrupt_.reset();
        step.result.flags.set(copy ? Flag::duplicate : Flag::bad_icrc);
        return true;
    }
    if (host.unproven_icrcs.count++ == 0) step.result.flags.set(Flag::bad_icrc);
    host.unproven_icrcs.cite(step.frame);
    return false;
}

bool Tracker::is_copy(Flow& flow, Step& step) {
    const wire::Packet& packet = step.packet;
    const bool by_peer = packet.info.is_response() && flow.peer != nullptr;
    const Requester& requester = by_peer ? flow.peer->requester : flow.requester;
    // CNPs are all alike and can come back to back, so it takes more than likeness.
    const bool same_instant = step.now == flow.copies.last_time();
    if (packet.info.operation == Operation::cnp && !is_mirrored() && !same_instant) return false;
    if (!flow.copies.take_as_copy(step.now, requester.quickest_retry())) return false;
    // A responder repeats plain ACKs in the ordinary course of things.
    const bool plain_ack = packet.info.operation == Operation::acknowledge && !packet.is_nak();
    ++totals_.copies;
    if (packet.info.operation < Operation::cnp && !plain_ack) step.result.flags.set(Flag::duplicate);
    if (flow.last_cm_flow != 0) step.result.flow = flow.last_cm_flow;
    return true;
}

inline Flow* Tracker::request(Flow* flow, Step& step) {
    if (flow->requester.is_new_connection(step)) [[unlikely]]
        flow = &restart(*flow, step);
    if (flow->first_request_frame == 0) [[unlikely]]
        flow->first_request_frame = step.frame;
    if (step.now - flow->requester.last_request_time() > options_.stall_threshold) [[unlikely]]
        end_run(*flow, step);
    if (flow->run.messages < ipoib_messages && !flow->inner) [[unlikely]] {
        if (const auto inner = wire::parse_ipoib(step.packet))
            flow->inner = std::make_unique<wire::InnerAddresses>(*inner);
    }
    flow->host->activity.note(step.now, options_.stall_threshold);
    flow->run.messages += step.packet.info.ends_message();
    flow->run.last_frame = step.frame;
    ++totals_.requests;

    const IdOrder id_order = step.id_order;
    step.result.requester = flow->id;
    flow->requester.request(step);
    if (!flow->is_settled() || step.result.flags.any()) [[unlikely]] {
        if (step.id_order != id_order) flow->copies.trust_id(step.packet);
        if (!flow->is_settled()) Pairer::watch_port(*flow, step.packet);
        const bool open = !flow->is_settled() || flow->requester.may_have_restarted();
        if (open && flow->transport != Transport::uc) pairer_.offer(*flow, step.packet.psn);
    }
    return flow;
}

/// For the first request after a long silence.
void Tracker::end_run(Flow& flow, const Step& step) {
    const Requester& requester = flow.requester;
    const Nanoseconds since = requester.last_request_time();
    const Run run = std::exchange(flow.run, Run{step.now});
    const HostActivity& host = flow.host->activity;
    const bool host_went_on =
        host.resumed <= since && step.now - host.last_request <= options_.stall_threshold / 2;
    const bool goes_on_in_turn = requester.tracking() && step.packet.psn == wrap(requester.frontier());
    const bool was_waiting = requester.answered() && !requester.nothing_outstanding();
    // Where both ends fell silent, the one that went on first was the one that held things up.
    const bool followed_peer =
        flow.peer != nullptr && flow.peer->run.since > since + options_.stall_threshold / 2;
    if (host_went_on && goes_on_in_turn && !was_waiting && !followed_peer &&
        run.was_steady(since, step.now - since)) {
        flow.evidence().add(Clue::stall, step.frame, run.last_frame).lose({since, step.now});
    }
}

inline Flow* Tracker::response(Flow* flow, Step& step) {
    const wire::Packet& packet = step.packet;
    ++flow->responses;
    Flow* requester = flow->peer;
    if (!flow->is_settled() || !requester->requester.expects(packet)) [[unlikely]] {
        requester = find_requester(flow, step);
        if (flow->peer != nullptr) flow->unpaired_responses.lose_track();
    }
    const bool is_read = packet.info.operation == Operation::read_response;
    if (is_read) {
        flow->requester.mtu().observe(packet);
        flow->largest_response = std::max(flow->largest_response, packet.payload_length);
    }
    if (requester != nullptr) {
        step.result.requester = requester->id;
        requester->requester.response(step, options_.on_acknowledged);
        // A gap in the responses is an implied NAK.
        if (packet.is_nak() || step.result.flags.has(Flag::psn_gap)) requester->copies.note_nak();
    } else if (is_read && flow->peer == nullptr) {
        flow->unpaired_responses.read_response(step);
    } else {
        step.result.new_bytes = packet.payload_length;
    }
    flow->other_bytes += step.result.new_bytes;
    return flow;
}

/// UD PSNs jump harmlessly. A CM message counts towards the connection that it is about.
Flow* Tracker::datagram(Flow* flow, Step& step) {
    flow->last_frame = step.frame;
    flow->last_cm_flow = flow->id;
    if (const auto message = wire::parse_cm(step.packet)) {
        if (Handshake* handshake = handshakes_.note(*message, step)) {
            Flow* fresh = connect(*handshake, *message, step);
            if (handshake->flow != 0) {
                step.result.flow = flow->last_cm_flow = handshake->flow;
                return fresh;
            }
        }
    }
    flow->count(step);
    ++flow->datagrams;
    flow->other_bytes += step.result.new_bytes = step.packet.payload_length;
    return flow;
}

}  // namespace rdmascope::analysis
