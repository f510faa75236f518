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
constexpr std::uint16_t ethernet = 0x6558, erspan_2 = 0x88be, erspan_3 = 0x22eb;
}  // namespace ether_type

constexpr std::uint16_t vxlan_port = 4789, geneve_port = 6081;

/// One pass over one frame. Each method starts at its own header, and hands on to the next.
class Walk {
public:
    Walk(const Parser& parser, Bytes frame, Packet& packet)
        : parser_(parser), packet_(packet), start_(frame.data()), at_(start_), end_(start_ + frame.size()) {}

    /// Compiles to straight code with fixed offsets. Every other form goes through link().
    [[gnu::always_inline]] Content plain(const std::uint8_t* header) {
        at_ = header;
        take_ipv4(plain_udp_at);
        return udp(header, IcrcStart::ipv4);
    }

    [[gnu::noinline]] Content link(LinkType link_type) {
        switch (link_type) {
            case LinkType::ethernet: return ether_payload(ether_type::ethernet);
            case LinkType::raw_ip:
            case LinkType::ipv4:
            case LinkType::ipv6: return ip();
            case LinkType::linux_sll: return cooked(14, 16);
            case LinkType::linux_sll2: return cooked(0, 20);
            case LinkType::erf: return erf();
            case LinkType::infiniband: return lrh();
            case LinkType::grh: return grh(Network::roce_v1, at_);
        }
        return Content::other;
    }

private:
    std::size_t left() const { return end_ - at_; }
    bool has(std::size_t length) const { return left() >= length; }
    /// Leaves the walk at the end of the frame if the frame is shorter.
    void skip(std::size_t length) { at_ += std::min(length, left()); }

    Content ethernet() {
        if (!has(14)) return Content::other;
        mac_ = at_;
        at_ += 14;
        return ether_payload(be16(at_ - 2));
    }

    Content ether_payload(std::uint16_t type) {
        while (type == ether_type::vlan || type == ether_type::service_vlan ||
               type == ether_type::old_service_vlan) {
            if (!has(4)) return Content::other;
            type = be16(at_ + 2);
            at_ += 4;
        }
        switch (type) {
            case ether_type::ipv4: return ipv4();
            case ether_type::ipv6: return ipv6();
            case ether_type::roce_v1: return grh(Network::roce_v1, at_);
            case ether_type::mac_control: return mac_control();
            case ether_type::mpls: return mpls();
            case ether_type::ethernet: return ++bridges_ > max_tunnel_depth ? Content::too_deep : ethernet();
            default: return Content::other;
        }
    }

    Content tunnel(std::size_t header_length, std::uint16_t type) {
        if (++depth_ > max_tunnel_depth) return Content::too_deep;
        skip(header_length);
        return ether_payload(type);
    }

    Content cooked(std::size_t type_at, std::size_t length) {
        if (!has(length)) return Content::other;
        const std::uint16_t type = be16(at_ + type_at);
        at_ += length;
        return ether_payload(type);
    }

    Content erf() {
        if (!has(16)) return Content::other;
        const std::uint8_t type = at_[8];
        at_ += 16;
        for (bool more = type & 0x80; more && has(8); at_ += 8) more = *at_ & 0x80;
        switch (type & 0x7f) {
            case 21: return lrh();
            case 2: skip(2); return link(LinkType::ethernet);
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
        take_ipv4(header_length);
        return ip_payload(header[9], header, IcrcStart::ipv4);
    }

    [[gnu::always_inline]] void take_ipv4(std::size_t header_length) {
        packet_.source = Address::ipv4(be32(at_ + 12));
        packet_.destination = Address::ipv4(be32(at_ + 16));
        packet_.traffic_class = at_[1];
        packet_.ip_id = be16(at_ + 4);
        at_ += header_length;
    }

    Content ipv6() {
        const std::uint8_t* header = at_;
        if (!has(grh_length) || header[0] >> 4 != 6) return Content::other;
        take_grh();
        std::uint8_t protocol = header[6];
        // Hop-by-hop, routing and destination options.
        while ((protocol == 0 || protocol == 43 || protocol == 60) && has(8)) {
            protocol = at_[0];
            skip((at_[1] + 1) * 8);
        }
        return ip_payload(protocol, header, IcrcStart::ipv6);
    }

    Content ip_payload(std::uint8_t protocol, const std::uint8_t* header, IcrcStart kind) {
        const bool is_roce = protocol == 17 && has(8) && parser_.is_roce_port(be16(at_ + 2));
        return is_roce ? udp(header, kind) : ip_tunnel(protocol);
    }

    [[gnu::always_inline]] Content udp(const std::uint8_t* header, IcrcStart kind) {
        const std::size_t udp_length = be16(at_ + 4);
        packet_.network = Network::roce_v2;
        packet_.source_port = be16(at_);
        at_ += 8;
        return udp_length < 8 ? Content::other : transport(udp_length - 8, header, kind);
    }

    Content ip_tunnel(std::uint8_t protocol) {
        switch (protocol) {
            case 4: return tunnel(0, ether_type::ipv4);
            case 6: packet_.bth_offset = at_ - start_; return Content::other;
            case 41: return tunnel(0, ether_type::ipv6);
            case 47: return gre();
            case 17:
                if (!has(16)) return Content::other;
                if (be16(at_ + 2) == vxlan_port) return tunnel(16, ether_type::ethernet);
                if (be16(at_ + 2) == geneve_port) return tunnel(16 + (at_[8] & 63) * 4, be16(at_ + 10));
                return Content::other;
            default: return Content::other;
        }
    }

    Content gre() {
        if (!has(4)) return Content::other;
        const bool checksum = at_[0] & 0x80, key = at_[0] & 0x20, sequence = at_[0] & 0x10;
        const std::uint16_t type = be16(at_ + 2);
        skip(4 * (1 + checksum + key + sequence));
        // Type I has no sequence number and no header of its own.
        if (type == ether_type::erspan_2) return tunnel(sequence ? 8 : 0, ether_type::ethernet);
        if (type != ether_type::erspan_3) return tunnel(0, type);
        return has(12) ? tunnel(at_[11] & 1 ? 20 : 12, ether_type::ethernet) : Content::other;
    }

    Content mac_control() {
        if (!has(4)) return Content::other;
        Pause& pause = packet_.pause = {};
        if (mac_ != nullptr) std::copy_n(mac_ + 6, 6, pause.source.begin());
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
        at_ += lrh_length;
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
        take_grh();
        packet_.network = network;
        packet_.source_port = 0;
        const Content content = transport(be16(header + 4), header, IcrcStart::grh);
        packet_.network_length += header - outermost;
        return content;
    }

    void take_grh() {
        packet_.source = {be64(at_ + 8), be64(at_ + 16)};
        packet_.destination = {be64(at_ + 24), be64(at_ + 32)};
        packet_.traffic_class = be16(at_) >> 4;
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
    const std::uint8_t* start_;
    const std::uint8_t* at_;
    const std::uint8_t* end_;
    const std::uint8_t* mac_ = nullptr;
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

}  // namespace rdmascope::wire
