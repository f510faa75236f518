#include "dissector/wire/parser.hpp"

#include <algorithm>

#include "dissector/wire/icrc.hpp"
#include "dissector/wire/plain.hpp"

namespace rdmascope::wire {
namespace {

constexpr std::size_t grh_length = 40;
constexpr std::size_t lrh_length = 8;

namespace ether_type {
constexpr std::uint16_t ipv4 = 0x0800, ipv6 = 0x86dd, roce_v1 = 0x8915, mac_control = 0x8808, mpls = 0x8847;
constexpr std::uint16_t vlan = 0x8100, service_vlan = 0x88a8, old_service_vlan = 0x9100;
constexpr std::uint16_t ethernet = 0x6558, erspan_2 = 0x88be;
constexpr std::uint16_t vn_tag = 0x8926, arista = 0xd28b;
constexpr std::uint16_t arp = 0x0806, slow_protocols = 0x8809, lldp = 0x88cc, ptp = 0x88f7;
/// A lower number is a length, as in spanning tree's frames.
constexpr std::uint16_t lowest = 0x0600;
}  // namespace ether_type

constexpr std::uint16_t vxlan_gpe_port = 4790, geneve_port = 6081;

/// One pass over one frame. Each method starts at its own header, and hands on to the next.
class Walk {
public:
    Walk(const Parser& parser, Bytes frame, Packet& packet, Layout* layout = nullptr)
        : parser_(parser),
          packet_(packet),
          layout_(layout),
          start_(frame.data()),
          at_(start_),
          end_(start_ + frame.size()) {
        packet.link = {};
        packet.stamp.time = 0;
    }

    /// Compiles to straight code with fixed offsets. Every other form goes through link().
    [[gnu::always_inline]] Content plain(const std::uint8_t* header) {
        constexpr std::ptrdiff_t untagged_length = 14;
        if (header != start_) packet_.link.source_mac = start_ + 6;
        if (header - start_ > untagged_length) packet_.link.add_tag(be16(start_ + untagged_length));
        packet_.other.kind = Other::Kind::unrelated;
        at_ = header;
        take_ipv4(plain_udp_at);
        return udp(header, IcrcStart::ipv4);
    }

    [[gnu::noinline]] Content link(LinkType link_type) {
        packet_.other.kind = Other::Kind::unrelated;
        switch (link_type) {
            case LinkType::ethernet: return ether_payload(ether_type::ethernet);
            case LinkType::raw_ip:
            case LinkType::ipv4:
            case LinkType::ipv6: return ip();
            case LinkType::linux_sll: return cooked({.length = 16, .hardware = 2, .address = 6, .type = 14});
            case LinkType::linux_sll2: return cooked({.length = 20, .hardware = 8, .address = 12, .type = 0});
            case LinkType::ipoib: return other(Other::Kind::ipoib);
            case LinkType::erf: return erf();
            case LinkType::infiniband: return lrh();
            case LinkType::grh: return grh(Network::roce_v1, at_);
        }
        return Content::other;
    }

    std::size_t offset() const { return at_ - start_; }

private:
    using Part = Layout::Part;

    /// Of the bytes ahead, as far as the frame has them.
    void note(Part part, std::size_t from, std::size_t length) {
        if (rarely(layout_ != nullptr) && from < left())
            layout_->entries.push_back({part, offset() + from, std::min(length, left() - from)});
    }
    void note_icrc_start(IcrcStart start, const std::uint8_t* header) {
        if (layout_ == nullptr) return;
        layout_->icrc_start = start;
        layout_->icrc_offset = header - start_;
    }

    std::size_t left() const { return end_ - at_; }
    bool has(std::size_t length) const { return left() >= length; }
    /// Leaves the walk at the end of the frame if the frame is shorter.
    void skip(std::size_t length) { at_ += std::min(length, left()); }

    Content other(Other::Kind kind, std::uint16_t number = 0) {
        packet_.other = {kind, number};
        return Content::other;
    }
    /// For the payload of an IP packet.
    Content other_with_body(Other::Kind kind, std::uint16_t number = 0) {
        // A sender with segmentation offload may leave the length at 0.
        const std::ptrdiff_t stated = ip_end_ - (at_ - start_);
        const std::size_t length = stated >= 0 ? stated : left();
        packet_.other = {kind, number, static_cast<std::uint32_t>(length), {at_, std::min(length, left())}};
        return Content::other;
    }

