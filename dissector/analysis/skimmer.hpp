// The fast way into the engine, for callers that want flags and the report but no frame's links or measures.
//
// Nearly every packet is the next SEND or WRITE in turn, or its ACK, and gets no flag. The skimmer takes such
// a packet from the frame's bytes to Tracker::take_plain(), past the parser and the table of flows.
#pragma once

#include <bit>
#include <vector>

#include "dissector/analysis/connections/tracker.hpp"
#include "dissector/wire/icrc.hpp"
#include "dissector/wire/plain.hpp"

namespace rdmascope::analysis {

class Skimmer {
public:
    /// Both must outlast it. The engine does not Options::tell_acknowledgements, and gets no frame by another
    /// way while suits() holds.
    Skimmer(Engine& engine, const wire::Parser& parser) : tracker_(*engine.tracker_), parser_(parser) {}

    /// False for good once the flows are so many that Engine::analyse(), which prefetches, is faster.
    bool suits() { return suits_ &= !tracker_.table().is_crowded(); }

    /// Takes an Ethernet frame that follows no omission, if it is unremarkable. Else it changes nothing, and
    /// the frame is for the parser and analyse(). `time` is at most `latest_time`. `is_icrc_good` spares the
    /// check, if the caller has made it. `result`, if given, becomes what result_of() would have returned.
    inline bool take(wire::Bytes bytes, FrameNumber number, Nanoseconds time, bool is_icrc_good = false,
                     Result* result = nullptr);
    /// The same, for a caller that already has wire::find_plain_ipv4() of the bytes.
    inline bool take_found(wire::Bytes bytes, const std::uint8_t* ip, FrameNumber number, Nanoseconds time,
                           bool is_icrc_good = false, Result* result = nullptr);
    Result result_of(const Frame& frame);
    Flags analyse(const Frame& frame) { return result_of(frame).flags; }
    /// In place of Engine::advance().
    void advance(Nanoseconds now);

private:
    /// Leads from the bytes of a plain frame to a flow that is ready for plain packets. Its words are as they
    /// lie in the frame.
    struct alignas(32) Lane {
        std::uint64_t addresses = 0;
        /// The first eight bytes of the BTH, but for those outside `bth_identity`. The VLAN ID takes the
        /// place of the P_Key.
        std::uint64_t bth = ~0ULL;
        Flow* flow = nullptr;

        bool leads(std::uint64_t other_addresses, std::uint64_t other_bth) const {
            return !rarely(bth != other_bth) && !rarely(addresses != other_addresses);
        }
    };
    /// Two flows with the same hash would otherwise push each other off the fast way.
    struct alignas(64) Road {
        Lane first;
        Lane second;
    };
    /// The transport, the version and the QP number.
    static constexpr std::uint64_t bth_identity = 0xffff'ff00'0000'0fe0;
    static constexpr int tenant_shift = 16;
    static constexpr int road_bits = 11;

    using Kind = Tracker::Plain;

    Road& road_for(std::uint64_t addresses, std::uint64_t bth) {
        return roads_[(addresses + std::rotr(bth, 24)) * 0x9e3779b97f4a7c15 >> (64 - road_bits)];
    }
    bool close_stale_lanes();
    void update_lane(Flow& flow);
    template <Kind Is>
    [[gnu::always_inline]] inline bool take_plain(Flow& flow, const std::uint8_t* ip, const std::uint8_t* end,
                                                  FrameNumber number, Nanoseconds time, bool is_icrc_good,
                                                  Result* result);

