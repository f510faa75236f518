#include "dissector/analysis/findings/description.hpp"

#include <algorithm>
#include <tuple>

namespace rdmascope::analysis {
namespace {

void describe_sender(End& end, const Flow& flow) {
    const Requester& requester = flow.requester;
    end.flow = flow.id;
    end.packets = flow.packets;
    end.bytes = requester.traffic().bytes + flow.other_bytes;
    end.request_packets = requester.request_packets() + flow.datagrams;
    end.operations = requester.traffic().operations;
    end.operations[static_cast<std::size_t>(wire::Operation::send)] += flow.datagrams;
}

void add_direction(Connection& connection, const Flow& flow, Nanoseconds end_of_capture) {
    const Requester& requester = flow.requester;
    flow.evidence().count_flags(connection.flags);
    connection.time_lost = add_time(connection.time_lost, flow.evidence().time_lost());
    connection.missed_packets += requester.missed_packets(end_of_capture);
    if (!connection.path_mtu || requester.mtu().proven() != 0) {
        if (const auto mtu = requester.mtu().value()) connection.path_mtu = mtu;
    }
    if (requester.answered() && requester.request_packets() > 0) {
        connection.max_messages_in_flight =
            std::max(connection.max_messages_in_flight.value_or(0), requester.max_messages_in_flight());
    }
    connection.first_frame = std::min(connection.first_frame, flow.first_frame);
    connection.last_frame = std::max(connection.last_frame, flow.last_frame);
    if (flow.packets == 0) return;
    connection.first_time = std::min(connection.first_time, flow.first_time);
    connection.last_time = std::max(connection.last_time, flow.last_time);
}

}  // namespace

bool leads(const Flow& flow) {
    if (flow.peer == nullptr) return true;
    const auto order = [](const Flow& one) {
        return std::tuple(one.first_request_frame == 0, one.first_request_frame, one.id);
    };
    return order(flow) < order(*flow.peer);
}

Connection describe(const Flow& flow, std::uint32_t stream, Nanoseconds end_of_capture) {
    Connection connection{.stream = stream,
                          .transport = flow.transport,
                          .network = flow.network,
                          .pairing = flow.pairing,
                          .a = {.address = flow.key.source},
                          .b = {.address = flow.key.destination, .qpn = flow.key.qpn},
                          .first_frame = flow.first_frame,
                          .first_time = flow.first_time,
                          .last_time = flow.last_time};
    describe_sender(connection.a, flow);
    add_direction(connection, flow, end_of_capture);
    if (flow.inner)
        std::tie(connection.a.inner_address, connection.b.inner_address) =
            std::pair(flow.inner->source, flow.inner->destination);
    if (flow.peer == nullptr) {
        connection.ack_latency = flow.requester.latency().summary();
        // Responses, or a CM REQ, name the QP of the end that started.
        if (flow.requester.request_packets() + flow.datagrams == 0) std::swap(connection.a, connection.b);
        return connection;
    }

    const Flow& peer = *flow.peer;
    connection.a.qpn = peer.key.qpn;
    describe_sender(connection.b, peer);
    add_direction(connection, peer, end_of_capture);
    if (peer.inner)
        std::tie(connection.b.inner_address, connection.a.inner_address) =
            std::pair(peer.inner->source, peer.inner->destination);
    LatencyHistogram latency = flow.requester.latency();
    latency.merge(peer.requester.latency());
    connection.ack_latency = latency.summary();
    return connection;
}

}  // namespace rdmascope::analysis
