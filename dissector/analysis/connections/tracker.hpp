// Takes each frame to its flow and its PSN space, and starts connections anew when QPs are reused.
#pragma once

#include <span>

#include "dissector/analysis/connections/flow_table.hpp"
#include "dissector/analysis/connections/handshakes.hpp"
#include "dissector/analysis/connections/pairer.hpp"
#include "dissector/analysis/connections/pauses.hpp"
#include "dissector/analysis/engine.hpp"

namespace rdmascope::analysis {

/// Counts over the whole capture, which survive the eviction of flows.
struct Totals {
    std::uint64_t rdma_packets = 0;
    std::uint64_t requests = 0;
    std::uint64_t copies = 0;
    std::uint64_t omissions = 0;
    std::uint64_t evicted_flows = 0;
    std::uint64_t evicted_missed_packets = 0;
    Nanoseconds first_time = 0;
    Nanoseconds last_time = 0;
    FlagCounts flags;
};

class Tracker {
public:
    explicit Tracker(Options options) : options_(std::move(options)) {}

    void analyse(std::span<const Frame> frames, std::span<Result> results);

    const FlowTable& table() const { return table_; }
    const Handshakes& handshakes() const { return handshakes_; }
    const Pauses& pauses() const { return pauses_; }
    const Totals& totals() const { return totals_; }
    const Options& options() const { return options_; }

private:
    friend class Skimmer;

    /// IPoIB shows in the first messages, if at all.
    static constexpr std::uint64_t ipoib_messages = 4;

    // tracker.cpp: the way of an ordinary packet
    void analyse_prefetched(std::span<const Frame> frames, std::span<Result> results);
    void analyse(const Frame& frame, Flow* known, Result& result);
    Flow* transport(Flow* flow, Step& step);
    void pause(Step& step);
    bool is_corrupt(Flow& flow, Step& step);
    bool is_copy(Flow& flow, Step& step);
    Flow* request(Flow* flow, Step& step);
    void end_run(Flow& flow, const Step& step);
    Flow* response(Flow* flow, Step& step);
    Flow* datagram(Flow* flow, Step& step);

    /// Whether the capture has its packets twice as a rule, and not by exception.
    bool is_mirrored() const { return totals_.copies * 4 > totals_.rdma_packets; }

    // lifetime.cpp: flows coming and going
    Flow& create(const FlowKey& key, const Step& step);
    void resume(Flow& flow);
    void evict();
    void retire(Flow& flow);
    Flow& restart(Flow& flow, Step& step);
    Flow& change_transport(Flow& flow, Step& step);
    Flow* find_requester(Flow*& responder, Step& step);
    Flow* doubt_peer(Flow*& responder, Step& step);
    Flow& reset_connection(Flow*& responder, Flow& requester, Step& step);
    Flow* connect(Handshake& handshake, const wire::CmMessage& message, Step& step);

    Options options_;
    FlowTable table_;
    Pairer pairer_{table_};
    Handshakes handshakes_;
    Pauses pauses_;
    Totals totals_;
    /// The latest frames of two kinds that belong to no sequence, until their copies have come.
    std::optional<wire::Pause> last_pause_;
    std::optional<std::pair<FlowId, std::uint32_t>> last_corrupt_;
};

}  // namespace rdmascope::analysis
