#include "extcap/anonymize/frame_scrubber.hpp"

#include "dissector/wire/cm.hpp"
#include "dissector/wire/icmp.hpp"
#include "dissector/wire/ipoib.hpp"
#include "dissector/wire/iwarp.hpp"
#include "dissector/wire/plain.hpp"
#include "dissector/wire/sflow.hpp"

namespace rdmascope::extcap {
namespace {

using boost::endian::store_big_u16, boost::endian::store_big_u32, boost::endian::store_big_u64;
using Part = wire::Layout::Part;

constexpr std::size_t lid_length = 2, ipv4_length = 4, guid_length = 8, gid_length = 16;

/// RFC 1071. `sum` is that of a pseudo header.
void set_checksum(EditableBytes bytes, std::size_t at, std::uint64_t sum = 0) {
    if (bytes.size() < at + 2) return;
    blank(bytes, at, at + 2);
    for (std::size_t i = 0; i < bytes.size(); ++i) sum += i % 2 == 0 ? bytes[i] << 8 : bytes[i];
    while (sum > 0xffff) sum = (sum >> 16) + (sum & 0xffff);
    store_big_u16(&bytes[at], ~sum);
}

/// The same bytes as `part`, which points into them.
EditableBytes editable(EditableBytes all, wire::Bytes part) {
    return part.empty() ? EditableBytes() : all.subspan(part.data() - all.data(), part.size());
}

std::size_t scrub_tcp(const wire::Other& other, EditableBytes bytes) {
    constexpr std::size_t ports_length = 4, checksum_at = 16;
    const std::optional<wire::TcpSegment> segment = wire::parse_tcp(other);
    if (!segment) return std::min(bytes.size(), ports_length);
    const std::size_t header_length = bytes.size() - segment->payload.size();
    blank(bytes, checksum_at, header_length);

    const auto read_as_iwarp = [](const wire::TcpSegment& one) {
        return std::tuple(parse_mpa_frame(one), first_operation(one), is_whole_ddp(one), find_terminate(one));
    };
    const auto meaning = read_as_iwarp(*segment);
    blank_unread(editable(bytes, segment->payload), [&] { return read_as_iwarp(*segment) == meaning; });
    wire::TcpSegment cut = *segment;
    for (std::size_t length = 0; length < segment->payload.size(); length = 2 * length + 32) {
        cut.payload = segment->payload.first(length);
        if (read_as_iwarp(cut) == meaning) return header_length + length;
    }
    return bytes.size();
}

}  // namespace

std::size_t FrameScrubber::scrub(wire::LinkType link_type, EditableBytes frame, Place place) {
    wire::Packet packet;
    wire::Layout layout;
    const wire::Content content = parser_.survey(link_type, frame, packet, layout);
    for (const wire::Layout::Entry& entry : layout.entries)
        replace_part(entry.part, frame.subspan(entry.offset, entry.length));

    const EditableBytes rest = frame.subspan(layout.end);
    constexpr std::size_t pause_length = 4, pfc_length = 20;
    std::size_t needed = 0;
    if (content == wire::Content::transport)
        needed = scrub_transport(packet, rest.first(packet.captured), place);
    if (content == wire::Content::other) needed = scrub_other(packet, rest, place);
    if (content == wire::Content::pause) needed = packet.pause.per_priority ? pfc_length : pause_length;
    blank(rest, needed);
    // A reader would warn of a shorter frame that it may have been RDMA.
    constexpr std::size_t enough_to_tell = 128;
    if (content != wire::Content::transport && place == Place::outermost)
        return std::max(layout.end + needed, std::min(frame.size(), enough_to_tell));
    if (content != wire::Content::transport || packet.icrc == wire::Icrc::unchecked)
        return layout.end + needed;

    // A wrong ICRC counts only once the same host has had a right one.
    const bool is_damaged = packet.icrc == wire::Icrc::bad;
    if (is_damaged || (place == Place::outermost && proves_icrc(packet))) needed = packet.captured;
    if (needed == packet.captured || place == Place::carried) {
        const EditableBytes covered = frame.first(layout.end + packet.captured).subspan(layout.icrc_offset);
        const std::uint32_t icrc = compute_icrc(layout.icrc_start, covered, layout.end - layout.icrc_offset);
        boost::endian::store_little_u32(covered.last(wire::icrc_length).data(), is_damaged ? ~icrc : icrc);
    }
    return layout.end + needed;
}

bool FrameScrubber::proves_icrc(const wire::Packet& packet) {
    return proven_hosts_.emplace(packet.source, wire::Address{0, packet.link.tenant}).second;
}

void FrameScrubber::replace_part(Part part, EditableBytes bytes) {
    switch (part) {
        case Part::mac: return pseudonyms_.replace_mac(bytes);
        case Part::unread: return blank(bytes, 0);
        case Part::lid: return replace_address(bytes, 0, lid_length);
        case Part::gid: return replace_address(bytes, 0, gid_length);
        case Part::ipv4_header: break;
    }
    constexpr std::size_t checksum_at = 10, source_at = 12, options_at = 20;
    replace_address(bytes, source_at, ipv4_length);
    replace_address(bytes, source_at + ipv4_length, ipv4_length);
    blank(bytes, options_at);
    set_checksum(bytes, checksum_at);
}

void FrameScrubber::replace_address(EditableBytes bytes, std::size_t at, std::size_t length) {
    if (bytes.size() < at + length) return blank(bytes, at);
    std::uint8_t* const place = &bytes[at];
    if (length == lid_length)
        return store_big_u16(place, pseudonyms_.of(wire::Address::lid(wire::be16(place))).low);
    if (length == ipv4_length)
        return store_big_u32(place, pseudonyms_.of(wire::Address::ipv4(wire::be32(place))).low);
    if (length == guid_length) return pseudonyms_.replace_mac({place, length});
    const wire::Address gid = pseudonyms_.of({wire::be64(place), wire::be64(place + 8)});
    store_big_u64(place, gid.high);
    store_big_u64(place + 8, gid.low);
}

std::size_t FrameScrubber::scrub_transport(const wire::Packet& packet, EditableBytes bytes, Place place) {
    // The analysis tells copies apart by the eight bytes behind the BTH, so all must have them.
    constexpr std::size_t least = wire::bth_length + 8, operands_at = 12, operands_length = 16,
                          aeth_length = 4;
    const wire::OpcodeInfo& info = packet.info;
    const std::size_t kept =
        info.header_length + scrub_payload(packet, editable(bytes, packet.payload()), place);
    blank(bytes, packet.too_short ? wire::bth_length : kept);
    // These headers hold the application's data.
    if (info.immediate_at != 0) blank(bytes, info.immediate_at, info.immediate_at + 4);
    if (info.atomic_eth_at != 0)
        blank(bytes, info.atomic_eth_at + operands_at, info.atomic_eth_at + operands_at + operands_length);
    if (info.operation == wire::Operation::atomic_acknowledge) blank(bytes, info.aeth_at + aeth_length);
    // Wireshark calls a short packet malformed if its end is missing.
    const bool stays_whole = kept >= info.header_length + packet.payload_length || packet.is_management() ||
                             info.operation == wire::Operation::cnp;
    return stays_whole ? bytes.size() : std::min(bytes.size(), std::max(kept, least));
}

std::size_t FrameScrubber::scrub_payload(const wire::Packet& packet, EditableBytes payload, Place place) {
    if (packet.is_management()) return scrub_mad(packet, payload);
    if (place == Place::outermost && parse_ipoib(packet)) {
        constexpr std::size_t encapsulation = 4;
        const std::size_t length = std::min<std::size_t>(payload.size(), wire::ipoib_header_length);
        scrub(wire::LinkType::raw_ip, payload.first(length).subspan(encapsulation), Place::carried);
        return length;
    }
    const std::size_t header = std::min<std::size_t>(commands_.bytes_to_keep(packet), payload.size());
    const bool is_send = packet.info.operation == wire::Operation::send;
    if (header != 0 && is_send) {
        const auto meaning = parse_storage(packet);
        blank_unread(payload.first(header), [&] { return parse_storage(packet) == meaning; });
    } else if (header != 0) {
        const auto meaning = parse_clear_to_send(packet);
        blank_unread(payload.first(header), [&] { return parse_clear_to_send(packet) == meaning; });
    }
    blank(payload, header);
    // With less of a SEND, the analysis would doubt whether it was a command.
    constexpr std::size_t enough_for_any_command = 64;
    return is_send && packet.info.starts_message()
               ? std::max(header, std::min(payload.size(), enough_for_any_command))
               : header;
}

/// Other classes than CM hold GIDs and the names of nodes all over, so they keep only their header.
std::size_t FrameScrubber::scrub_mad(const wire::Packet& packet, EditableBytes mad) {
    constexpr std::size_t mad_header = 24;
    const std::optional<wire::CmMessage> message = parse_cm(packet);
    if (!message) return std::min(mad.size(), mad_header);
    const EditableBytes data = mad.subspan(mad_header);
    const auto up_to = [&](std::size_t end) { return mad_header + std::min(data.size(), end); };
    // The offsets are those of the specification's chapter 12.6, and of its annex A11 for IP addresses.
    switch (message->type) {
        case wire::CmType::rtu:
        case wire::CmType::drep: return up_to(8);
        case wire::CmType::mra: return up_to(10);
        case wire::CmType::rej:
        case wire::CmType::dreq: return up_to(12);
        case wire::CmType::rep: replace_address(data, 28, guid_length); return up_to(36);
        case wire::CmType::req: break;
    }
    replace_address(data, 16, guid_length);
    for (const std::size_t path : {52, 96}) {
        for (const std::size_t lid : {0, 2}) replace_address(data, path + lid, lid_length);
        for (const std::size_t gid : {4, 20}) replace_address(data, path + gid, gid_length);
    }
    constexpr std::size_t private_data = 140;
    if (!wire::port_of_service(message->service_id) || data.size() < private_data + 36)
        return up_to(private_data);
    const bool is_ipv4 = data[private_data + 1] >> 4 == 4;
    for (const std::size_t at : {private_data + 4, private_data + 20}) {
        const std::size_t length = is_ipv4 ? ipv4_length : gid_length;
        blank(data, at, at + gid_length - length);
        replace_address(data, at + gid_length - length, length);
    }
    return up_to(private_data + 36);
}

std::size_t FrameScrubber::scrub_other(const wire::Packet& packet, EditableBytes bytes, Place place) {
    using Kind = wire::Other::Kind;
    const wire::Other& other = packet.other;
    if (other.kind < Kind::udp) return 0;
    const EditableBytes body = editable(bytes, other.body);
    if (other.kind == Kind::tcp) return scrub_tcp(other, body);
    if (other.kind != Kind::udp) return scrub_icmp(packet, body, place);
    if (place == Place::outermost && is_sflow(other)) return scrub_sflow(body);
    // It is told from other UDP by its opcode.
    return other.number == wire::mrc_port ? std::min<std::size_t>(body.size(), 1) : 0;
}

std::size_t FrameScrubber::scrub_icmp(const wire::Packet& packet, EditableBytes message, Place place) {
    constexpr std::size_t checksum_at = 2, header_length = 8, icmp_v6_protocol = 58;
    const std::optional<wire::IcmpError> error = parse_icmp_error(packet.other);
    std::size_t needed = std::min(message.size(), header_length);
    if (error && place == Place::outermost) {
        needed += scrub(wire::LinkType::raw_ip, editable(message, error->quote), Place::carried);
    } else {
        blank(message, header_length);
    }
    if (!error || !error->mtu) blank(message, checksum_at, header_length);
    std::uint64_t pseudo_header = 0;
    if (packet.other.kind == wire::Other::Kind::icmp_v6) {
        pseudo_header = packet.other.length + icmp_v6_protocol;
        for (const wire::Address& end : {pseudonyms_.of(packet.source), pseudonyms_.of(packet.destination)})
            pseudo_header += (end.high >> 32) + (end.high & ~0U) + (end.low >> 32) + (end.low & ~0U);
    }
    set_checksum(message.first(needed), checksum_at, pseudo_header);
    return needed;
}

std::size_t FrameScrubber::scrub_sflow(EditableBytes datagram) {
    const auto read = [&] {
        std::vector<wire::SflowPacket> packets;
        wire::for_each_sflow_packet(datagram, [&](const wire::SflowPacket& one) { packets.push_back(one); });
        return packets;
    };
    const std::vector<wire::SflowPacket> packets = read();
    const auto reads_the_same = [&] {
        return std::ranges::equal(
            read(), packets, [](const wire::SflowPacket& a, const wire::SflowPacket& b) {
                const auto facts = [](const wire::SflowPacket& one) {
                    return std::tuple(one.link_type, one.header.data(), one.header.size(), one.drop_reason,
                                      one.input_port, one.output_port, one.sampling_rate);
                };
                return facts(a) == facts(b);
            });
    };
    constexpr std::size_t agent_at = 8, counts_length = 16;
    const std::size_t agent_length = datagram[agent_at - 1] == 1 ? ipv4_length : gid_length;
    replace_address(datagram, agent_at, agent_length);
    std::size_t done = std::min(datagram.size(), agent_at + agent_length + counts_length);
    for (const wire::SflowPacket& packet : packets) {
        if (packet.header.empty()) continue;
        const std::size_t start = packet.header.data() - datagram.data();
        blank_unread(datagram.first(start).subspan(done), reads_the_same);
        scrub(packet.link_type, editable(datagram, packet.header), Place::carried);
        done = start + packet.header.size();
    }
    blank(datagram, done);
    return datagram.size();
}

}  // namespace rdmascope::extcap
