// Runs the analysis, tells which packets are triggers, and posts the faults.
#pragma once

#include <chrono>

#include "extcap/select/batch_analyser.hpp"
#include "extcap/select/fault_board.hpp"
#include "extcap/select/trigger.hpp"

namespace rdmascope::extcap {

/// Why a packet is a trigger. It is false if the packet is none.
struct Cause {
    analysis::RecordedTrigger own;
    /// A fault that came to light at this packet, and is another connection's.
    std::optional<analysis::FindingKind> elsewhere;

    explicit operator bool() const { return own.flags.any() || own.fault || elsewhere; }
    std::string text() const;
};

class TriggerWatch {
public:
    TriggerWatch(const TriggerOptions& options, const wire::Parser& parser);
    TriggerWatch(const TriggerWatch&) = delete;
    TriggerWatch& operator=(const TriggerWatch&) = delete;

    /// Before the first packet.
    void begin(std::int64_t start_time) { watch_ = analysis::FaultWatch(start_time, is_endless_); }

    /// For each record in order, calls no_trigger(record) or trigger(record, frame number, cause).
    template <class NoTrigger, class Trigger>
    void watch(std::span<const capture::Record> records, NoTrigger&& no_trigger, Trigger&& trigger) {
        analyser_.skim(
            records, no_trigger,
            [&](const capture::Record& record, const analysis::Frame& frame, const analysis::Result& result) {
                if (result.flags.any_of(flags_) || !faults_.empty()) [[unlikely]] {
                    if (const Cause cause = take_cause(frame.number, result)) {
                        trigger(record, frame.number, cause);
                        return;
                    }
                }
                no_trigger(record);
            });
    }

    /// Takes the faults that no packet has fired, such as a silence that advance() found.
    Cause take_unplaced();
    /// On the recording thread: gives the board its meters, once a second and after the last packet.
    void post_meters(bool is_last);

    BatchAnalyser& analyser() { return analyser_; }

private:
    analysis::Options engine_options();
    void post(std::span<const analysis::Fault> faults, bool is_trigger);
    Cause take_cause(analysis::FrameNumber frame, const analysis::Result& result);

    analysis::Flags flags_;
    bool faults_trigger_;
    bool is_endless_;
    FaultBoard* board_;
    std::chrono::steady_clock::time_point next_meters_;
    analysis::FaultWatch watch_{0, false};
    /// Those that the engine has told of, and that have not fired yet.
    std::vector<analysis::Fault> faults_;
    BatchAnalyser analyser_;
};

}  // namespace rdmascope::extcap