    Content ethernet() {
        if (!has(14)) return Content::other;
        note(Part::mac, 0, 6);
        note(Part::mac, 6, 6);
        packet_.link.source_mac = at_ + 6;
        at_ += 14;
        return ether_payload(be16(at_ - 2));
    }

    /// Passes over the headers that stand between the MAC addresses and the real EtherType, and returns that.
    std::uint16_t tags(std::uint16_t type) {
        using namespace ether_type;
        for (;; type = be16(at_ - 2)) {
            if ((type == vlan || type == service_vlan || type == old_service_vlan) && has(4)) {
                packet_.link.add_tag(be16(at_));
                at_ += 4;
            } else if (type == vn_tag && has(6)) {
                at_ += 6;
            } else if (type != arista || !arista_timestamp()) {
                return type;
            }
        }
    }

    bool arista_timestamp() {
        constexpr std::uint16_t timestamp_subtype = 1;
        constexpr unsigned with_64_bits = 1, with_48_bits = 2;
        if (!has(14) || be16(at_) != timestamp_subtype) return false;
        const unsigned format = at_[3] >> 4;
        if (format != with_64_bits && format != with_48_bits) return false;
        const int second_bytes = format == with_64_bits ? 4 : 2;
        const std::int64_t seconds = format == with_64_bits ? be32(at_ + 4) : be16(at_ + 4);
        take_stamp(seconds * SwitchStamp::second + be32(at_ + 4 + second_bytes),
                   SwitchStamp::second << 8 * second_bytes, 1);
        at_ += 10 + second_bytes;
        return true;
    }

    void take_stamp(std::int64_t time, std::int64_t period, std::int64_t unit) {
        if (time < period) packet_.stamp = {time, period, unit, ip_end_ != 0 ? packet_.source.low : 0};
    }

    /// `unknown` says what to call a type that leads nowhere.
    Content ether_payload(std::uint16_t type, Other::Kind unknown = Other::Kind::ether_type) {
        type = tags(type);
        switch (type) {
            case ether_type::ipv4: return ipv4();
            case ether_type::ipv6: return ipv6();
            case ether_type::roce_v1: return grh(Network::roce_v1, at_);
            case ether_type::mac_control: return mac_control();
            case ether_type::mpls: return mpls();
            case ether_type::ethernet: return ++bridges_ > max_tunnel_depth ? Content::too_deep : ethernet();
            case ether_type::arp:
            case ether_type::slow_protocols:
            case ether_type::lldp:
            case ether_type::ptp: return Content::other;
            default: return type < ether_type::lowest ? Content::other : other(unknown, type);
        }
    }

    /// The header's first `known` bytes have a public meaning, and hold no address.
    Content tunnel(std::size_t header_length, std::uint16_t type, std::uint32_t vni = 0,
                   std::size_t known = 8) {
        if (++depth_ > max_tunnel_depth) return Content::too_deep;
        if (header_length > known) note(Part::unread, known, header_length - known);
        skip(header_length);
        // The outer tags belong to the network that carries the tunnel.
        packet_.link = {.tenant = vni != 0 ? LinkHeaders::vni_mark | vni : 0, .vni = vni};
        return ether_payload(type, Other::Kind::gre_type);
    }

    /// The length of Linux's cooked header, and where its fields are.
    struct CookedLayout {
        std::size_t length;
        std::size_t hardware;
        std::size_t address;
        std::size_t type;
    };

    Content cooked(CookedLayout layout) {
        constexpr std::uint16_t arphrd_ether = 1, arphrd_infiniband = 32;
        if (!has(layout.length)) return Content::other;
        const std::uint8_t* header = at_;
        const std::uint16_t hardware = be16(header + layout.hardware);
        if (hardware == arphrd_ether) packet_.link.source_mac = header + layout.address;
        const std::size_t mac_length = hardware == arphrd_ether ? 6 : 0;
        if (mac_length != 0) note(Part::mac, layout.address, mac_length);
        note(Part::unread, layout.address + mac_length, 8 - mac_length);
        at_ += layout.length;
        const Content content = ether_payload(be16(header + layout.type));
        return content == Content::other && hardware == arphrd_infiniband ? other(Other::Kind::ipoib)
                                                                          : content;
    }

