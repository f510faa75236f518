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

namespace rdmascope::analysis {

struct Options {
    /// For connections whose packets do not tell.
    std::optional<std::uint32_t> path_mtu;
    /// The shortest silence that can be a sender_stall.
    Nanoseconds stall_threshold = 1'000'000'000;
    /// Past this many flows the idlest are forgotten, and counted in Report::evicted_flows.
    std::uint32_t max_flows = 500'000;
    /// Called once for each request frame when a response covers it. Costs time, so leave it empty if unused.
    std::function<void(FrameNumber request, FrameNumber response)> on_acknowledged;
};

/// What the capturing tool said of itself.
struct CaptureFacts {
    std::optional<std::uint64_t> reported_drops;
};

class Skimmer;
class Tracker;

class Engine {
public:
    explicit Engine(Options options = {});
    ~Engine();
    Engine(Engine&&) noexcept;
    Engine& operator=(Engine&&) noexcept;

    /// Frames come in capture order. Those whose content is neither transport nor pause get an empty result.
    Result analyse(const Frame& frame);
    /// The same, and faster with many connections. `results` is at least as long as `frames`.
    void analyse(std::span<const Frame> frames, std::span<Result> results);

    /// The connection that a flow is now known to belong to. Two directions that were both seen before
    /// they could be paired end up under the lower of their numbers.
    std::optional<std::uint32_t> stream_of(FlowId flow) const;
    /// The QP number of the flow's sender, once it is known.
    std::optional<std::uint32_t> source_qp_of(FlowId flow) const;

    /// Everything so far, with hindsight. More frames may follow. `selection` narrows connections,
    /// findings and totals.
    Report report(const CaptureFacts& facts = {}, const Selection& selection = {}) const;

private:
    friend class Skimmer;

    std::unique_ptr<Tracker> tracker_;
};

}  // namespace rdmascope::analysis
