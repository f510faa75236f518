#include "extcap/select/flight_recorder.hpp"

#include <algorithm>
#include <utility>

#include "dissector/analysis/recorder_marks.hpp"

namespace rdmascope::extcap {
namespace {

constexpr std::int64_t end_of_time = std::numeric_limits<std::int64_t>::max();

std::string names(analysis::Flags flags, analysis::Flags wanted) {
    std::string text;
    for (const analysis::FlagDefinition& definition : analysis::flag_definitions) {
        if (!flags.has(definition.flag) || !wanted.has(definition.flag)) continue;
        text.append(text.empty() ? "" : ", ").append(definition.name);
    }
    return text;
}

/// A file's own timestamps may be anything.
std::int64_t saturated_sum(std::int64_t time, std::int64_t duration) {
    return std::min(time, end_of_time - duration) + duration;
}

}  // namespace

FlightRecorder::FlightRecorder(TriggerOptions options, std::size_t memory_bytes, const capture::Feed& feed,
                               const wire::Parser& parser, Sink& next)
    : options_(std::move(options)),
      analyser_(feed, parser),
      outlet_(next),
      past_(memory_bytes, {}),
      live_(feed.is_live()) {}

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

/// For packets that no request falls between.
void FlightRecorder::write_run(std::span<const capture::Record> records) {
    analyser_.for_each_flags(records, [&](const capture::Record& record, analysis::Flags flags) {
        if (window_end_ || flags.any_of(options_.flags)) [[unlikely]] {
            take(record, flags);
        } else {
            remember(record);
        }
    });
    outlet_.flush();
    latest_time_ = records.back().time;
    forget_old(latest_time_);
    if (!accepts_triggers() && !in_window(latest_time_)) done_ = true;
}

void FlightRecorder::idle(std::int64_t time) {
    serve_requests(std::max(time, latest_time_));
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

void FlightRecorder::take(const capture::Record& record, analysis::Flags flags) {
    if (flags.any_of(options_.flags) && accepts_triggers()) {
        open_window(record.time, names(flags, options_.flags), false);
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
    const std::string comment = std::string("rdmadump trigger: ").append(cause);
    // On a silent link the same cause may come again and again before any packet does.
    if (std::ranges::find(comments_, comment) == comments_.end()) comments_.push_back(comment);
    pass_remembered(0);
    outlet_.flush();
    past_.release();
    const Extent& after = options_.after;
    window_end_ = after.unit == Extent::Unit::packets ? after.amount : saturated_sum(time, after.amount);
}

void FlightRecorder::pass(const capture::Record& record) {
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