    Content erf() {
        if (!has(16)) return Content::other;
        const std::uint8_t type = at_[8];
        at_ += 16;
        for (bool more = type & 0x80; more && has(8); at_ += 8) {
            more = *at_ & 0x80;
            note(Part::unread, 1, 7);
        }
        switch (type & 0x7f) {
            case 21: return lrh();
            // Ethernet, and its three forms with a colour.
            case 2:
            case 11:
            case 16:
            case 20: skip(2); return link(LinkType::ethernet);
            case 22:
            case 23: return ip();
            default: return Content::other;
        }
    }

    Content mpls() {
        for (bool bottom = false; !bottom && has(4); at_ += 4) bottom = at_[2] & 1;
        return ip();
    }

    Content ip() {
        if (!has(1)) return Content::other;
        return ether_payload(*at_ >> 4 == 4 ? ether_type::ipv4 : ether_type::ipv6);
    }

    Content ipv4() {
        const std::uint8_t* header = at_;
        if (!has(20) || header[0] >> 4 != 4) return Content::other;
        const std::size_t header_length = (header[0] & 15) * 4;
        const std::uint16_t fragment = be16(header + 6);
        if (header_length < 20 || !has(header_length) || (fragment & 0x1fff) != 0) return Content::other;
        // Padding or an FCS after a first fragment must not pass for the rest of its datagram.
        if (fragment & 0x2000)
            end_ = header + std::clamp<std::size_t>(be16(header + 2), header_length, left());
        note(Part::ipv4_header, 0, header_length);
        take_ipv4(header_length);
        ip_end_ = header - start_ + be16(header + 2);
        return ip_payload(header[9], header, IcrcStart::ipv4);
    }

    [[gnu::always_inline]] void take_ipv4(std::size_t header_length) {
        packet_.source = Address::ipv4(be32(at_ + 12));
        packet_.destination = Address::ipv4(be32(at_ + 16));
        packet_.traffic_class = at_[1];
        packet_.hop_limit = at_[8];
        packet_.ip_id = be16(at_ + 4);
        at_ += header_length;
    }

    Content ipv6() {
        const std::uint8_t* header = at_;
        if (!has(grh_length) || header[0] >> 4 != 6) return Content::other;
        take_grh();
        ip_end_ = at_ - start_ + be16(header + 4);
        std::uint8_t protocol = header[6];
        // Hop-by-hop, routing and destination options.
        while ((protocol == 0 || protocol == 43 || protocol == 60) && has(8)) {
            protocol = at_[0];
            note(Part::unread, 2, (at_[1] + 1) * 8 - 2);
            skip((at_[1] + 1) * 8);
        }
        return ip_payload(protocol, header, IcrcStart::ipv6);
    }

    Content ip_payload(std::uint8_t protocol, const std::uint8_t* header, IcrcStart kind) {
        const bool is_roce = protocol == 17 && has(8) && parser_.is_roce_port(be16(at_ + 2));
        if (protocol == 17 && has(8)) note(Part::unread, 6, 2);
        note_icrc_start(kind, header);
        return is_roce ? udp(header, kind) : ip_tunnel(protocol);
    }

    [[gnu::always_inline]] Content udp(const std::uint8_t* header, IcrcStart kind) {
        const std::size_t udp_length = be16(at_ + 4);
        packet_.network = Network::roce_v2;
        take_ports();
        at_ += 8;
        return udp_length < 8 ? Content::other : transport(udp_length - 8, header, kind);
    }

    [[gnu::always_inline]] void take_ports() {
        packet_.source_port = be16(at_);
        packet_.destination_port = be16(at_ + 2);
    }

    Content ip_tunnel(std::uint8_t protocol) {
        switch (protocol) {
            case 1: return other_with_body(Other::Kind::icmp);
            case 4: return tunnel(0, ether_type::ipv4);
            case 6: return tcp();
            case 17: return other_udp();
            case 41: return tunnel(0, ether_type::ipv6);
            case 47: return gre();
            case 58: return other_with_body(Other::Kind::icmp_v6);
            default: return other(Other::Kind::ip_protocol, protocol);
        }
    }

    Content tcp() {
        if (!has(4)) return Content::other;
        take_ports();
        return other_with_body(Other::Kind::tcp, packet_.destination_port);
    }

