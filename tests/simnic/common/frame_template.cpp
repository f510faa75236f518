#include "tests/simnic/common/frame_template.hpp"

#include <libdeflate.h>

#include <algorithm>
#include <vector>

namespace rdmascope::simnic {
namespace {

constexpr std::uint32_t ethernet_size = 14;
constexpr std::uint32_t ipv4_size = 20;
constexpr std::uint32_t udp_size = 8;
constexpr std::uint32_t lrh_size = 8;
constexpr std::uint32_t bth_size = 12;
constexpr std::uint32_t aeth_size = 4;
constexpr std::uint32_t icrc_size = 4;
constexpr std::uint32_t vcrc_size = 2;

std::uint32_t crc(const std::vector<std::uint8_t>& bytes) {
    return libdeflate_crc32(0, bytes.data(), bytes.size());
}

void put_roce_headers(std::uint8_t* frame, std::uint32_t length, const FrameDescription& description) {
    frame[0] = frame[6] = 0x02;  // Locally administered.
    put(frame + 4, description.destination.number, 2);
    put(frame + 10, description.source.number, 2);
    put(frame + 12, 0x0800, 2);

    std::uint8_t* ip = frame + ethernet_size;
    put(ip, 0x456a, 2);  // DSCP 26, ECT(0).
    put(ip + 2, length - ethernet_size, 2);
    put(ip + 6, 0x4000'4011, 4);  // Don't fragment, TTL 64, UDP.
    put(ip + 12, description.source.ipv4, 4);
    put(ip + 16, description.destination.ipv4, 4);
    std::uint32_t sum = 0;
    for (std::uint32_t i = 0; i < ipv4_size; i += 2) sum += ip[i] << 8 | ip[i + 1];
    while (sum > 0xffff) sum = (sum & 0xffff) + (sum >> 16);
    put(ip + 10, ~sum, 2);

    std::uint8_t* udp = ip + ipv4_size;
    put(udp, description.source_port, 2);
    put(udp + 2, 4791, 2);
    put(udp + 4, length - ethernet_size - ipv4_size, 2);
}

void put_lrh(std::uint8_t* frame, std::uint32_t length, const FrameDescription& description) {
    frame[1] = 0x02;  // A BTH follows.
    put(frame + 2, description.destination.number, 2);
    put(frame + 4, (length - vcrc_size) / 4, 2);
    put(frame + 6, description.source.number, 2);
}

/// The CRC with the fields that may change on the way set to ones (IBTA 7.8.1 and annex A17).
std::uint32_t invariant_crc(const FrameTemplate& frame, bool infiniband) {
    std::vector<std::uint8_t> bytes(frame.icrc_offset);
    std::copy_n(frame.head.begin(), std::min(frame.head.size(), bytes.size()), bytes.begin());
    bytes.at(frame.bth_offset + 4) = 0xff;
    if (infiniband) {
        bytes[0] |= 0xf0;
        return crc(bytes);
    }
    for (const int offset : {1, 8, 10, 11, 26, 27}) bytes.at(ethernet_size + offset) = 0xff;
    bytes.erase(bytes.begin(), bytes.begin() + (ethernet_size - lrh_size));
    std::fill_n(bytes.begin(), lrh_size, 0xff);
    return crc(bytes);
}

}  // namespace

FrameTemplate::FrameTemplate(const FrameDescription& description)
    : bth_offset(description.infiniband ? lrh_size : ethernet_size + ipv4_size + udp_size) {
    const bool has_aeth = description.opcode == Opcode::acknowledge;
    icrc_offset = bth_offset + bth_size + (has_aeth ? aeth_size : description.payload);
    length = icrc_offset + icrc_size + (description.infiniband ? vcrc_size : 0);
    (description.infiniband ? put_lrh : put_roce_headers)(head.data(), length, description);

    std::uint8_t* bth = &head.at(bth_offset);
    bth[0] = static_cast<std::uint8_t>(description.opcode);
    bth[1] = 0x40;  // MigReq.
    put(bth + 2, 0xffff, 2);
    put(bth + 5, description.destination_qp, 3);
    bth[8] = description.ack_request ? 0x80 : 0;
    if (has_aeth) bth[bth_size] = description.syndrome;
    icrc = invariant_crc(*this, description.infiniband);
}

IcrcChange::IcrcChange(std::uint32_t bytes_after_field) {
    std::vector<std::uint8_t> bytes(tables_.size() + bytes_after_field);
    const std::uint32_t of_zeros = crc(bytes);
    for (std::size_t position = 0; position < tables_.size(); ++position) {
        auto& table = tables_[position];
        for (unsigned bit = 1; bit < table.size(); bit *= 2) {
            bytes[position] = bit;
            const std::uint32_t change = crc(bytes) ^ of_zeros;
            for (unsigned lower = 0; lower < bit; ++lower) table[bit + lower] = change ^ table[lower];
        }
        bytes[position] = 0;
    }
}

}  // namespace rdmascope::simnic
