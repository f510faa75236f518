#include "dissector/wire/sflow.hpp"

namespace rdmascope::wire {
namespace {

constexpr std::uint32_t version = 5, ipv4_agent = 1, ipv6_agent = 2;

/// Reads 32-bit words. Past the end they are 0.
class Words {
public:
    explicit Words(Bytes bytes) : rest_(bytes) {}

    bool empty() const { return rest_.empty(); }
    void skip(std::size_t words) { take(4 * words); }
    std::uint32_t next() {
        const Bytes bytes = take(4);
        return bytes.size() == 4 ? be32(bytes.data()) : 0;
    }
    std::uint64_t next_two() {
        const std::uint64_t high = next();
        return high << 32 | next();
    }
    /// A length, and so many bytes. They are padded to whole words.
    Bytes string() {
        const std::size_t length = next();
        const Bytes content = take(length);
        take(-length % 4);
        return content;
    }

private:
    Bytes take(std::size_t length) {
        const Bytes taken = rest_.first(std::min(length, rest_.size()));
        rest_ = rest_.subspan(taken.size());
        return taken;
    }

    Bytes rest_;
};

/// Reads a sample up to its records. False for a kind that holds no packet.
bool read_sample_head(std::uint32_t format, Words& words, SflowPacket& packet) {
    constexpr std::uint32_t flow_sample = 1, expanded_flow_sample = 3, dropped_packet = 5;
    if (format == dropped_packet) {
        words.skip(4);  // sequence, source class, source index, notices lost
        packet.input_port = words.next();
        packet.output_port = words.next();
        packet.drop_reason = static_cast<DropReason>(words.next());
    } else if (format == flow_sample || format == expanded_flow_sample) {
        const std::size_t width = format == flow_sample ? 1 : 2;
        words.skip(1 + width);  // sequence, source
        packet.sampling_rate = words.next();
        words.skip(2 + 2 * width);  // pool, drops, input, output
    } else {
        return false;
    }
    words.skip(1);  // count of records
    return true;
}

/// False if no record holds the packet's header.
bool read_header_record(Words& words, SflowPacket& packet) {
    constexpr std::uint32_t raw_header = 1, ethernet = 1, ipv4 = 11, ipv6 = 12;
    while (!words.empty()) {
        const std::uint32_t format = words.next();
        Words record(words.string());
        if (format != raw_header) continue;
        const std::uint32_t protocol = record.next();
        record.skip(2);  // frame length, bytes stripped
        packet.link_type = protocol == ethernet ? LinkType::ethernet : LinkType::raw_ip;
        packet.header = record.string();
        return protocol == ethernet || protocol == ipv4 || protocol == ipv6;
    }
    return false;
}

}  // namespace

bool is_sflow(const Other& other) {
    if (other.kind != Other::Kind::udp) return false;
    Words words(other.body);
    if (words.next() != version) return false;
    const std::uint32_t agent_type = words.next();
    return agent_type == ipv4_agent || agent_type == ipv6_agent;
}

void for_each_sflow_packet(Bytes datagram, const std::function<void(const SflowPacket&)>& visit) {
    Words words(datagram);
    words.skip(1);  // version
    const Address agent = words.next() == ipv4_agent ? Address::ipv4(words.next())
                                                     : Address{words.next_two(), words.next_two()};
    words.skip(4);  // sub-agent, sequence, uptime, count of samples
    while (!words.empty()) {
        const std::uint32_t format = words.next();
        Words sample(words.string());
        SflowPacket packet{agent};
        if (read_sample_head(format, sample, packet) && read_header_record(sample, packet)) visit(packet);
    }
}

}  // namespace rdmascope::wire
