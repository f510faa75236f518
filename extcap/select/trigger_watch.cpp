#include "extcap/select/trigger_watch.hpp"

#include "dissector/analysis/recorder_marks.hpp"

namespace rdmascope::extcap {

std::string Cause::text() const {
    const std::string text = analysis::trigger_cause(own);
    return text.empty() && elsewhere ? analysis::unplaced_fault_cause(*elsewhere) : text;
}

TriggerWatch::TriggerWatch(const TriggerOptions& options, const wire::Parser& parser)
    : flags_(options.flags),
      faults_trigger_(options.faults),
      is_endless_(options.is_endless),
      board_(options.board),
      analyser_(parser, engine_options()) {}

analysis::Options TriggerWatch::engine_options() {
    analysis::Options options{.is_endless = is_endless_};
    if (!faults_trigger_ && board_ == nullptr) return options;
    options.on_event = [this](const analysis::Event& event) {
        if (const auto kind = watch_.judge(event))
            faults_.emplace_back(*kind, event, analyser_.engine().ends_of(event));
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
    const auto due = std::stable_partition(faults_.begin(), faults_.end(), [&](const analysis::Fault& fault) {
        return fault.event.frame > frame;
    });
    for (const analysis::Fault& fault : std::span(due, faults_.end())) {
        if (!faults_trigger_) break;
        // Readers heed a comment only on a frame that has a flow, or is a pause frame.
        const analysis::FlowId flow = fault.event.flow;
        const bool is_here = flow != 0 ? flow == result.flow || flow == result.requester
                                       : result.flags.has(analysis::Flag::pause);
        std::optional<analysis::FindingKind>& first = is_here ? cause.own.fault : cause.elsewhere;
        first = first.value_or(fault.kind);
    }
    post({due, faults_.end()}, static_cast<bool>(cause));
    faults_.erase(due, faults_.end());
    return cause;
}

Cause TriggerWatch::take_unplaced() {
    Cause cause;
    if (faults_trigger_ && !faults_.empty()) cause.elsewhere = faults_.front().kind;
    post(faults_, faults_trigger_);
    faults_.clear();
    return cause;
}

void TriggerWatch::post(std::span<const analysis::Fault> faults, bool is_trigger) {
    if (board_ == nullptr) return;
    const analysis::Fault* previous = nullptr;
    for (const analysis::Fault& fault : faults) {
        // A NAK is a fault by its flag. Mostly the rules have just told of it, and have said more.
        const bool is_told = previous != nullptr && previous->event.frame == fault.event.frame &&
                             fault.event.as<analysis::event::Flagged>() != nullptr &&
                             fault.severity <= previous->severity;
        if (!is_told) board_->post(fault, is_trigger);
        previous = &fault;
    }
}

void TriggerWatch::post_meters(bool is_last) {
    if (board_ == nullptr || !board_->wants_meters()) return;
    const auto now = std::chrono::steady_clock::now();
    if (now < next_meters_ && !is_last) return;
    next_meters_ = now + std::chrono::seconds(1);
    board_->put_meters(analyser_.engine().meters());
}

}  // namespace rdmascope::extcap
