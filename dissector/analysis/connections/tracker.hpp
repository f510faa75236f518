// Takes each frame to its flow and its PSN space, and each event to its summary and to the listener.
#pragma once

#include <queue>
#include <span>

#include "dissector/analysis/connections/flow_table.hpp"
#include "dissector/analysis/connections/handshakes.hpp"
#include "dissector/analysis/connections/pairer.hpp"
#include "dissector/analysis/connections/pauses.hpp"
#include "dissector/analysis/connections/period.hpp"
#include "dissector/analysis/connections/tenants.hpp"
#include "dissector/analysis/engine.hpp"
#include "dissector/analysis/other_traffic/other_traffic.hpp"

namespace rdmascope::analysis {

class Tracker {
public:
    explicit Tracker(Options options) : options_(std::move(options)) {
        options_.slow_command = std::clamp(options_.slow_command, microsecond, latest_time);
        options_.stall_threshold = std::clamp(options_.stall_threshold, microsecond, latest_time);
    }

    void analyse(std::span<const Frame> frames, std::span<Result> results);
    /// Whether take_plain() has already refused the frame.
    enum class FastWay : bool { untried, tried };
    /// `known` is the frame's flow, if the caller has looked it up.
    void analyse(const Frame& frame, Flow* known, Result& result, FastWay fast_way = FastWay::untried);
    void advance(Nanoseconds now);
    void watch_until(Nanoseconds time) { watched_until_ = std::clamp<Nanoseconds>(time, 0, latest_time); }
    void limit_to(Interval period);
    /// As if the capture ended here.
    Summary summary() const;
    /// The same, when no frame will follow.
    Summary finish();
    const FlowTable& table() const { return table_; }
    std::optional<Ends> ends_of(const Event& event) const;
    Meters meters() const;

    /// Nearly every packet is the next SEND or WRITE in turn, or its ACK, and gets no flag.
    /// A `whole` message is a `start` that is known to end too.
    enum class Plain : std::uint8_t { whole, start, continuation, ack };
    /// Whether the flow's packets can be plain. Only its own packets, and what ends a generation(), change
    /// this.
    bool is_ready_for_plain(const Flow& flow) const {
        return wire::is_reliable(flow.transport) &&
               flow.epoch == static_cast<std::uint32_t>(totals_.omissions) && flow.key.qpn > 1;
    }
    /// For a packet of such a flow that has room for its headers, no ECN mark and no wrong ICRC. If it is not
    /// plain, nothing changes. `result` may be null. A young flow's requests are refused, unless the caller
    /// `admits_young`.
    template <Plain Kind>
    [[gnu::always_inline]] inline bool take_plain(Flow& flow, const PlainPacket& packet, Result* result,
                                                  bool admits_young = false);
    /// Rises when a flow is closed or packets are left out.
    std::uint64_t generation() const { return table_.generation() + totals_.omissions; }

private:
    // tracker.cpp: the way of a frame
    bool take_if_plain(Flow& flow, const Frame& frame, Result& result);
    bool take_if_plain_ack(Flow& flow, const PlainPacket& ack, Result& result);
    void apply_rules(const Frame& frame, Nanoseconds now, Flow* flow, Result& result);
    void take_other(const Frame& frame, Nanoseconds now);
    Flow& flow_for(Flow* found, const Step& step);
    void note_loss(const Step& step);
    Flow* transport(Flow* flow, Step& step);
    void pause(const Frame& frame, Step& step);
    bool is_corrupt(Flow& flow, Step& step);
    bool is_copy(Flow& flow, Step& step);
    Flow* request(Flow* flow, Step& step);
    void end_run(Flow& flow, const Step& step);
    Flow* response(Flow* flow, Step& step);

    void heed_trigger(const RecordedTrigger& trigger, Flow* flow, Step& step);
    [[gnu::always_inline]] void count_request(Flow& flow, const PlainPacket& packet) {
        ++flow.traffic.request_packets;
        flow.run.messages -= packet.ends;
        flow.run.last_frame = packet.frame;
        flow.host->activity.note(packet.now, options_.stall_threshold);
        ++requests_;
    }
    [[gnu::always_inline]] void count_plain(Flow& flow, const PlainPacket& packet) {
        flow.copies.remember(CopyDetector::fingerprint(packet), packet.now);
        flow.copies.follow_id(packet.ip_id);
        ++flow.traffic.packets;
        flow.last_frame = packet.frame;
        flow.last_time = packet.now;
        ++totals_.rdma_packets;
        totals_.time.to = std::max(totals_.time.to, packet.now);
    }