    Content other_udp() {
        if (!has(8)) return Content::other;
        take_ports();
        at_ += 8;
        const std::uint16_t port = packet_.destination_port;
        if (has(8)) {
            const std::uint32_t vni = be32(at_ + 4) >> 8;
            if (port == vxlan_port || port == linux_vxlan_port) return tunnel(8, ether_type::ethernet, vni);
            if (port == geneve_port) return tunnel(8 + (at_[0] & 63) * 4, be16(at_ + 2), vni);
            // By VXLAN-GPE's next protocol, which is 0 where it is not given.
            constexpr std::array inner{ether_type::ethernet, ether_type::ipv4, ether_type::ipv6,
                                       ether_type::ethernet};
            if (port == vxlan_gpe_port && at_[3] < inner.size()) return tunnel(8, inner[at_[3]], vni);
        }
        return other_with_body(Other::Kind::udp, port);
    }

    Content gre() {
        if (!has(4)) return Content::other;
        const bool checksum = at_[0] & 0x80, key = at_[0] & 0x20, sequence = at_[0] & 0x10;
        const std::uint16_t type = be16(at_ + 2);
        if (checksum) note(Part::unread, 4, 4);
        skip(4 * (1 + checksum + key + sequence));
        // Type I has no sequence number and no header of its own.
        if (type == ether_type::erspan_2) return tunnel(sequence ? 8 : 0, ether_type::ethernet);
        if (type == spectrum_mirror_type) return tunnel(spectrum_mirror_length, ether_type::ethernet, 0, 0);
        return type == erspan_3_type ? erspan_3() : tunnel(0, type);
    }

    Content erspan_3() {
        constexpr unsigned in_100_ns = 1, in_ieee_1588 = 2;
        const std::optional<Erspan3> header = parse_erspan_3({at_, left()});
        if (!header) return Content::other;
        // The other units are 100 us, which is coarser than any capture's own clock, and one that is not
        // stated.
        const unsigned granularity = at_[11] >> 1 & 3;
        const std::int64_t stamp = be32(at_ + 4);
        if (granularity == in_100_ns) take_stamp(stamp * 100, std::int64_t{100} << 32, 100);
        if (granularity == in_ieee_1588) take_stamp(stamp, SwitchStamp::second, 1);
        const std::size_t length = header->length;
        constexpr std::size_t before_platform_header = 12;
        const std::uint16_t ip =
            has(length + 1) && at_[length] >> 4 == 6 ? ether_type::ipv6 : ether_type::ipv4;
        return tunnel(length, header->carries_ip ? ip : ether_type::ethernet, 0, before_platform_header);
    }

    Content mac_control() {
        if (!has(4)) return Content::other;
        Pause& pause = packet_.pause = {};
        if (const std::uint8_t* mac = packet_.link.source_mac) std::copy_n(mac, 6, pause.source.begin());
        const std::uint16_t opcode = be16(at_);
        if (opcode == 0x0001) {
            pause.priorities = 0xff;
            pause.quanta.fill(be16(at_ + 2));
            return Content::pause;
        }
        if (opcode != 0x0101 || !has(20)) return Content::other;
        pause.per_priority = true;
        pause.priorities = at_[3];
        for (std::size_t i = 0; i < pause.quanta.size(); ++i) pause.quanta[i] = be16(at_ + 4 + 2 * i);
        return Content::pause;
    }

    Content lrh() {
        const std::uint8_t* header = at_;
        if (!has(lrh_length)) return Content::cut_short;
        note(Part::lid, 2, 2);
        note(Part::lid, 6, 2);
        note_icrc_start(IcrcStart::lrh, header);
        at_ += lrh_length;
        packet_.link.priority = header[1] >> 4;
        const unsigned next_header = header[1] & 3;
        if (next_header == 3) return grh(Network::infiniband, header);
        const std::size_t length = (be16(header + 4) & 0x7ff) * 4;
        if (next_header != 2 || length < lrh_length) return Content::other;
        packet_.source = Address::lid(be16(header + 6));
        packet_.destination = Address::lid(be16(header + 2));
        packet_.network = Network::infiniband;
        packet_.traffic_class = packet_.ip_id = packet_.source_port = 0;
        return transport(length - lrh_length, header, IcrcStart::lrh);
    }

    Content grh(Network network, const std::uint8_t* outermost) {
        const std::uint8_t* header = at_;
        if (!has(grh_length)) return Content::cut_short;
        if (header[6] != 0x1b) return Content::other;
        note_icrc_start(IcrcStart::grh, header);
        take_grh();
        packet_.network = network;
        packet_.source_port = 0;
        const Content content = transport(be16(header + 4), header, IcrcStart::grh);
        packet_.network_length += header - outermost;
        return content;
    }

