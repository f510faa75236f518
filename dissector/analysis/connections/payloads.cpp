// Takes the payloads of requests to the upper layers, and tells those what the transport knows.
#include "dissector/analysis/connections/tracker.hpp"

namespace rdmascope::analysis {
namespace {

using Role = wire::StorageMessage::Role;

UpperLayer& edit_upper(Flow& flow) {
    if (!flow.upper) flow.upper = std::make_unique<UpperLayer>();
    return *flow.upper;
}

bool is_known_protocol(const Flow& flow) {
    return (flow.upper && flow.upper->is_sure()) ||
           (flow.peer != nullptr && flow.peer->upper && flow.peer->upper->is_sure());
}

/// Whether the snap length has left too little to recognise any protocol.
bool is_cut_short(const wire::Packet& packet) {
    constexpr std::uint32_t shortest_header = 16, enough_for_all = 64;
    return packet.payload_length >= shortest_header &&
           packet.payload().size() < std::min(packet.payload_length, enough_for_all);
}

void count_try(Flow& flow, const wire::Packet& packet) {
    // What cuts one payload cuts them all.
    constexpr std::uint8_t cost_of_cut = Listening::patience / 2;
    if (is_known_protocol(flow)) return;
    const bool is_cut = is_cut_short(packet);
    flow.background.lacks_payload |= is_cut;
    std::uint8_t& left = flow.listening.tries_left;
    left -= std::min<std::uint8_t>(left, is_cut ? cost_of_cut : 1);
}

/// Whether the capture point is at the host that answers these requests, so that no network lies between.
bool is_captured_at_receiver(const Flow& requester) {
    constexpr Nanoseconds far_nearer = 8;
    const Timing &there = requester.timing(), &back = requester.peer->timing();
    return there.knows_round_trip() && back.knows_round_trip() &&
           there.shortest_round_trip() + there.tick() < back.shortest_round_trip() / far_nearer;
}

/// For a wait of this flow's requests. Either end of the connection may be a storage client.
void note_hold(Flow& requester, Interval wait, bool is_receivers, std::optional<FindingKind> fault) {
    if (Commands* own = requester.commands())
        own->note_hold({wait, is_receivers ? Delay::server : Delay::network, fault});
    if (Commands* peers = requester.peer != nullptr ? requester.peer->commands() : nullptr)
        peers->note_hold({wait, is_receivers ? Delay::client : Delay::network, fault});
}

}  // namespace

/// For a request that is in the capture for the first time.
void Tracker::read_payload(Flow& flow, Step& step, Nanoseconds previous_request) {
    const wire::Packet& packet = step.packet;
    if (!packet.info.starts_message() || packet.info.operation > wire::Operation::write ||
        !flow.listening.wants(packet.info, packet.payload_length))
        return;
    packet.info.operation == wire::Operation::send ? read_send(flow, step, previous_request)
                                                   : read_write(flow, step, previous_request);
    count_try(flow, packet);
}

void Tracker::read_send(Flow& flow, Step& step, Nanoseconds previous_request) {
    const std::optional<wire::StorageMessage> message = wire::parse_storage(step.packet);
    Commands* const peers = flow.peer != nullptr ? flow.peer->commands() : nullptr;
    if (!message && peers != nullptr && is_cut_short(step.packet)) peers->doubt_until(step.now);
    if (!message || message->role == Role::other) return;

    if (message->role != Role::command && peers != nullptr) {
        Commands::Transport transport = transport_of(*flow.peer);
        transport.server_sent = previous_request;
        const bool is_paired = peers->take_reply(*message, transport, step);
        if (is_paired) publish_pending(flow.peer);
        if (is_paired || peers->is_sure()) return;
    }
    if (message->role == Role::reply) return;
    std::optional<Commands>& own = edit_upper(flow).commands;
    if (!own || (own->protocol() != message->protocol && !own->is_sure())) own.emplace(message->protocol);
    if (own->protocol() != message->protocol) return;
    // Its reply may come before the two directions are paired for certain.
    if (!flow.is_settled()) own->doubt_until(step.now);
    own->take_command(*message, transport_of(flow), step);
    publish_pending(&flow);
    if (flow.peer != nullptr) flow.peer->listening.tries_left = Listening::patience;
}

void Tracker::read_write(Flow& flow, Step& step, Nanoseconds previous_request) {
    if (flow.listening.wants_all_writes && flow.peer != nullptr && flow.peer->upper &&
        step.packet.has_extension) {
        flow.peer->upper->clearances.take_data(previous_request, step);
        publish_pending(flow.peer);
    }
    if (flow.listening.tries_left == 0 && !is_known_protocol(flow)) flow.listening.wants_all_writes = false;
    if (!step.packet.info.ends_message() || !wire::has_size_of_clear_to_send(step.packet.payload_length))
        return;
    const std::optional<wire::ClearToSend> clearance = wire::parse_clear_to_send(step.packet);
    if (!clearance) return;
    edit_upper(flow).clearances.take(*clearance, step.now);
    if (flow.peer != nullptr) flow.peer->listening = {.wants_all_writes = true};
}

Commands::Transport Tracker::transport_of(const Flow& client) const {
    Commands::Transport transport{.slow_command = options_.slow_command, .paused = pauses_.silent_time().sum};
    for (const Flow* side : {&client, static_cast<const Flow*>(client.peer)}) {
        if (side == nullptr) continue;
        if (side->pace != nullptr)
            transport.busy = add_time(transport.busy, side->pace->busy_time(side->timing()));
        if (side->timing().knows_round_trip())
            transport.round_trip = add_time(transport.round_trip, side->timing().round_trip());
        transport.is_stuck |=
            side->troubles.details().latest_retries.count != 0 && !side->space().all_acknowledged();
        // Both ends mostly have the same timeout, and the server's own comes last.
        const std::optional<std::uint8_t> exponent = side->background.limits.ack_timeout;
        if (exponent > 0) transport.servers_timer = timer_unit << *exponent;
        if (!exponent && side->timing().shortest_timeout() != 0)
            transport.servers_timer = side->timing().shortest_timeout();
    }
    return transport;
}

void Tracker::note_late_answer(Flow& requester, Interval wait) {
    if (requester.peer != nullptr)
        note_hold(requester, wait, is_captured_at_receiver(requester), std::nullopt);
}

void Tracker::note_for_commands(Flow& flow, const Event& event) {
    if (const auto* timeout = event.as<event::Timeout>())
        note_hold(flow, timeout->wait, false, FindingKind::timeout);
    if (const auto* resend = event.as<event::Resend>()) {
        const bool is_not_ready = std::holds_alternative<event::NotReady>(resend->cause);
        const bool is_reordering = std::holds_alternative<event::Reordering>(resend->cause);
        note_hold(flow, resend->wait, is_not_ready,
                  is_not_ready    ? FindingKind::receiver_not_ready
                  : is_reordering ? FindingKind::reordering
                                  : FindingKind::network_loss);
    }
    if (Commands* peers = flow.peer != nullptr ? flow.peer->commands() : nullptr;
        peers != nullptr && event.as<event::MissedPackets>() != nullptr)
        peers->doubt_until(event.time);
}

void Tracker::tell_open_commands(const Flow& flow, CloseReason reason, Events& events) const {
    const Commands* const commands = flow.commands();
    if (commands == nullptr) return;
    const Flow* const server = flow.peer;
    // On a skewed capture a reply may stand before its command.
    const bool shows_replies = server != nullptr && server->space().unfilled_psns() == 0 &&
                               !traits_.is_skewed && reason != CloseReason::omission &&
                               reason != CloseReason::evicted;
    std::optional<Nanoseconds> until;
    if (shows_replies) {
        const bool has_ended = flow.life == Life::ended || reason == CloseReason::restart;
        until = std::max(flow.background.disconnect_time, server->background.disconnect_time)
                    .value_or(has_ended ? std::max(flow.last_time, server->last_time) : watched_until());
    }
    commands->tell_open(until, transport_of(flow), events);
}

}  // namespace rdmascope::analysis