    Tracker& tracker_;
    const wire::Parser& parser_;
    bool suits_ = true;
    /// The latest frame that had a lane and was not plain. It needs no second search, and no second try.
    struct {
        FrameNumber number = 0;
        Flow* flow = nullptr;
    } refused_;
    /// When the tracker's generation changes, all lanes are closed.
    std::uint64_t generation_ = 0;
    std::vector<Road> roads_{1 << road_bits};
    std::vector<Lane*> open_lanes_;
};

[[gnu::always_inline]] inline bool Skimmer::take(wire::Bytes bytes, FrameNumber number, Nanoseconds time,
                                                 bool is_icrc_good, Result* result) {
    const std::uint8_t* const ip = wire::find_plain_ipv4(parser_, bytes);
    return !rarely(ip == nullptr) && take_found(bytes, ip, number, time, is_icrc_good, result);
}

[[gnu::always_inline]] inline bool Skimmer::take_found(wire::Bytes bytes, const std::uint8_t* ip,
                                                       FrameNumber number, Nanoseconds time,
                                                       bool is_icrc_good, Result* result) {
    using boost::endian::load_little_u64;
    // Both ECN bits set is a mark of congestion, which gets a flag.
    if (rarely((~ip[1] & 3) == 0)) return false;
    const std::uint8_t* const bth = ip + wire::plain_bth_at;
    const std::uint64_t addresses = load_little_u64(ip + 12);
    const std::uint64_t identity = (load_little_u64(bth) & bth_identity) | wire::plain_tenant(bytes, ip)
                                                                               << tenant_shift;
    const Road& road = road_for(addresses, identity);
    const Lane* lane = &road.first;
    if (rarely(!lane->leads(addresses, identity))) {
        lane = &road.second;
        if (!lane->leads(addresses, identity)) return false;
    }

    const wire::OpcodeInfo& info = wire::opcodes[bth[0]];
    const std::uint8_t* const end = bytes.data() + bytes.size();
    Flow& flow = *lane->flow;
    if (info.operation > wire::Operation::write) {
        if (!rarely(info.operation != wire::Operation::acknowledge) &&
            take_plain<Kind::ack>(flow, ip, end, number, time, is_icrc_good, result))
            return true;
    } else if (info.position == wire::Position::only) {
        if (take_plain<Kind::whole>(flow, ip, end, number, time, is_icrc_good, result)) return true;
    } else if (info.starts_message()) {
        if (take_plain<Kind::start>(flow, ip, end, number, time, is_icrc_good, result)) return true;
    } else if (take_plain<Kind::continuation>(flow, ip, end, number, time, is_icrc_good, result)) {
        return true;
    }
    refused_ = {number, &flow};
    return false;
}

template <Skimmer::Kind Is>
inline bool Skimmer::take_plain(Flow& flow, const std::uint8_t* ip, const std::uint8_t* end,
                                FrameNumber number, Nanoseconds time, bool is_icrc_good, Result* result) {
    const std::uint8_t* const bth = ip + wire::plain_bth_at;
    const wire::OpcodeInfo& info = wire::opcodes[bth[0]];
    const std::int64_t length = wire::plain_transport_length(ip);
    const std::int64_t payload = wire::plain_payload_length(ip, info);
    if (rarely(payload < 0)) return false;
    const std::uint32_t network_length = wire::plain_bth_at + length;
    std::int64_t captured = end - bth;
    if (captured >= length) {
        captured = length;
        if (parser_.checks_icrc() &&
            (rarely(!flow.host->summary.has_good_icrc) ||
             rarely(!is_icrc_good &&
                    !wire::icrc_matches(wire::IcrcStart::ipv4, {ip, network_length}, wire::plain_bth_at)))) {
            return false;
        }
    }
    PlainPacket packet{bth,
                       info,
                       static_cast<std::size_t>(captured),
                       network_length,
                       static_cast<std::uint32_t>(payload),
                       wire::low24(bth + 8),
                       wire::be16(ip + 4),
                       wire::be16(ip + wire::plain_udp_at),
                       bth[0],
                       number,
                       time};
    // Said again as a constant, which spares the arithmetic on it.
    if (Is != Kind::continuation) packet.ends = Is == Kind::start ? 0 : -1;
    return tracker_.take_plain<Is>(flow, packet, result);
}

}  // namespace rdmascope::analysis
