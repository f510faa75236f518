#include "extcap/select/trigger_watch.hpp"

#include "dissector/analysis/recorder_marks.hpp"

namespace rdmascope::extcap {

std::string Cause::text() const {
    const std::string text = analysis::trigger_cause(own);
    return text.empty() && elsewhere ? analysis::unplaced_fault_cause(*elsewhere) : text;
}

TriggerWatch::TriggerWatch(const TriggerOptions& options, const wire::Parser& parser)
    : flags_(options.flags), analyser_(parser, engine_options(options.faults)) {}

analysis::Options TriggerWatch::engine_options(bool wants_faults) {
    analysis::Options options;
    if (!wants_faults) return options;
    options.on_event = [this](const analysis::Event& event) {
        if (const auto kind = watch_.judge(event)) faults_.push_back({*kind, event.frame, event.flow});
    };
    return options;
}

/// The engine may be some frames ahead, and its faults wait for them.
Cause TriggerWatch::take_cause(analysis::FrameNumber frame, const analysis::Result& result) {
    Cause cause;
    for (const analysis::FlagDefinition& definition : analysis::flag_definitions) {
        if (result.flags.has(definition.flag) && flags_.has(definition.flag))
            cause.own.flags.set(definition.flag);
    }
    std::erase_if(faults_, [&](const Fault& fault) {
        if (fault.frame > frame) return false;
        // Readers heed a comment only on a frame that has a flow, or is a pause frame.
        const bool is_here = fault.flow != 0 ? fault.flow == result.flow || fault.flow == result.requester
                                             : result.flags.has(analysis::Flag::pause);
        std::optional<analysis::FindingKind>& first = is_here ? cause.own.fault : cause.elsewhere;
        first = first.value_or(fault.kind);
        return true;
    });
    return cause;
}

Cause TriggerWatch::take_unplaced() {
    Cause cause;
    if (!faults_.empty()) cause.elsewhere = faults_.front().kind;
    faults_.clear();
    return cause;
}

}  // namespace rdmascope::extcap
