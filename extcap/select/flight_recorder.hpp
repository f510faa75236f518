// Analyses every packet, keeps the recent past in memory, and passes on only the windows around triggers.
#pragma once

#include <deque>
#include <limits>
#include <mutex>

#include "capture/pipeline/record_ring.hpp"
#include "dissector/analysis/findings/fault_watch.hpp"
#include "extcap/select/batch_analyser.hpp"
#include "extcap/select/bell.hpp"
#include "extcap/select/outlet.hpp"
#include "extcap/select/recorder_summary.hpp"
#include "extcap/select/trigger.hpp"

namespace rdmascope::extcap {

class FlightRecorder final : public capture::Sink {
public:
    struct Counts {
        std::uint64_t triggers = 0;
        /// Overlapping windows count as one.
        std::uint64_t windows = 0;
        std::uint64_t left_out = 0;
        /// Windows that begin later than --before asks, for want of memory.
        std::uint64_t short_windows = 0;
    };

    /// `memory_bytes` holds the past. It does the cutting that the feed has deferred.
    FlightRecorder(TriggerOptions options, std::size_t memory_bytes, const capture::Feed& feed,
                   const wire::Parser& parser, Sink& next);

    void write(std::span<const capture::Record> records) override;
    void idle(std::int64_t time) override;
    void finish() override;
    bool satisfied() const override {
        return done_.load(std::memory_order_relaxed) || outlet_.next().satisfied();
    }

    /// Makes each ring of `bell` a trigger. Call it before the first packet. The bell outlasts the recorder.
    void listen_to(Bell& bell, std::string cause) { bells_.emplace_back(&bell, std::move(cause)); }

    /// For the writer, when it closes a file.
    analysis::OptionValues summarise(const capture::ClosingFile& file);

    // For any thread.

    /// A trigger from outside the packets. It fires when they have reached `time`.
    void request(std::string cause, std::int64_t time);
    /// Turns the bells' rings into requests. The recorder does so itself, but not while its output blocks.
    void answer_bells();
    Counts counts() const { return {triggers_, windows_, outlet_.left_out(), short_windows_}; }

private:
    struct Request {
        std::string cause;
        std::int64_t time = 0;
    };

    struct Fault {
        analysis::FindingKind kind{};
        analysis::FrameNumber frame = 0;
        analysis::FlowId flow = 0;
    };

    analysis::Options engine_options();
    void note_fault(const analysis::Event& event);
    std::string take_cause(analysis::FrameNumber frame, const analysis::Result& result);
    bool accepts_triggers() const { return options_.limit == 0 || triggers_ < options_.limit; }
    bool in_window(std::int64_t time) const;
    bool too_old(std::uint64_t packets_back, std::int64_t time, std::int64_t now) const;
    void write_run(std::span<const capture::Record> records);
    template <class Cut>
    void analyse(std::span<const capture::Record> records, Cut cut);
    void take(const capture::Record& record, const std::string& cause);
    void remember(const capture::Record& record);
    void forget(const capture::Record& oldest);
    void forget_old(std::int64_t now);
    void enqueue(std::string cause, std::int64_t time);
    std::int64_t serve_requests(std::int64_t until);
    void open_window(std::int64_t time, std::string_view cause, bool on_last_remembered);
    void pass(const capture::Record& record);

    TriggerOptions options_;
    const capture::Feed& feed_;
    BatchAnalyser analyser_;
    analysis::FaultWatch watch_;
    /// Those that the engine has told of, and that have not fired yet.
    std::vector<Fault> faults_;
    Outlet outlet_;
    RecorderSummary summary_;

    capture::RecordRing past_;
    std::uint64_t remembered_ = 0;
    /// The last packet that was forgotten to make room: its time, if no other has been forgotten since.
    std::optional<std::int64_t> squeezed_out_;
    std::int64_t latest_time_ = 0;

    /// The open window's end, in the unit of --after: packets left, or a time.
    std::optional<std::int64_t> window_end_;
    /// Outlet::left_out() at the last mark, and at the last window.
    std::uint64_t marked_ = 0;
    std::optional<std::uint64_t> left_out_before_window_;
    /// For the next packet that is passed on.
    std::vector<std::string> comments_;

    bool live_;
    std::vector<std::pair<Bell*, std::string>> bells_;
    std::mutex mutex_;
    /// In order of time.
    std::deque<Request> requests_;
    std::atomic<bool> has_requests_ = false;
    std::atomic<bool> done_ = false;
    std::atomic<std::uint64_t> triggers_ = 0;
    std::atomic<std::uint64_t> windows_ = 0;
    std::atomic<std::uint64_t> short_windows_ = 0;
};

}  // namespace rdmascope::extcap
