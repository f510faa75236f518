#include "extcap/print/packet_line.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "dissector/analysis/calendar.hpp"
#include "dissector/analysis/wording/units.hpp"
#include "dissector/wire/cm.hpp"

namespace rdmascope::extcap {
namespace {

using wire::Packet;

template <class... Values>
void add(std::string& out, fmt::format_string<Values...> format, Values&&... values) {
    fmt::format_to(std::back_inserter(out), format, std::forward<Values>(values)...);
}

auto mac(const std::uint8_t* bytes) { return fmt::join(bytes, bytes + 6, ":"); }

void add_link(std::string& out, const capture::Record& record, wire::LinkType link_type,
              const Packet& packet) {
    constexpr std::size_t two_macs = 12;
    if (link_type == wire::LinkType::ethernet && record.data.size() >= two_macs)
        add(out, "{:02x} > {:02x}, ", mac(&record.data[6]), mac(record.data.data()));
    if (packet.content == wire::Content::transport) {
        const wire::LinkHeaders& link = packet.link;
        if (link.vlan) add(out, "vlan {}, ", *link.vlan);
        if (link.priority)
            add(out, "{} {}, ", packet.network == wire::Network::infiniband ? "SL" : "priority",
                *link.priority);
        if (link.vni != 0) add(out, "vni {}, ", link.vni);
    }
    add(out, "length {}: ", record.wire_length);
}

void add_answer(std::string& out, const wire::Aeth& aeth) {
    if (aeth.type() == wire::AckType::nak) add(out, ", NAK ({})", wire::nak_name(aeth.code()));
    if (aeth.type() == wire::AckType::rnr_nak)
        add(out, ", RNR NAK (wait {})", analysis::format_duration(wire::rnr_delay(aeth.code())));
}

void add_cm(std::string& out, const wire::CmMessage& message) {
    constexpr std::array names{"REQ", "MRA", "REJ", "REP", "RTU", "DREQ", "DREP"};
    add(out, ", CM {}",
        names.at(static_cast<std::size_t>(message.type) - static_cast<std::size_t>(wire::CmType::req)));
    if (message.qpn) add(out, " from QP {:#x}", *message.qpn);
    if (message.reject_reason) add(out, " ({})", wire::reject_reason_name(*message.reject_reason));
}

void add_details(std::string& out, const Packet& packet, const analysis::Result& result) {
    add(out, " ({}", name(packet.network));
    if (packet.network == wire::Network::roce_v2) {
        add(out, ", dscp {}, ecn {}, ttl {}, source port {}", packet.traffic_class >> 2,
            packet.traffic_class & 3, packet.hop_limit, packet.source_port);
    }
    add(out, ", pkey {:#x}{}", packet.p_key(), packet.ack_request ? ", ack request" : "");
    if (packet.has_extension && (packet.info.reth_at != 0 || packet.info.atomic_eth_at != 0)) {
        add(out, ", va {:#x}, rkey {:#x}, dma length {}", packet.remote.virtual_address, packet.remote.r_key,
            packet.remote.length);
    }
    if (packet.has_extension && packet.info.aeth_at != 0) add(out, ", msn {}", packet.aeth.msn);
    if (result.expected_psn >= 0) add(out, ", expected PSN {}", result.expected_psn);
    if (result.packets_in_flight >= 0) add(out, ", {} in flight", result.packets_in_flight);
    if (result.ack_rtt >= 0) add(out, ", rtt {}", analysis::format_duration(result.ack_rtt));
    out += ')';
}

void add_transport(std::string& out, const Packet& packet, const analysis::Result& result, LineStyle style) {
    add(out, "{} > {}: {}, QP {:#x}, PSN {}", to_string(packet.source), to_string(packet.destination),
        wire::opcode_name(packet.opcode), packet.destination_qp, packet.psn);
    if (packet.is_nak()) add_answer(out, packet.aeth);
    if (const std::optional<wire::CmMessage> message = wire::parse_cm(packet)) add_cm(out, *message);
    add(out, ", length {}", packet.payload_length);
    if (style.is_verbose) add_details(out, packet, result);
}

void add_pause(std::string& out, const wire::Pause& pause) {
    add(out, "{:02x}: {}", mac(pause.source.data()), pause.per_priority ? "PFC" : "pause");
    if (!pause.per_priority) return add(out, ", {} quanta", pause.quanta.front());
    for (std::size_t priority = 0; priority < pause.quanta.size(); ++priority) {
        if ((pause.priorities >> priority & 1) != 0)
            add(out, ", priority {}: {} quanta", priority, pause.quanta.at(priority));
    }
}

void add_other(std::string& out, const Packet& packet, std::uint32_t length) {
    using Kind = wire::Other::Kind;
    const wire::Other& other = packet.other;
    if (packet.content != wire::Content::other)
        return add(out, "{}, length {}",
                   packet.content == wire::Content::cut_short ? "RDMA, cut off before its BTH ends"
                                                              : "tunnels nested too deep",
                   length);
    if (other.kind >= Kind::ip_protocol)
        add(out, "{} > {}: ", to_string(packet.source), to_string(packet.destination));
    switch (other.kind) {
        case Kind::unrelated: out += "not RDMA"; break;
        case Kind::ipoib: out += "IPoIB"; break;
        case Kind::ether_type: add(out, "EtherType {:#06x}", other.number); break;
        case Kind::gre_type: add(out, "GRE type {:#06x}", other.number); break;
        case Kind::ip_protocol: add(out, "IP protocol {}", other.number); break;
        case Kind::udp: add(out, "UDP, ports {} > {}", packet.source_port, other.number); break;
        case Kind::tcp: add(out, "TCP, ports {} > {}", packet.source_port, other.number); break;
        case Kind::icmp:
        case Kind::icmp_v6: out += "ICMP"; break;
    }
    add(out, ", length {}", length);
}

}  // namespace

void append_packet_line(std::string& out, const capture::Record& record, wire::LinkType link_type,
                        const analysis::Frame& frame, const analysis::Result& result, LineStyle style) {
    const Packet& packet = frame.packet;
    if (frame.after_omission) out += "(packets left out)\n";
    const analysis::Nanoseconds time = std::max<std::int64_t>(record.time, 0);
    add(out, "{:%T}.{:09} ", analysis::local_date(time / analysis::second), time % analysis::second);
    if (style.shows_link) add_link(out, record, link_type, packet);
    if (packet.content == wire::Content::transport) {
        add_transport(out, packet, result, style);
    } else if (packet.content == wire::Content::pause) {
        add_pause(out, packet.pause);
    } else {
        add_other(out, packet, record.wire_length);
    }
    for (const analysis::FlagDefinition& flag : analysis::flag_definitions) {
        if (result.flags.has(flag.flag)) add(out, " [{}]", flag.name);
    }
    if (record.dropped_before != 0) add(out, " [the capture dropped {} before this]", record.dropped_before);
    out += '\n';
}

}  // namespace rdmascope::extcap
