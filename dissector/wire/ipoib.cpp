#include "dissector/wire/ipoib.hpp"

#include "dissector/wire/bytes.hpp"

namespace rdmascope::wire {

std::optional<InnerAddresses> parse_ipoib(const Packet& packet) {
    if (packet.info.operation != Operation::send || !packet.info.starts_message()) return std::nullopt;
    const Bytes payload = packet.payload();
    if (payload.size() < 24) return std::nullopt;
    const std::uint32_t encapsulation = be32(payload.data());
    const std::uint8_t* ip = &payload[4];
    if (encapsulation == 0x0800'0000 && ip[0] >> 4 == 4 && (ip[0] & 15) >= 5) {
        return InnerAddresses{Address::ipv4(be32(ip + 12)), Address::ipv4(be32(ip + 16))};
    }
    if (encapsulation == 0x86dd'0000 && ip[0] >> 4 == 6 && payload.size() >= ipoib_header_length) {
        return InnerAddresses{{be64(ip + 8), be64(ip + 16)}, {be64(ip + 24), be64(ip + 32)}};
    }
    return std::nullopt;
}

}  // namespace rdmascope::wire
