// Drafts to bytes, after the InfiniBand Architecture Specification, volume 1, chapters 5 and 7, and annex 17.
#include "tests/support/frames.hpp"

#include <zlib.h>

#include <algorithm>

#include "tests/support/put.hpp"

namespace rdmascope::testing {
namespace {

constexpr std::uint32_t ethernet_size = 14, lrh_size = 8, grh_size = 40, udp_size = 8, bth_size = 12;
constexpr std::uint32_t icrc_size = 4, vcrc_size = 2, largest_extensions = 36;

std::uint32_t link_size(Fabric fabric) { return link_type(fabric) == 1 ? ethernet_size : 0; }

/// Bytes between the Ethernet header, if any, and the BTH.
std::uint32_t routing_size(Fabric fabric) {
    switch (fabric) {
        case Fabric::ipv4: return 20 + udp_size;
        case Fabric::ipv6: return 40 + udp_size;
        case Fabric::roce_v1: return grh_size;
        case Fabric::infiniband: return lrh_size;
        case Fabric::infiniband_grh: return lrh_size + grh_size;
    }
    return 0;
}

/// Writes the headers between the BTH and the payload, and returns their size.
std::uint32_t put_extensions(const Draft& draft, std::uint8_t* start) {
    std::uint8_t* at = start;
    const auto add = [&at](std::uint64_t value, std::size_t size) {
        put(at, value, size);
        at += size;
    };
    const auto among = [code = draft.opcode & 0x1f](std::initializer_list<int> codes) {
        return std::ranges::find(codes, code) != codes.end();
    };
    using namespace op;
    const int transport = draft.opcode & 0xe0;
    if (draft.opcode == cnp) return 16;
    if (transport != rc && transport != uc && transport != ud && transport != xrc) return 0;

    const bool has_aeth =
        among({response_first, response_last, response_only, acknowledge, atomic_acknowledge});
    if (transport == xrc && !has_aeth && !among({response_middle})) add(0x77, 4);
    if (transport == ud) add(std::uint64_t{0x8001'0000} << 32 | draft.source_qp, 8);
    if (among({flush})) add(1, 4);
    const bool has_reth =
        among({write_first, write_only, write_only_immediate, read_request, flush, atomic_write});
    if (has_reth || among({compare_swap, fetch_add})) {
        add(draft.virtual_address, 8);
        add(draft.r_key, 4);
        if (has_reth) {
            add(draft.dma_length, 4);
        } else {
            add(1, 8);
            add(0, 8);
        }
    }
    if (has_aeth) add(std::uint32_t{draft.syndrome} << 24 | (draft.message_number & 0xffffff), 4);
    if (among({atomic_acknowledge})) add(0, 8);
    if (among({send_last_immediate, send_only_immediate, write_last_immediate, write_only_immediate}))
        add(0xcafe, 4);
    if (among({send_last_invalidate, send_only_invalidate})) add(draft.r_key, 4);
    return at - start;
}

/// An IPv6 header or a GRH: they differ only in the next header.
void put_grh(const Draft& draft, std::uint8_t* at, std::uint32_t following, std::uint8_t next_header) {
    put(at, 6U << 28 | std::uint32_t{draft.traffic_class} << 20, 4);
    put(at + 4, following, 2);
    at[6] = next_header;
    at[7] = draft.hop_limit;
    put(at + 8, 0x2001'0db8, 4);
    put(at + 20, draft.source, 4);
    put(at + 24, 0x2001'0db8, 4);
    put(at + 36, draft.destination, 4);
}

void put_ipv4(const Draft& draft, std::uint8_t* at, std::uint32_t following) {
    at[0] = 0x45;
    at[1] = draft.traffic_class;
    put(at + 2, 20 + following, 2);
    put(at + 4, draft.identification, 2);
    at[6] = 0x40;
    at[8] = draft.hop_limit;
    at[9] = 17;
    put(at + 12, 0xc000'0200 + draft.source, 4);
    put(at + 16, 0xc000'0200 + draft.destination, 4);
    put_ipv4_checksum(at);
}

/// `transport` counts the bytes from the BTH to the end of the ICRC.
void put_routing(const Draft& draft, std::uint8_t* frame, std::uint32_t transport) {
    constexpr std::uint8_t udp = 17, bth = 0x1b;
    if (link_size(draft.fabric) == 0) {
        const bool global = draft.fabric == Fabric::infiniband_grh;
        frame[1] = global ? 3 : 2;
        put(frame + 2, draft.destination, 2);
        put(frame + 4, (routing_size(draft.fabric) + transport) / 4, 2);
        put(frame + 6, draft.source, 2);
        if (global) put_grh(draft, frame + lrh_size, transport, bth);
        return;
    }
    put(frame, 0x0200'0000'0000 | draft.destination, 6);
    put(frame + 6, 0x0200'0000'0000 | draft.source, 6);
    std::uint8_t* network = frame + ethernet_size;
    if (draft.fabric == Fabric::roce_v1) {
        put(frame + 12, 0x8915, 2);
        put_grh(draft, network, transport, bth);
        return;
    }
    if (draft.fabric == Fabric::ipv4) {
        put(frame + 12, 0x0800, 2);
        put_ipv4(draft, network, udp_size + transport);
    } else {
        put(frame + 12, 0x86dd, 2);
        put_grh(draft, network, udp_size + transport, udp);
    }
    std::uint8_t* datagram = network + routing_size(draft.fabric) - udp_size;
    put(datagram, draft.source_port, 2);
    put(datagram + 2, 4791, 2);
    put(datagram + 4, udp_size + transport, 2);
}

Bytes mac_control_frame(std::uint32_t host, std::uint16_t opcode) {
    Bytes frame(60);
    put(&frame[0], 0x0180'c200'0001, 6);
    put(&frame[6], 0x0200'0000'0000 | host, 6);
    put(&frame[12], 0x8808, 2);
    put(&frame[14], opcode, 2);
    return frame;
}

}  // namespace

void put_ipv4_checksum(std::uint8_t* header) {
    put(header + 10, 0, 2);
    std::uint32_t sum = 0;
    for (int i = 0; i < 20; i += 2) sum += get(header + i, 2);
    while (sum > 0xffff) sum = (sum & 0xffff) + (sum >> 16);
    put(header + 10, ~sum, 2);
}

std::uint32_t icrc(Fabric fabric, const std::uint8_t* network, std::size_t length) {
    // The headers as the CRC sees them: an LRH or its stand-in first, and ones wherever a switch may write.
    std::array<std::uint8_t, lrh_size + grh_size + udp_size + bth_size> masked{};
    const std::size_t headers = routing_size(fabric) + bth_size;
    const std::size_t stand_in = link_size(fabric) == 0 ? 0 : lrh_size;
    std::copy_n(network, headers, masked.begin() + stand_in);
    const auto ones = [&masked](std::size_t at, std::size_t size) { std::fill_n(&masked[at], size, 0xff); };
    const std::size_t bth = stand_in + routing_size(fabric);
    if (fabric == Fabric::infiniband) {
        masked[0] |= 0xf0;
    } else if (fabric == Fabric::ipv4) {
        ones(0, lrh_size);
        ones(lrh_size + 1, 1);
        ones(lrh_size + 8, 1);
        ones(lrh_size + 10, 2);
    } else {
        ones(0, lrh_size);
        masked[lrh_size] |= 0x0f;
        ones(lrh_size + 1, 3);
        ones(lrh_size + 7, 1);
    }
    if (fabric == Fabric::ipv4 || fabric == Fabric::ipv6) ones(bth - 2, 2);
    ones(bth + 4, 1);
    return crc32(crc32(0, masked.data(), stand_in + headers), network + headers, length - headers);
}

std::uint32_t headers_length(const Draft& draft) {
    std::array<std::uint8_t, largest_extensions> extensions{};
    return link_size(draft.fabric) + routing_size(draft.fabric) + bth_size +
           put_extensions(draft, extensions.data());
}

std::uint32_t encode(const Draft& draft, Bytes& frame, std::uint32_t snap) {
    std::array<std::uint8_t, largest_extensions> extensions{};
    const std::uint32_t extensions_size = put_extensions(draft, extensions.data());
    const std::uint32_t link = link_size(draft.fabric);
    const std::uint32_t bth = link + routing_size(draft.fabric);
    const std::uint32_t payload = bth + bth_size + extensions_size;
    const std::uint32_t pad = -draft.payload_length & 3;
    const std::uint32_t crc = payload + draft.payload_length + pad;
    const std::uint32_t length = crc + icrc_size + (link == 0 ? vcrc_size : 0);

    frame.assign(snap > crc ? length : std::max(snap, payload), 0);
    put_routing(draft, frame.data(), crc + icrc_size - bth);
    frame[bth] = draft.opcode;
    frame[bth + 1] = pad << 4;
    put(&frame[bth + 2], draft.p_key, 2);
    frame[bth + 4] = draft.opcode == op::cnp ? 0x40 : 0;
    put(&frame[bth + 5], draft.destination_qp, 3);
    frame[bth + 8] = draft.ack_request ? 0x80 : 0;
    put(&frame[bth + 9], draft.psn, 3);
    std::copy_n(extensions.begin(), extensions_size, frame.begin() + bth + bth_size);
    const auto data =
        std::min<std::size_t>({draft.data.size(), draft.payload_length, frame.size() - payload});
    std::copy_n(draft.data.begin(), data, frame.begin() + payload);
    if (snap > crc)
        put_little(&frame[crc], icrc(draft.fabric, &frame[link], crc - link) ^ draft.wrong_icrc, 4);
    frame.resize(std::min(snap, length));
    return length;
}

Bytes encode(const Draft& draft) {
    Bytes frame;
    encode(draft, frame);
    return frame;
}

Bytes pfc_frame(std::uint32_t host, unsigned priority, std::uint16_t quanta) {
    Bytes frame = mac_control_frame(host, 0x0101);
    frame[17] = 1U << priority;
    put(&frame[18 + 2 * priority], quanta, 2);
    return frame;
}

Bytes pause_frame(std::uint32_t host, std::uint16_t quanta) {
    Bytes frame = mac_control_frame(host, 0x0001);
    put(&frame[16], quanta, 2);
    return frame;
}

}  // namespace rdmascope::testing
