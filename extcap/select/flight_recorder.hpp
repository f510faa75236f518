// Keeps the recent past in memory, and passes on only the windows around triggers.
#pragma once

#include <deque>

#include "capture/pipeline/record_ring.hpp"

#include "extcap/select/outlet.hpp"
#include "extcap/select/recorder_summary.hpp"
#include "extcap/select/trigger_requests.hpp"
#include "extcap/select/watched_queues.hpp"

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
    /// `watches` are those of the feed's queues. With none, it analyses the packets itself.
    FlightRecorder(TriggerOptions options, std::size_t memory_bytes, const capture::Feed& feed,
                   const wire::Parser& parser, std::deque<QueueWatch>& watches, Sink& next);

    void write(std::span<const capture::Record> records) override;
    capture::Uptake offer(const capture::Backlog& backlog) override;
    void idle(std::int64_t time) override;
    void finish() override;
    bool satisfied() const override {
        return done_.load(std::memory_order_relaxed) || outlet_.next().satisfied();
    }

    /// For the writer, when it closes a file.
    analysis::OptionValues summarise(const capture::ClosingFile& file);
    /// Before the first packet, if there is no writer. It then need not remember where its packets went.
    void expect_no_summary() { is_summarised_ = false; }

    // For any thread.

    TriggerRequests& requests() { return requests_; }
    Counts counts() const { return {triggers_, windows_, outlet_.left_out(), short_windows_}; }
    TriggerRequests::Request latest_trigger() const {
        const std::lock_guard lock(latest_mutex_);
        return latest_trigger_;
    }

private:
    bool accepts_triggers() const { return options_.limit == 0 || triggers_ < options_.limit; }
    bool in_window(std::int64_t time) const;
    bool too_old(std::uint64_t packets_back, std::int64_t time, std::int64_t now) const;
    void write_run(std::span<const capture::Record> records);
    template <class Cut>
    void analyse(TriggerWatch& watch, std::span<const capture::Record> records, Cut cut);
    void collect_alarms();
    std::int64_t next_trigger_time();
    std::size_t count_useless(const capture::BlockBuffer& buffer, std::size_t offered,
                              std::int64_t earliest_trigger) const;
    void take(const capture::Record& record);
    void take_trigger(const capture::Record& record, const Cause& cause);
    // Watched queues are all of one interface, and their records have the queue's number in its place.
    std::uint32_t queue_of(const capture::Record& record) const {
        return own_watch_ ? 0 : record.interface_id;
    }
    std::uint32_t interface_of(const capture::Record& record) const {
        return own_watch_ ? record.interface_id : 0;
    }
    void leave_out(const capture::Record& record);
    void remember(const capture::Record& record);
    void forget(const capture::Record& oldest);
    void forget_old(std::int64_t now);
    void serve_requests(std::int64_t until);
    void open_window(std::int64_t time, std::string_view cause, bool on_last_remembered);
    void forget_all();
    void pass(capture::Record record);

    TriggerOptions options_;
    const capture::Feed& feed_;
    wire::Parser parser_;
    WatchedQueues queues_;
    /// Null if the queues are watched.
    std::unique_ptr<TriggerWatch> own_watch_;
    Outlet outlet_;
    RecorderSummary summary_;
    bool is_summarised_ = true;

    capture::RecordRing past_;
    std::uint64_t remembered_ = 0;
    /// The last packet that was forgotten to make room: its time, if no other has been forgotten since.
    std::optional<std::int64_t> squeezed_out_;
    std::int64_t latest_time_ = 0;
    /// No trigger came before this time, although packets may still wait in the feed. Files rotate by it.
    std::int64_t quiet_until_ = 0;

    /// The open window's end, in the unit of --after: packets left, or a time.
    std::optional<std::int64_t> window_end_;
    /// Outlet::left_out() at the last mark, and at the last window.
    std::uint64_t marked_ = 0;
    std::optional<std::uint64_t> left_out_before_window_;
    /// For the next packet that is passed on.
    std::vector<std::string> comments_;

    bool live_;
    TriggerRequests requests_{live_};
    mutable std::mutex latest_mutex_;
    TriggerRequests::Request latest_trigger_;
    std::atomic<bool> done_ = false;
    std::atomic<std::uint64_t> triggers_ = 0;
    std::atomic<std::uint64_t> windows_ = 0;
    std::atomic<std::uint64_t> short_windows_ = 0;
};

}  // namespace rdmascope::extcap
