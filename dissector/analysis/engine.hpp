// The analysis that all three programs share: frames in, flags and findings out. No I/O, one thread.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "dissector/analysis/frame.hpp"
#include "dissector/analysis/report.hpp"
#include "dissector/analysis/selection.hpp"
#include "dissector/analysis/summaries/meters.hpp"

namespace rdmascope::analysis {

struct Options {
    /// For connections whose packets do not tell.
    std::optional<std::uint32_t> path_mtu;
    /// The shortest silence that can be a sender_stall.
    Nanoseconds stall_threshold = second;
    /// A storage command that takes longer is slow.
    Nanoseconds slow_command = 100 * millisecond;
    /// Past this many flows and closed connections, some are forgotten, and counted in Report::evicted_flows.
    std::uint32_t max_flows = 500'000;
    /// The capture may go on for months. Memory then follows the connections that are open: idle ones are
    /// closed sooner, few closed ones stay listed, and the FlowId of a closed flow is used again.
    bool is_endless = false;
    /// Called for each event as it happens. Of the engine it may call only ends_of().
    std::function<void(const Event&)> on_event;
    /// Whether it is also told of each request that is acknowledged, and each storage command that is sent.
    /// That costs time.
    bool tell_acknowledgements = false;
    /// False takes plain packets through the rules too. It changes no result, and tests check that.
    bool has_fast_way = true;
};

class Skimmer;
class Tracker;

class Engine {
public:
    explicit Engine(Options options = {});
    ~Engine();
    Engine(Engine&&) noexcept;
    Engine& operator=(Engine&&) noexcept;

    /// Before the first frame. The summary then covers only this time, though all frames are followed.
    void limit_to(Interval period);

    /// Frames come in capture order, RDMA or not. Those whose content is neither transport nor pause get an
    /// empty result.
    Result analyse(const Frame& frame);
    /// The same, and faster with many connections. `results` is at least as long as `frames`.
    void analyse(std::span<const Frame> frames, std::span<Result> results);
    /// Starts to load what analyse() will need for this frame. It is for a caller that has other work to do
    /// first.
    void prefetch(const Frame& frame) const;
    /// Time has passed with no frame. Silences are told, and connections that have long been idle are closed.
    void advance(Nanoseconds now);

    /// The capture is known to have gone on until then. This only tells how long the last waits have lasted.
    void watch_until(Nanoseconds time);

    /// The connection that a flow is now known to belong to. Two directions that were both seen before
    /// they could be paired end up under the lower of their numbers.
    std::optional<std::uint32_t> stream_of(FlowId flow) const;
    /// The QP number of the flow's sender, once it is known.
    std::optional<std::uint32_t> source_qp_of(FlowId flow) const;

    /// For an event that Options::on_event is being told of: the sender and the receiver of its flow, or of
    /// the packet that it speaks of. Nothing for a pause.
    std::optional<Ends> ends_of(const Event& event) const;
    /// Only with Options::is_endless do they include the connections that have been closed.
    Meters meters() const;

    /// Everything so far, as if the capture ended here. More frames may follow.
    Summary summary() const;
    /// The same with less memory, for an engine whose work is done. It frees the engine.
    Summary finish() &&;
    /// make_report() of that summary.
    Report report(const CaptureFacts& facts = {}, const Selection& selection = {}) const;

private:
    friend class Skimmer;

    std::unique_ptr<Tracker> tracker_;
};

}  // namespace rdmascope::analysis
