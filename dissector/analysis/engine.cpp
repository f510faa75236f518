#include "dissector/analysis/engine.hpp"

#include <utility>

#include "dissector/analysis/connections/lookahead.hpp"
#include "dissector/analysis/connections/tracker.hpp"

namespace rdmascope::analysis {

Engine::Engine(Options options) : tracker_(std::make_unique<Tracker>(std::move(options))) {}
Engine::~Engine() = default;
Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;

Result Engine::analyse(const Frame& frame) {
    Result result;
    tracker_->analyse(frame, nullptr, result);
    return result;
}

void Engine::analyse(std::span<const Frame> frames, std::span<Result> results) {
    tracker_->analyse(frames, results);
}

void Engine::prefetch(const Frame& frame) const { load_for_packet(tracker_->table(), frame.packet); }

std::optional<std::uint32_t> Engine::stream_of(FlowId flow) const {
    return tracker_->table().stream_of(flow);
}

std::optional<std::uint32_t> Engine::source_qp_of(FlowId flow) const {
    return tracker_->table().source_qp_of(flow);
}

std::optional<Ends> Engine::ends_of(const Event& event) const { return tracker_->ends_of(event); }

Meters Engine::meters() const { return tracker_->meters(); }

void Engine::limit_to(Interval period) { tracker_->limit_to(period); }

void Engine::advance(Nanoseconds now) { tracker_->advance(now); }

void Engine::watch_until(Nanoseconds time) { tracker_->watch_until(time); }

Summary Engine::summary() const { return tracker_->summary(); }

Summary Engine::finish() && { return std::exchange(tracker_, nullptr)->finish(); }

Report Engine::report(const CaptureFacts& facts, const Selection& selection) const {
    return make_report(summary(), facts, selection);
}

}  // namespace rdmascope::analysis