    /// A flow just before a request. The fast way reads only what it needs of it; the general way keeps a
    /// copy.
    struct JustBefore {
        const Flow& flow;

        [[gnu::always_inline]] Pace::Before state() const { return flow.before_request(); }
        std::uint32_t in_flight() const { return flow.space().messages_in_flight(); }
        Nanoseconds usual_pause() const { return flow.timing().usual_pause(); }
    };
    struct KeptBefore {
        Pace::Before kept_state{};
        std::uint32_t kept_in_flight = 0;
        Nanoseconds kept_usual_pause = 0;

        Pace::Before state() const { return kept_state; }
        std::uint32_t in_flight() const { return kept_in_flight; }
        Nanoseconds usual_pause() const { return kept_usual_pause; }
    };
    /// For a request that is sent for the first time.
    template <bool Starts>
    [[gnu::always_inline]] inline void pace_request(Flow& flow, const PlainPacket& packet,
                                                    const auto& before);

    // pacing.cpp: where the time goes
    KeptBefore prepare_pace(Flow& flow, const Step& step);
    void pace_any_request(Flow& flow, const Step& step, const KeptBefore& before);
    void pace_read_data(Flow& requester, const Step& step, Pace::Before before);
    void note_congestion(Flow& flow);

    // payloads.cpp: storage commands and NCCL
    void read_payload(Flow& flow, Step& step, Nanoseconds previous_request);
    void read_send(Flow& flow, Step& step, Nanoseconds previous_request);
    void read_write(Flow& flow, Step& step, Nanoseconds previous_request);
    Commands::Transport transport_of(const Flow& client) const;
    /// An answer that takes longer than this eighth can be a part of why a command is slow.
    Nanoseconds late_answer() const { return options_.slow_command >> 3; }
    void note_late_answer(Flow& requester, Interval wait);
    void note_for_commands(Flow& flow, const Event& event);
    void tell_open_commands(const Flow& flow, CloseReason reason, Events& events) const;

    // datagrams.cpp: UD and CM
    Flow* datagram(Flow* flow, Step& step);
    void disconnect(Flow& flow, wire::CmType type, const Step& step);

    // publishing.cpp: the way of an event
    void publish(Flow* flow, Event event);
    /// For an event that has no flow.
    void publish_about(const Ends& ends, const Event& event);
    /// Empties `events_`.
    void publish_pending(Flow* flow);
    void release_held(Flow& flow);
    void tell_flags(Flow& flow, const Step& step);

    // restarts.cpp: QP numbers that pass to a new connection
    Flow& restart(Flow& flow, Step& step);
    Flow& change_transport(Flow& flow, Step& step);
    void follow_jump(Flow& flow, const Step& step, bool after_silence);
    Flow* find_requester(Flow*& responder, Step& step);
    Flow* doubt_peer(Flow*& responder, Step& step);
    Flow& reset_connection(Flow*& responder, Flow& requester, Step& step);
    void connect(Handshake& handshake, const wire::CmMessage& message, Step& step);

    // lifetime.cpp: flows coming and going
    Flow& create(const FlowKey& key, const Step& step);
    void close(Flow& flow, CloseReason reason);
    void tell_last_events(const Flow& flow, CloseReason reason, Nanoseconds now, Events& events) const;
    void mark_ended(Flow& flow);

    void plan_next_look();
    void look_again(Flow& flow, Nanoseconds when);
    void look_at(Flow& flow, Nanoseconds now);

    // eviction.cpp
    void evict();
    void forget_closed();

    // summarising.cpp
    static void add_to_meters(const Flow& flow, Meters& meters);
    ConnectionSummary describe_at_end(const Flow& flow, std::uint32_t stream) const;
    /// The latest time at which the capture is known to have been running.
    Nanoseconds watched_until() const {
        return std::max({totals_.time.to, latest_other_frame_, advanced_to_, watched_until_});
    }
    Summary summary_with(std::vector<ConnectionSummary> connections,
                         std::vector<HandshakeSummary> handshakes) const;

