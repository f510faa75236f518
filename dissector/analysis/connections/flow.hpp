// One direction of one connection: all packets from one address to one QP.
#pragma once

#include <memory>

#include "dissector/analysis/connections/copies.hpp"
#include "dissector/analysis/connections/jump.hpp"
#include "dissector/analysis/connections/stall.hpp"
#include "dissector/analysis/connections/unpaired_responses.hpp"
#include "dissector/analysis/pace/pace.hpp"
#include "dissector/analysis/pace/turn_log.hpp"
#include "dissector/analysis/sequence/requester.hpp"
#include "dissector/analysis/summaries/summary.hpp"
#include "dissector/analysis/upper_layers/upper_layer.hpp"
#include "dissector/wire/ipoib.hpp"

namespace rdmascope::analysis {

/// A packet names only its destination QP.
struct FlowKey {
    wire::Address source;
    wire::Address destination;
    std::uint32_t qpn = 0;
    /// See wire::LinkHeaders. The two directions of a connection need not have the same.
    std::uint32_t tenant = 0;

    static FlowKey of(const wire::Packet& packet) {
        return {packet.source, packet.destination, packet.destination_qp, packet.link.tenant};
    }
    FlowKey with_tenant(std::uint32_t other) const { return {source, destination, qpn, other}; }
    bool operator==(const FlowKey&) const = default;
};

/// What is kept about an address across its flows.
struct alignas(cache_line) Host {
    /// The bytes that a plain packet touches.
    static constexpr std::size_t head = sizeof(HostActivity) + sizeof(WireLoad) + sizeof(TurnLog);

    HostActivity activity;
    WireLoad wire;
    TurnLog turns;
    HostSummary summary;
    /// Those that point to it.
    std::size_t flows = 0;
    bool has_sent = false;
};

/// Where a flow's pairing stands. Only Pairer changes it.
struct PairingState {
    std::uint16_t port = 0;
    /// The block of PSNs under which it is listed as a candidate.
    std::optional<std::uint16_t> listed_block;
    bool port_varies = false;
    /// Responses that fitted this peer and no other flow.
    std::uint8_t proof = 0;
    /// Responses in a row that did not fit the peer.
    std::uint8_t strikes = 0;
    /// Responses to pass over before looking through a crowd again.
    std::uint8_t wait = 0;
    /// The latest PSN that was flagged as unexpected.
    std::uint32_t stray_psn = 0;
    /// A response that fitted no request, and its frame. If that request comes later, answers are stamped
    /// early.
    std::uint32_t early_psn = 0;
    FrameNumber early_frame = 0;
    /// The requesters that all its responses so far have fitted.
    Boxed<std::vector<FlowId>> candidates;
};

/// What is known of a flow beside its PSNs. No plain packet touches it.
struct Background {
    /// The kinds of packet, by how well they show what the flow's data is sent with.
    enum class Witness : std::uint8_t { none, other, ack, read_response, request };

    Envelope envelope;
    Opening opening;
    CmLimits limits;
    Witness witness = Witness::none;
    std::optional<std::uint8_t> unknown_opcode;
    /// Its sender began the CM exchange.
    bool is_active_side = false;
    /// Among its first messages, a SEND followed its own request and not the peer's.
    bool has_sent_out_of_turn = false;
    /// The capture cut off a payload that may have been a storage command or NCCL's clear-to-send.
    bool lacks_payload = false;
    /// The payload of the largest READ response.
    std::uint16_t largest_response = 0;
    /// The longest silence of at least Options::stall_threshold after which it followed the peer's request.
    float longest_turn = 0;
    /// When its sender sent the connection's first DREQ.
    std::optional<Nanoseconds> disconnect_time;

