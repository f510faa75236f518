// Frames without a BTH of their own: what they say about RDMA, and what else they are.
#pragma once

#include "dissector/analysis/other_traffic/iwarp_connections.hpp"
#include "dissector/analysis/other_traffic/notices.hpp"
#include "dissector/wire/sflow.hpp"

namespace rdmascope::analysis {

class OtherTraffic {
public:
    /// The table gives the stream numbers.
    explicit OtherTraffic(FlowTable& table) : table_(table) { quote_parser_.check_icrc(false); }

    /// For a frame whose content is `other`. Unless it `counts`, it is only learnt from.
    void take(const Frame& frame, Nanoseconds now, bool counts, Events& events);
    /// For the nth event of the latest take(): the ends of the packet that was dropped, or of iWARP's own.
    Ends ends_of_event(std::size_t nth, const wire::Packet& packet) const;
    /// For the first RDMA packet of each host.
    void note_host(const wire::Packet& packet);
    void note_loss(const Notices::Loss& loss) { notices_.note(loss); }

    /// Adds its connections, notices and counts, and gives the pauses their hosts.
    void complete(Summary& summary) const;

private:
    static constexpr std::size_t most_neighbours = 4096, most_strangers = 1024, most_sampled_flows = 65'536;

    bool take_icmp_error(const Frame& frame, Nanoseconds now, Events& events);
    void take_sflow(const wire::SflowPacket& told, const Frame& frame, Nanoseconds now, Events& events);
    void tell_drop(const Event& event, const event::DropNotice& notice, const wire::Packet& dropped,
                   Events& events);
    void take_sample(const wire::Packet& packet, std::uint32_t rate, FrameNumber frame, Nanoseconds now);
    void count_stranger(Stranger::Kind kind, std::uint16_t number);
    void count_unknown(const wire::Other& other);
    void note_neighbour(const wire::Packet& packet, bool outweighs_earlier);
    std::optional<Stranger> commonest_stranger() const;

    FlowTable& table_;
    /// For the packets that ICMP and sFlow quote.
    wire::Parser quote_parser_;
    Notices notices_;
    /// Of the packets that the latest frame says were dropped.
    std::vector<Ends> dropped_;
    IwarpConnections iwarp_;
    /// Samples lack most packets, so they never reach the rules. Each direction is listed alone.
    boost::unordered_flat_map<FlowKey, ConnectionSummary, KeyHash> sampled_;
    std::array<std::uint64_t, foreign_count> foreign_packets_{};
    std::map<std::pair<Stranger::Kind, std::uint16_t>, std::uint64_t> strangers_;
    /// The hosts on the capture point's own link, by MAC address.
    boost::unordered_flat_map<std::uint64_t, wire::Address> neighbours_;
};

}  // namespace rdmascope::analysis
