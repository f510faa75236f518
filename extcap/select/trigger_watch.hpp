// Runs the analysis, and tells which packets are triggers.
#pragma once

#include "dissector/analysis/findings/fault_watch.hpp"
#include "extcap/select/batch_analyser.hpp"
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
    void begin(std::int64_t start_time) { watch_ = analysis::FaultWatch(start_time); }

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

    BatchAnalyser& analyser() { return analyser_; }

private:
    struct Fault {
        analysis::FindingKind kind{};
        analysis::FrameNumber frame = 0;
        analysis::FlowId flow = 0;
    };

    analysis::Options engine_options(bool wants_faults);
    Cause take_cause(analysis::FrameNumber frame, const analysis::Result& result);

    analysis::Flags flags_;
    analysis::FaultWatch watch_{0};
    /// Those that the engine has told of, and that have not fired yet.
    std::vector<Fault> faults_;
    BatchAnalyser analyser_;
};

}  // namespace rdmascope::extcap