    void note(const wire::Packet& packet);
};

enum class Life : std::uint8_t {
    live,
    /// CM has disconnected it, or a fatal NAK has put its QPs into the error state.
    ended,
    /// Its summary has been taken. It is freed once the current frame is done.
    closed,
};

/// The members that every packet touches come first. A search for a peer passes over many flows, and reads
/// two cache lines of each: the first of `requester`, and that of `key`.
struct alignas(cache_line) Flow {
    Flow(const FlowKey& flow_key, FlowId flow_id, WindowBudget& budget)
        : requester(budget), id(flow_id), key(flow_key) {}

    Requester requester;
    FlowId id;
    /// The count of omissions when it was last seen.
    std::uint32_t epoch = 0;
    /// These two are set from its first request on, if its transport is reliable.
    Pace* pace = nullptr;
    Host* receiver = nullptr;
    std::unique_ptr<UpperLayer> upper;
    /// These four are seldom needed. They fill the room up to the next cache line.
    Troubles troubles;
    std::unique_ptr<wire::InnerAddresses> inner;
    std::unique_ptr<UnpairedResponses> unpaired_responses;
    /// On the flow to QP 1: the connection that its latest message was about.
    FlowId last_cm_flow = 0;
    Listening listening;
    alignas(cache_line) FlowKey key;
    Flow* peer = nullptr;
    wire::Transport transport = wire::Transport::unknown;
    wire::Network network = wire::Network::roce_v2;
    Pairing pairing = Pairing::none;
    Life life = Life::live;
    bool has_stream = false;
    /// Whether event::Silence has told of the end of its `run`.
    bool silence_told = false;
    PairingState search;
    Host* host = nullptr;
    FrameNumber last_frame = 0;
    Nanoseconds last_time = 0;
    Traffic traffic;
    std::unique_ptr<Jump> jump;
    SteadyRun run;
    CopyDetector copies;

    LatencyHistogram latencies;
    FrameNumber first_frame = 0;
    Nanoseconds first_time = 0;
    FrameNumber first_request_frame = 0;
    /// When advance() next looks at it.
    Nanoseconds next_look = 0;
    Background background;

    bool is_settled() const { return pairing >= Pairing::established; }
    /// IPoIB shows in the first messages, if at all.
    bool is_young() const { return run.messages < 4; }
    /// For each packet that is no copy.
    void count(const Step& step) {
        // CM may have opened the flow long before its first packet.
        if (traffic.packets++ == 0) first_time = step.now;
        traffic.bytes += step.result.new_bytes;
        last_frame = step.frame;
        last_time = step.now;
    }
    /// Paired flows have the same tick, so the peer is loaded only when there is something to learn.
    void note_clock(Nanoseconds now) {
        if (timing().fits_clock(now)) return;
        requester.note_clock(now);
        if (peer != nullptr) peer->requester.note_clock(now);
    }
    /// Starts to load what a plain packet needs, but for the latencies and the window. It reads nothing.
    static void prefetch_head(const Flow* flow) {
        prefetch(flow, reinterpret_cast<const char*>(&flow->latencies) - reinterpret_cast<const char*>(flow));
    }
    /// Starts to load what a search for a peer reads.
    void prefetch_outline() const {
        prefetch_line(&requester);
        prefetch_line(&key);
    }
    /// Its connection just before its next request.
    [[gnu::always_inline]] Pace::Before before_request() const {
        // Only a flow that carries responses has a peer with requests of its own.
        if (traffic.responses != 0) return before_turn();
        return {pace->accounted_to(), timing().last_response(), space().all_acknowledged()};
    }
    /// The same where both ends may send requests.
    Pace::Before before_turn() const;
    Pace::Surroundings surroundings(PausedTime paused) const {
        return {timing(), requester.answers().any, host->wire, receiver->wire, paused};
    }
    /// Empty for a flow with no `pace`.
    TimeSplit time_split(PausedTime paused) const;
    /// Those that it sends as a storage client, or null.
    Commands* commands() const { return upper && upper->commands ? &*upper->commands : nullptr; }
    const PsnSpace& space() const { return requester.space(); }
    const Timing& timing() const { return requester.timing(); }
};

}  // namespace rdmascope::analysis
