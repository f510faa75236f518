#include "dissector/analysis/other_traffic/other_traffic.hpp"

#include "dissector/wire/icmp.hpp"

namespace rdmascope::analysis {
namespace {

using OtherKind = wire::Other::Kind;

std::optional<Foreign> find_foreign(const wire::Other& other) {
    constexpr std::uint16_t esp_protocol = 50, psp_port = 1000, ultra_ethernet_port = 4793;
    if (other.kind == OtherKind::ip_protocol && other.number == esp_protocol) return Foreign::esp;
    if (other.kind != OtherKind::udp) return std::nullopt;
    if (other.number == psp_port) return Foreign::psp;
    if (other.number == ultra_ethernet_port) return Foreign::ultra_ethernet;
    if (other.number == wire::mrc_port && !other.body.empty() && wire::is_mrc_opcode(other.body[0]))
        return Foreign::mrc;
    return std::nullopt;
}

std::uint64_t mac_number(const std::uint8_t* mac) { return boost::endian::load_big_u48(mac); }

}  // namespace

void OtherTraffic::take(const Frame& frame, Nanoseconds now, bool counts, Events& events) {
    const wire::Other& other = frame.packet.other;
    dropped_.clear();
    // A router sends ICMP and routing protocols of its own, so only TCP is taken as the sign of a host.
    if (other.kind == OtherKind::tcp) note_neighbour(frame.packet, false);
    if (iwarp_.take(frame, now, counts, table_, events) || !counts || take_icmp_error(frame, now, events))
        return;
    if (const std::optional<Foreign> foreign = find_foreign(other)) {
        ++foreign_packets_[static_cast<std::size_t>(*foreign)];
    } else if (wire::is_sflow(other)) {
        wire::for_each_sflow_packet(
            other.body, [&](const wire::SflowPacket& told) { take_sflow(told, frame, now, events); });
        count_stranger(Stranger::Kind::sflow, 0);
    } else {
        count_unknown(other);
    }
}

bool OtherTraffic::take_icmp_error(const Frame& frame, Nanoseconds now, Events& events) {
    const std::optional<wire::IcmpError> error = wire::parse_icmp_error(frame.packet.other);
    if (!error) return false;
    wire::Packet dropped;
    const wire::Content content = quote_parser_.parse(wire::LinkType::raw_ip, error->quote, dropped);
    if (content != wire::Content::transport && content != wire::Content::cut_short) return false;
    const event::DropNotice notice{
        .reporter = frame.packet.source, .reason = error->reason, .mtu = error->mtu};
    tell_drop({notice, now, frame.number}, notice, dropped, events);
    return true;
}

void OtherTraffic::take_sflow(const wire::SflowPacket& told, const Frame& frame, Nanoseconds now,
                              Events& events) {
    wire::Packet packet;
    if (quote_parser_.parse(told.link_type, told.header, packet) != wire::Content::transport) return;
    if (!told.drop_reason) return take_sample(packet, told.sampling_rate, frame.number, now);
    const event::DropNotice notice{.means = event::DropNotice::Means::sflow,
                                   .reporter = told.agent,
                                   .reason = *told.drop_reason,
                                   .input_port = told.input_port,
                                   .output_port = told.output_port};
    tell_drop({notice, now, frame.number}, notice, packet, events);
}

void OtherTraffic::tell_drop(const Event& event, const event::DropNotice& notice, const wire::Packet& dropped,
                             Events& events) {
    notices_.note(events.emplace_back(event), notice, dropped);
    Ends& ends = dropped_.emplace_back(Ends{{dropped.source}, {dropped.destination}});
    if (dropped.content == wire::Content::transport) ends.receiver.qpn = dropped.destination_qp;
}

Ends OtherTraffic::ends_of_event(std::size_t nth, const wire::Packet& packet) const {
    if (nth < dropped_.size()) return dropped_[nth];
    return {{.address = packet.source, .tcp_port = packet.source_port},
            {.address = packet.destination, .tcp_port = packet.other.number}};
}

void OtherTraffic::take_sample(const wire::Packet& packet, std::uint32_t rate, FrameNumber frame,
                               Nanoseconds now) {
    const FlowKey key = FlowKey::of(packet);
    // Where the capture has the packets themselves, a sample adds nothing.
    if (table_.find(key) != nullptr || table_.find(key.with_tenant(0)) != nullptr) return;
    if (sampled_.size() >= most_sampled_flows && !sampled_.contains(key)) return;
    const auto [entry, is_new] = sampled_.try_emplace(key);
    ConnectionSummary& connection = entry->second;
    End& sender = connection.a;
    if (is_new) {
        connection = {.stream = table_.take_stream(),
                      .network = packet.network,
                      .sflow_rate = rate,
                      .first_frame = frame,
                      .first_time = now};
        sender.address = packet.source;
        sender.envelope = Envelope::of(packet);
        static_cast<Party&>(connection.b) = {packet.destination, packet.destination_qp};
    }
    if (connection.transport == wire::Transport::unknown) connection.transport = packet.info.transport;
    connection.last_frame = frame;
    connection.last_time = std::max(connection.last_time, now);
    ++sender.packets;
    sender.bytes += packet.payload_length;
    if (const Flags flags = signals_of(packet); flags.any())
        sender.troubles.add({event::Flagged{flags}, now, frame});
}

void OtherTraffic::count_unknown(const wire::Other& other) {
    // IGMP, OSPF, PIM and VRRP; and the ports of system services and of mDNS.
    constexpr std::array<std::uint16_t, 4> routing_protocols{2, 89, 103, 112};
    constexpr std::uint16_t first_free_port = 1024, mdns_port = 5353;
    using enum Stranger::Kind;
    if (other.kind == OtherKind::ipoib) count_stranger(ipoib, 0);
    if (other.kind == OtherKind::ether_type) count_stranger(ether_type, other.number);
    if (other.kind == OtherKind::gre_type) count_stranger(gre_type, other.number);
    if (other.kind == OtherKind::ip_protocol && std::ranges::count(routing_protocols, other.number) == 0)
        count_stranger(ip_protocol, other.number);
    if (other.kind == OtherKind::udp && other.number >= first_free_port && other.number != mdns_port)
        count_stranger(udp_port, other.number);
}

void OtherTraffic::count_stranger(Stranger::Kind kind, std::uint16_t number) {
    if (!table_.hosts().empty()) return;
    ++strangers_[{kind, number}];
    if (strangers_.size() <= most_strangers) return;
    // Replies go to ever new ports. They must not crowd out a kind that begins later.
    std::vector<std::uint64_t> counts;
    for (const auto& entry : strangers_) counts.push_back(entry.second);
    const auto middle = counts.begin() + std::ssize(counts) / 2;
    std::ranges::nth_element(counts, middle);
    std::erase_if(strangers_, [&](const auto& entry) { return entry.second <= *middle; });
}

std::optional<Stranger> OtherTraffic::commonest_stranger() const {
    const auto found =
        std::ranges::max_element(strangers_, {}, [](const auto& entry) { return entry.second; });
    if (found == strangers_.end()) return std::nullopt;
    return Stranger{found->first.first, found->first.second, found->second};
}

void OtherTraffic::note_host(const wire::Packet& packet) {
    if (packet.network == wire::Network::roce_v2) quote_parser_.add_port(packet.destination_port);
    note_neighbour(packet, true);
}

/// A packet that a router has passed on has the router's MAC address, and a hop limit that no sender begins
/// with.
void OtherTraffic::note_neighbour(const wire::Packet& packet, bool outweighs_earlier) {
    constexpr std::array<std::uint8_t, 3> first_hop_limits{64, 128, 255};
    const bool cannot_be_routed =
        packet.content == wire::Content::transport && packet.network == wire::Network::roce_v1;
    if (packet.link.source_mac == nullptr || neighbours_.size() >= most_neighbours ||
        (!cannot_be_routed && std::ranges::count(first_hop_limits, packet.hop_limit) == 0))
        return;
    wire::Address& host =
        neighbours_.try_emplace(mac_number(packet.link.source_mac), packet.source).first->second;
    if (outweighs_earlier) host = packet.source;
}

void OtherTraffic::complete(Summary& summary) const {
    std::vector<ConnectionSummary>& connections = summary.connections;
    const std::size_t tracked = connections.size();
    iwarp_.list(connections);
    for (const auto& entry : sampled_) connections.push_back(entry.second);
    if (connections.size() != tracked) std::ranges::sort(connections, {}, &ConnectionSummary::stream);

    summary.notices = notices_.summaries();
    summary.totals.evicted_flows += iwarp_.unlisted();
    summary.totals.foreign_packets = foreign_packets_;
    if (summary.totals.rdma_packets == 0) summary.totals.stranger = commonest_stranger();
    for (PauseSummary& pause : summary.pauses) {
        const auto found = neighbours_.find(mac_number(pause.port.data()));
        if (found != neighbours_.end()) pause.host = found->second;
    }
}

}  // namespace rdmascope::analysis
