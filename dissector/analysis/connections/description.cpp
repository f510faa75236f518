#include "dissector/analysis/connections/description.hpp"

#include <tuple>

namespace rdmascope::analysis {
namespace {

void describe_direction(const Flow& flow, End& sender, End& receiver, ConnectionSummary& connection,
                        PausedTime paused) {
    const Requester& requester = flow.requester;
    static_cast<Traffic&>(sender) = flow.traffic;
    sender.flow = flow.id;
    sender.address = flow.key.source;
    receiver.address = flow.key.destination;
    receiver.qpn = flow.key.qpn;
    if (flow.inner) {
        sender.inner_address = flow.inner->source;
        receiver.inner_address = flow.inner->destination;
    }
    if (requester.answers().any && requester.requests() > 0)
        sender.most_messages_in_flight = requester.most_messages_in_flight();
    sender.largest_delivered = requester.largest_delivered();
    sender.largest_response = flow.background.largest_response;
    if (flow.traffic.packets != 0) sender.last_time = flow.last_time;
    const Background& background = flow.background;
    if (background.witness != Background::Witness::none) {
        Envelope& envelope = sender.envelope.emplace(background.envelope);
        if (flow.search.port_varies) envelope.source_port.reset();
    }
    sender.limits = background.limits;
    sender.opening = background.opening;
    sender.unknown_opcode = background.unknown_opcode;
    sender.disconnect_time = background.disconnect_time;
    sender.troubles = flow.troubles;
    sender.time = flow.time_split(paused);
    if (flow.timing().knows_round_trip())
        sender.shortest_round_trip = flow.timing().shortest_round_trip_as_stamped();
    sender.next_psn = wrap(flow.space().next_psn());
    sender.lacks_payload = background.lacks_payload;
    if (flow.upper) sender.upper = flow.upper->summary;

    const PathMtu& mtu = flow.space().mtu;
    if (mtu.value() && (!connection.path_mtu || mtu.proven() != 0)) connection.path_mtu = mtu.value();
    connection.latencies.merge(flow.latencies);
    connection.first_frame = std::min(connection.first_frame, flow.first_frame);
    connection.last_frame = std::max(connection.last_frame, flow.last_frame);
    if (flow.traffic.packets == 0) return;
    connection.first_time = std::min(connection.first_time, flow.first_time);
    connection.last_time = std::max(connection.last_time, flow.last_time);
}

}  // namespace

bool leads(const Flow& flow) {
    const auto order = [](const Flow& one) {
        return std::tuple(one.first_request_frame == 0, one.first_request_frame, one.id);
    };
    return flow.peer == nullptr || order(flow) < order(*flow.peer);
}

ConnectionSummary describe(const Flow& flow, std::uint32_t stream, PausedTime paused) {
    ConnectionSummary connection{.stream = stream,
                                 .transport = flow.transport,
                                 .network = flow.network,
                                 .pairing = flow.pairing,
                                 .first_frame = flow.first_frame,
                                 .first_time = flow.first_time,
                                 .last_time = flow.last_time};
    // Responses, or a CM REQ, name the QP of the end that started.
    const bool is_second = flow.peer == nullptr && flow.traffic.request_packets == 0;
    describe_direction(flow, is_second ? connection.b : connection.a, is_second ? connection.a : connection.b,
                       connection, paused);
    if (flow.peer != nullptr) describe_direction(*flow.peer, connection.b, connection.a, connection, paused);
    return connection;
}

std::vector<HostTurns> list_turns(const FlowTable& table, Nanoseconds now) {
    std::vector<HostTurns> all;
    for (const auto& [address, host] : table.hosts()) {
        if (std::optional<HostTurns> turns = host->turns.summary(address, host->wire, now))
            all.push_back(std::move(*turns));
    }
    std::ranges::sort(all, {}, &HostTurns::address);
    return all;
}

}  // namespace rdmascope::analysis
