#include "extcap/select/flight_recorder.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "dissector/analysis/recorder_marks.hpp"
#include "dissector/analysis/summaries/stored_runs.hpp"

namespace rdmascope::extcap {
namespace {

constexpr std::int64_t end_of_time = std::numeric_limits<std::int64_t>::max();

/// A file's own timestamps may be anything.
std::int64_t saturated_sum(std::int64_t time, std::int64_t duration) {
    return std::min(time, end_of_time - duration) + duration;
}

}  // namespace

FlightRecorder::FlightRecorder(TriggerOptions options, std::size_t memory_bytes, const capture::Feed& feed,
                               const wire::Parser& parser, Sink& next)
    : options_(std::move(options)),
      feed_(feed),
      analyser_(feed, parser, engine_options()),
      watch_(feed.start_time()),
      outlet_(next),
      summary_(feed),
      past_(memory_bytes, {}),
      live_(feed.is_live()) {}

analysis::Options FlightRecorder::engine_options() {
    analysis::Options options;
    if (options_.faults) options.on_event = [this](const analysis::Event& event) { note_fault(event); };
    return options;
}

void FlightRecorder::note_fault(const analysis::Event& event) {
    if (const auto kind = watch_.judge(event)) faults_.push_back({*kind, event.frame, event.flow});
}

/// Why the frame is a trigger; empty if it is none. The engine may be some frames ahead, and its faults wait
/// for them.
std::string FlightRecorder::take_cause(analysis::FrameNumber frame, const analysis::Result& result) {
    analysis::RecordedTrigger trigger;
    for (const analysis::FlagDefinition& definition : analysis::flag_definitions) {
        if (result.flags.has(definition.flag) && options_.flags.has(definition.flag))
            trigger.flags.set(definition.flag);
    }
    std::optional<analysis::FindingKind> elsewhere;
    std::erase_if(faults_, [&](const Fault& fault) {
        if (fault.frame > frame) return false;
        const bool is_here = fault.flow == result.flow || (fault.flow != 0 && fault.flow == result.requester);
        std::optional<analysis::FindingKind>& first = is_here ? trigger.fault : elsewhere;
        first = first.value_or(fault.kind);
        return true;
    });
    const std::string cause = analysis::trigger_cause(trigger);
    return cause.empty() && elsewhere ? analysis::unplaced_fault_cause(*elsewhere) : cause;
}

analysis::OptionValues FlightRecorder::summarise(const capture::ClosingFile& file) {
    analysis::StoredSummary stored{.summary = analyser_.engine().summary(),
                                   .seen_packets = analyser_.frame_count(),
                                   .triggers = triggers_};
    // A full file, or the last window that was asked for, says nothing of how the traffic ended.
    if (!file.is_last || satisfied()) leave_open(stored.summary);
    return summary_.pack(std::move(stored), file);
}

void FlightRecorder::write(std::span<const capture::Record> records) {
    while (!records.empty()) {
        const std::int64_t next_request = serve_requests(records.front().time);
        const auto end = next_request == end_of_time
                             ? records.end()
                             : std::ranges::find_if(records, [&](const capture::Record& record) {
                                   return record.time >= next_request;
                               });
        write_run({records.begin(), end});
        records = {end, records.end()};
    }
}

template <class Cut>
void FlightRecorder::analyse(std::span<const capture::Record> records, Cut cut) {
    const auto no_trigger = [&](const capture::Record& record) {
        if (window_end_) [[unlikely]] {
            take(cut(record), {});
        } else {
            remember(cut(record));
        }
    };
    analyser_.skim(
        records, no_trigger,
        [&](const capture::Record& record, const analysis::Frame& frame, const analysis::Result& result) {
            if (result.flags.any_of(options_.flags) || !faults_.empty()) [[unlikely]] {
                take(cut(record), take_cause(frame.number, result));
            } else {
                no_trigger(record);
            }
        });
}

/// For packets that no request falls between.
void FlightRecorder::write_run(std::span<const capture::Record> records) {
    if (live_) {
        analyse(records, std::identity());
    } else {
        analyse(records, [this](const capture::Record& record) { return feed_.cut(record); });
    }
    outlet_.flush();
    latest_time_ = records.back().time;
    forget_old(latest_time_);
    if (!accepts_triggers() && !in_window(latest_time_)) done_ = true;
}

void FlightRecorder::idle(std::int64_t time) {
    serve_requests(std::max(time, latest_time_));
    // A file's clock moves only with its packets.
    if (live_) analyser_.advance(time);
    if (!faults_.empty() && accepts_triggers())
        open_window(std::max(time, latest_time_), analysis::unplaced_fault_cause(faults_.front().kind), true);
    faults_.clear();
    if (!accepts_triggers() && !in_window(time)) done_ = true;
    outlet_.next().idle(time);
}

void FlightRecorder::finish() {
    serve_requests(end_of_time);
    past_.publish();
    for (capture::Record oldest; past_.front(oldest);) forget(oldest);
    outlet_.next().finish();
}

bool FlightRecorder::in_window(std::int64_t time) const {
    return window_end_ &&
           (options_.after.unit == Extent::Unit::packets ? *window_end_ > 0 : time <= *window_end_);
}

bool FlightRecorder::too_old(std::uint64_t packets_back, std::int64_t time, std::int64_t now) const {
    const Extent& before = options_.before;
    return before.unit == Extent::Unit::packets ? packets_back > static_cast<std::uint64_t>(before.amount)
                                                : saturated_sum(time, before.amount) < now;
}

void FlightRecorder::take(const capture::Record& record, const std::string& cause) {
    if (!cause.empty() && accepts_triggers()) {
        open_window(record.time, cause, false);
        pass(record);
    } else if (in_window(record.time)) {
        if (options_.after.unit == Extent::Unit::packets) window_end_ = window_end_.value_or(1) - 1;
        pass(record);
    } else {
        window_end_.reset();
        remember(record);
    }
}

inline void FlightRecorder::remember(const capture::Record& record) {
    while (!past_.push(record)) [[unlikely]] {
            past_.publish();
            capture::Record oldest;
            const bool any = past_.front(oldest);
            any ? forget(oldest) : outlet_.leave_out(record);
            past_.release();
            squeezed_out_ = any ? oldest.time : record.time;
            if (!any) return;
        }
    ++remembered_;
}

inline void FlightRecorder::forget(const capture::Record& oldest) {
    outlet_.leave_out(oldest);
    past_.pop();
    --remembered_;
}

void FlightRecorder::forget_old(std::int64_t now) {
    past_.publish();
    const std::uint64_t before = remembered_;
    for (capture::Record oldest; past_.front(oldest) && too_old(remembered_, oldest.time, now);)
        forget(oldest);
    past_.release();
    if (remembered_ != before) squeezed_out_.reset();
}

void FlightRecorder::request(std::string cause, std::int64_t time) {
    const std::lock_guard lock(mutex_);
    enqueue(std::move(cause), time);
}

void FlightRecorder::answer_bells() {
    for (const auto& entry : bells_) {
        if (!entry.first->has_rung()) continue;
        const std::lock_guard lock(mutex_);
        // Set first, so that the recording thread always sees either the ring or the request.
        has_requests_ = true;
        entry.first->answer([&](std::int64_t time) { enqueue(entry.second, time); });
    }
}

/// The caller holds the mutex.
void FlightRecorder::enqueue(std::string cause, std::int64_t time) {
    // A file's packets have another clock, so there it fires at once.
    if (!live_) time = std::numeric_limits<std::int64_t>::min();
    requests_.insert(std::ranges::upper_bound(requests_, time, {}, &Request::time), {std::move(cause), time});
    has_requests_ = true;
}

/// Returns the time of the first request that is not due yet, or the end of time.
std::int64_t FlightRecorder::serve_requests(std::int64_t until) {
    answer_bells();
    while (has_requests_) {
        std::unique_lock lock(mutex_);
        has_requests_ = !requests_.empty();
        if (requests_.empty()) break;
        if (requests_.front().time > until) return requests_.front().time;
        const Request due = std::move(requests_.front());
        requests_.pop_front();
        lock.unlock();
        if (accepts_triggers()) open_window(std::max(due.time, latest_time_), due.cause, true);
    }
    return end_of_time;
}

/// Passes on the past, and leaves the trigger's comment for the packet that comes next, or for the last of
/// them.
void FlightRecorder::open_window(std::int64_t time, std::string_view cause, bool on_last_remembered) {
    forget_old(time);
    if (squeezed_out_ && !too_old(remembered_ + 1, *squeezed_out_, time)) capture::add(short_windows_, 1);
    squeezed_out_.reset();
    if (std::exchange(left_out_before_window_, outlet_.left_out()) != outlet_.left_out())
        capture::add(windows_, 1);
    capture::add(triggers_, 1);

    const auto pass_remembered = [&](std::uint64_t but) {
        for (capture::Record oldest; remembered_ > but && past_.front(oldest); past_.pop(), --remembered_)
            pass(oldest);
    };
    pass_remembered(on_last_remembered ? 1 : 0);
    const std::string comment = analysis::trigger_comment(cause);
    // On a silent link the same cause may come again and again before any packet does.
    if (std::ranges::find(comments_, comment) == comments_.end()) comments_.push_back(comment);
    pass_remembered(0);
    outlet_.flush();
    past_.release();
    const Extent& after = options_.after;
    window_end_ = after.unit == Extent::Unit::packets ? after.amount : saturated_sum(time, after.amount);
}

void FlightRecorder::pass(const capture::Record& record) {
    summary_.count_passed(outlet_.left_out());
    const bool mark = marked_ != outlet_.left_out() && analyser_.has_bth(record);
    if (!mark && comments_.empty()) return outlet_.pass(record);

    capture::format::Buffer options(record.options.begin(), record.options.end());
    if (mark) {
        const std::uint64_t omitted = outlet_.left_out() - std::exchange(marked_, outlet_.left_out());
        capture::format::append_comment(options, analysis::omission_comment(omitted));
    }
    for (const std::string& comment : std::exchange(comments_, {}))
        capture::format::append_comment(options, comment);
    outlet_.pass_with_options(record, options);
}

}  // namespace rdmascope::extcap