    void take_grh() {
        note(Part::gid, 8, 16);
        note(Part::gid, 24, 16);
        packet_.source = {be64(at_ + 8), be64(at_ + 16)};
        packet_.destination = {be64(at_ + 24), be64(at_ + 32)};
        packet_.traffic_class = be16(at_) >> 4;
        packet_.hop_limit = at_[7];
        packet_.ip_id = 0;
        at_ += grh_length;
    }

    /// `length` runs from the BTH to the end of the ICRC, by the network layer's length field.
    [[gnu::always_inline]] Content transport(std::size_t length, const std::uint8_t* network,
                                             IcrcStart kind) {
        const std::uint8_t* bth = at_;
        if (length < bth_length + icrc_length) return Content::other;
        if (!has(bth_length)) return Content::cut_short;
        if ((bth[1] & 15) != 0) return Content::other;  // The only transport version is 0.

        Packet& packet = packet_;
        const OpcodeInfo info = opcodes[bth[0]];
        const std::size_t captured = std::min(length, left());
        const std::size_t overhead = info.header_length + (bth[1] >> 4 & 3) + icrc_length;
        const std::size_t network_header = bth - network;
        packet.bth = bth;
        packet.bth_offset = bth - start_;
        packet.captured = captured;
        packet.network_length = network_header + length;
        packet.too_short = length < overhead;
        packet.payload_length = length < overhead ? 0 : length - overhead;
        packet.opcode = bth[0];
        packet.info = info;
        packet.destination_qp = low24(bth + 4);
        packet.psn = low24(bth + 8);
        packet.ack_request = bth[8] & 0x80;
        packet.has_extension = length >= overhead && extension(info, captured);
        packet.icrc = Icrc::unchecked;
        if (captured == length && parser_.checks_icrc() && network_header <= max_icrc_bth_offset) {
            const bool good = icrc_matches(kind, {network, bth + length}, network_header);
            packet.icrc = good ? Icrc::good : Icrc::bad;
        }
        return Content::transport;
    }

    [[gnu::always_inline]] bool extension(const OpcodeInfo& info, std::size_t captured) {
        // Opcodes cannot be predicted, so a header that the opcode lacks is read from the BTH and never used.
        const std::size_t remote_at = info.reth_at | info.atomic_eth_at;
        if (captured < std::max<std::size_t>(info.aeth_at + 4, remote_at + 16)) [[unlikely]] {
            if (remote_at != 0 || captured < info.aeth_at + 4U) return false;
        } else {
            const std::uint8_t* header = at_ + remote_at;
            const std::uint32_t length = be32(header + 12);
            packet_.remote = {be64(header), be32(header + 8), info.atomic_eth_at != 0 ? 8 : length};
        }
        packet_.aeth = {low24(at_ + info.aeth_at), at_[info.aeth_at]};
        return true;
    }

    const Parser& parser_;
    Packet& packet_;
    Layout* layout_;
    const std::uint8_t* start_;
    const std::uint8_t* at_;
    const std::uint8_t* end_;
    /// Where the innermost IP packet ends by its header, counted from `start_`. 0 before the first.
    std::ptrdiff_t ip_end_ = 0;
    int depth_ = 0;
    /// Ethernet inside Ethernet needs no tunnel header, so it has a count of its own.
    int bridges_ = -1;
};

}  // namespace

bool is_supported(LinkType link_type) {
    using enum LinkType;
    constexpr std::array supported{ethernet, raw_ip, linux_sll, erf, ipv4, ipv6, infiniband, linux_sll2};
    return std::ranges::find(supported, link_type) != supported.end();
}

Content Parser::parse(LinkType link_type, Bytes frame, Packet& packet) const noexcept {
    // Each branch has a walk of its own, so that the plain one stays in registers.
    const std::uint8_t* ipv4 = link_type == LinkType::ethernet ? find_plain_ipv4(*this, frame)
                               : link_type == LinkType::raw_ip ? find_plain_raw_ipv4(*this, frame)
                                                               : nullptr;
    if (ipv4 != nullptr) return packet.content = Walk(*this, frame, packet).plain(ipv4);
    return packet.content = Walk(*this, frame, packet).link(link_type);
}

Content Parser::survey(LinkType link_type, Bytes frame, Packet& packet, Layout& layout) const {
    Walk walk(*this, frame, packet, &layout);
    packet.content = walk.link(link_type);
    layout.end = walk.offset();
    return packet.content;
}

}  // namespace rdmascope::wire
