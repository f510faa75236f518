// The analysis of one queue, on that queue's polling thread.
#pragma once

#include <atomic>
#include <mutex>

#include "capture/pipeline/watcher.hpp"
#include "extcap/select/packet_cutter.hpp"
#include "extcap/select/trigger_watch.hpp"

namespace rdmascope::extcap {

struct Alarm {
    /// Among the packets of its queue, from 1. 0 if it came with no packet.
    analysis::FrameNumber frame = 0;
    std::int64_t time = 0;
    Cause cause;
};

class QueueWatch final : public capture::Watcher {
public:
    QueueWatch(const CutOptions& cut, const TriggerOptions& trigger, const wire::Parser& parser,
               const capture::format::InterfaceDescription& link);

    void begin(std::int64_t start_time) override;
    bool try_lock() override { return claims_.load(std::memory_order_relaxed) == 0 && mutex_.try_lock(); }
    void unlock() override { mutex_.unlock(); }
    void measure_and_watch(std::span<const capture::Record> records,
                           std::span<std::uint32_t> lengths) override;
    void watch(std::span<const capture::Record> records) override;
    void advance(std::int64_t time) override;

    // For the recording thread.

    /// Those since the last call. They include the alarms of all packets that the thread has been shown.
    std::vector<Alarm> take_alarms();
    /// Of all packets so far, and how many those are.
    std::pair<analysis::Summary, std::uint64_t> summary();

    /// For any other thread.
    analysis::Meters meters();

private:
    /// Takes the mutex, and keeps the polling thread from taking it again before this thread has woken.
    std::unique_lock<std::mutex> claim();
    void watch_kept();
    void raise(const Alarm& alarm);

    PacketCutter cutter_;
    TriggerWatch watch_;
    std::vector<capture::Record> kept_;
    std::vector<Alarm> alarms_;
    std::mutex mutex_;
    alignas(64) std::atomic<int> claims_ = 0;
    std::atomic<bool> has_alarms_ = false;
};

}  // namespace rdmascope::extcap