    Options options_;
    Totals totals_;
    std::uint64_t requests_ = 0;
    /// The earliest of `looks_`, or the period's next turn.
    Nanoseconds next_look_ = latest_time;
    Nanoseconds advanced_to_ = 0;
    /// Frames without a BTH show that the capture went on.
    Nanoseconds latest_other_frame_ = 0;
    Nanoseconds watched_until_ = 0;
    Period period_;
    FlowTable table_;
    Pairer pairer_{table_};
    Tenants tenants_{table_};
    OtherTraffic other_traffic_{table_};
    Handshakes handshakes_;
    Pauses pauses_;
    CaptureTraits traits_;
    Mirroring mirroring_;
    CopyDetector pause_copies_;
    Timing pause_timing_;
    /// What the rules have told for the current frame, and has not been published yet.
    Events events_;
    std::vector<ConnectionSummary> closed_;
    /// Set during publish_about().
    const Ends* flowless_ends_ = nullptr;
    /// These are for Options::is_endless alone.
    struct {
        Meters meters;
        std::uint64_t connections = 0;
        std::uint64_t troubles = 0;
        /// The table's generation at the last forget_closed().
        std::uint64_t generation = 0;
    } forgotten_;
    using Look = std::pair<Nanoseconds, FlowId>;
    std::priority_queue<Look, LargeVector<Look>, std::greater<>> looks_;
};

template <bool Starts>
inline void Tracker::pace_request(Flow& flow, const PlainPacket& packet, const auto& before) {
    Host& host = *flow.host;
    TurnLog& receiver = flow.receiver->turns;
    Pace& pace = *flow.pace;
    if constexpr (Starts) {
        host.turns.begin_message(packet.now, packet.frame, packet.payload_length);
        receiver.begin_input(packet.now, host.turns, packet.payload_length);
        if (rarely(pace.begin_message(packet.now, before.state(), before.in_flight())))
            pace.settle(flow.surroundings(pauses_.silent_time()));
    } else {
        const bool is_in_train =
            (flow.traffic.responses == 0 && pace.continue_at_once(packet.now, before.usual_pause())) ||
            pace.continue_message(packet.now, before.state(), flow.timing().tick());
        if (rarely(host.wire.wants_train() || pace.is_first_of_stretch()) && is_in_train)
            host.wire.note_train(packet.now, std::max(packet.network_length, flow.space().mtu.proven()));
    }
    host.wire.note(packet.now, packet.network_length);
    host.turns.note_request(packet.now, packet.payload_length);
    receiver.note_input(packet.now, packet.payload_length);
}

template <Tracker::Plain Kind>
inline bool Tracker::take_plain(Flow& flow, const PlainPacket& packet, Result* result, bool admits_young) {
    const Nanoseconds now = packet.now;
    if (rarely(now >= next_look_) || rarely(!flow.timing().fits_clock(now))) return false;
    if (rarely(!flow.is_settled()) && (Kind == Plain::ack || !Pairer::has_noted(flow, packet))) return false;
    if constexpr (Kind == Plain::ack) {
        Flow& peer = *flow.peer;
        if (rarely(packet.captured < packet.info.aeth_at + 4U) || rarely(peer.jump != nullptr) ||
            rarely(wire::Aeth{.syndrome = packet.bth[packet.info.aeth_at]}.type() != wire::AckType::ack))
            return false;
        const Sent* named = peer.requester.take_plain_ack(packet);
        if (rarely(named == nullptr)) return false;
        count_plain(flow, packet);
        ++flow.traffic.responses;
        peer.latencies.add(now - named->time);
        if (rarely(now - named->time > late_answer())) note_late_answer(peer, {named->time, now});
        if (result != nullptr) {
            *result = {.flow = flow.id,
                       .requester = peer.id,
                       .relative_psn = peer.requester.relative_psn(named->psn),
                       .acks_frame = named->frame,
                       .ack_rtt = now - named->time};
        }
    } else {
        constexpr bool starts = Kind != Plain::continuation;
        // Unsigned, so that a clock that steps back fails too.
        const auto pause = static_cast<std::uint64_t>(now) - flow.timing().last_request();
        if ((!admits_young && rarely(flow.is_young())) || rarely(flow.jump != nullptr) ||
            rarely(flow.pace == nullptr) ||
            rarely(pause >= static_cast<std::uint64_t>(options_.stall_threshold)) ||
            (starts && rarely(flow.listening.wants(packet.info, packet.payload_length))) ||
            rarely(!flow.requester.admit_plain_request<starts>(packet)))
            return false;
        pace_request<starts>(flow, packet, JustBefore{flow});
        count_plain(flow, packet);
        flow.traffic.bytes += packet.payload_length;
        if (starts) ++flow.traffic.operations[static_cast<std::size_t>(packet.info.operation)];
        count_request(flow, packet);
        // Last, because it may make a call, across which the packet's values would have to be saved.
        flow.requester.take_plain_request<starts>(packet);
        if (result != nullptr) {
            *result = {.flow = flow.id, .requester = flow.id, .new_bytes = packet.payload_length};
            flow.requester.measure(packet, *result);
        }
    }
    return true;
}

}  // namespace rdmascope::analysis
