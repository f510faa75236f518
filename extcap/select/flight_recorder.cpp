#include "extcap/select/flight_recorder.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "dissector/analysis/recorder_marks.hpp"
#include "dissector/analysis/summaries/stored_runs.hpp"

namespace rdmascope::extcap {
namespace {

using capture::end_of_time;
using capture::saturated_sum;

/// How much longer than --before a packet may wait in the feed's buffer, to be left out with its bundle.
constexpr std::int64_t longest_bundling = 100'000'000;
/// It bounds the work of one offer.
constexpr std::size_t most_offered_bundles = 256;

}  // namespace

FlightRecorder::FlightRecorder(TriggerOptions options, std::size_t memory_bytes, const capture::Feed& feed,
                               const wire::Parser& parser, std::deque<QueueWatch>& watches, Sink& next)
    : options_(std::move(options)),
      feed_(feed),
      parser_(parser),
      queues_(watches),
      own_watch_(watches.empty() ? std::make_unique<TriggerWatch>(options_, parser) : nullptr),
      outlet_(next),
      summary_(feed, std::max(queues_.count(), 1U)),
      past_(memory_bytes, {}),
      live_(feed.is_live()) {
    if (own_watch_) own_watch_->begin(feed.start_time());
}

analysis::OptionValues FlightRecorder::summarise(const capture::ClosingFile& file) {
    analysis::StoredSummary stored{.triggers = triggers_};
    if (own_watch_) {
        stored.summary = own_watch_->analyser().engine().summary();
        stored.seen_packets = own_watch_->analyser().frame_count();
    } else {
        std::tie(stored.summary, stored.seen_packets) = queues_.summary();
    }
    // A full file, or the last window that was asked for, says nothing of how the traffic ended.
    if (!file.is_last || satisfied()) leave_open(stored.summary);
    return summary_.pack(std::move(stored), file);
}

void FlightRecorder::write(std::span<const capture::Record> records) {
    collect_alarms();
    while (!records.empty()) {
        serve_requests(records.front().time);
        const std::int64_t next_request = requests_.next_time();
        const auto end = next_request == end_of_time
                             ? records.end()
                             : std::ranges::find_if(records, [&](const capture::Record& record) {
                                   return record.time >= next_request;
                               });
        if (end != records.begin()) write_run({records.begin(), end});
        records = {end, records.end()};
    }
}

/// Leaves out whole bundles that no window can reach. So most packets cost this thread nothing.
capture::Uptake FlightRecorder::offer(const capture::Backlog& backlog) {
    quiet_until_ = 0;
    if (own_watch_ || in_window(latest_time_)) return {};
    // In this order: a bundle that came later might have an alarm that is not known yet.
    const std::size_t offered = std::min(backlog.buffer.bundle_count(), most_offered_bundles);
    const std::int64_t next_trigger = next_trigger_time();
    const std::size_t count =
        count_useless(backlog.buffer, offered, std::min(next_trigger, backlog.complete_until));
    if (count != 0) {
        window_end_.reset();
        forget_all();
    }
    for (std::size_t i = 0; i < count; ++i) {
        const capture::Bundle bundle = backlog.buffer.bundle(i);
        queues_.pass_over(backlog.interface_id, bundle.packets);
        summary_.places().leave_out(backlog.interface_id, bundle.packets);
        outlet_.leave_out(bundle.packets, 0, bundle.dropped);
    }
    if (next_trigger != end_of_time || !accepts_triggers()) return {count};
    // A stopped feed gives end_of_time. That is not a real time, so files must not rotate by it.
    if (backlog.complete_until != end_of_time) quiet_until_ = backlog.complete_until;
    const std::int64_t before = options_.before.unit == Extent::Unit::packets ? 0 : options_.before.amount;
    return {count, backlog.complete_until - before - longest_bundling};
}

void FlightRecorder::collect_alarms() {
    for (const Alarm& alarm : queues_.collect_alarms()) requests_.add(alarm.cause.text(), alarm.time);
}

std::int64_t FlightRecorder::next_trigger_time() {
    collect_alarms();
    return accepts_triggers() ? std::min(queues_.next_alarm_time(), requests_.next_time()) : end_of_time;
}

/// Of the oldest bundles. Other queues' packets only push them further into the past.
std::size_t FlightRecorder::count_useless(const capture::BlockBuffer& buffer, std::size_t offered,
                                          std::int64_t earliest_trigger) const {
    std::size_t earlier = 0;
    std::uint64_t packets_after = 0;
    for (; earlier < offered && buffer.bundle(earlier).latest_time < earliest_trigger; ++earlier)
        packets_after += buffer.bundle(earlier).packets;
    for (std::size_t i = 0; i < earlier; ++i) {
        const capture::Bundle bundle = buffer.bundle(i);
        packets_after -= bundle.packets;
        // By the packets' own clock, which may lag behind the system's.
        if (!too_old(packets_after + 1, bundle.latest_time, buffer.bundle(earlier - 1).latest_time)) return i;
    }
    return earlier;
}

template <class Cut>
void FlightRecorder::analyse(TriggerWatch& watch, std::span<const capture::Record> records, Cut cut) {
    watch.analyser().learn_links(feed_);
    watch.watch(
        records, [&](const capture::Record& record) { take(cut(record)); },
        [&](const capture::Record& record, analysis::FrameNumber, const Cause& cause) {
            take_trigger(cut(record), cause);
        });
}

/// For packets that no request falls between.
void FlightRecorder::write_run(std::span<const capture::Record> records) {
    if (!own_watch_) {
        for (const capture::Record& record : records) {
            const Cause cause = queues_.pass_one(queue_of(record));
            cause ? take_trigger(record, cause) : take(record);
        }
    } else if (live_) {
        analyse(*own_watch_, records, std::identity());
    } else {
        analyse(*own_watch_, records, [this](const capture::Record& record) { return feed_.cut(record); });
    }
    outlet_.flush();
    latest_time_ = records.back().time;
    forget_old(latest_time_);
    if (!accepts_triggers() && !in_window(latest_time_)) done_ = true;
}

void FlightRecorder::idle(std::int64_t time) {
    collect_alarms();
    serve_requests(std::max(time, latest_time_));
    if (own_watch_) {
        // A file's clock moves only with its packets.
        if (live_) own_watch_->analyser().advance(time);
        if (const Cause cause = own_watch_->take_unplaced(); cause && accepts_triggers())
            open_window(std::max(time, latest_time_), cause.text(), true);
        own_watch_->post_meters(false);
    }
    if (!accepts_triggers() && !in_window(time)) done_ = true;
    if (!is_summarised_) summary_.places().forget_first(std::numeric_limits<std::uint64_t>::max());
    outlet_.next().idle(std::max(time, quiet_until_));
}

void FlightRecorder::finish() {
    collect_alarms();
    serve_requests(end_of_time);
    forget_all();
    if (own_watch_) own_watch_->post_meters(true);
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

inline void FlightRecorder::take(const capture::Record& record) {
    if (window_end_ && in_window(record.time)) [[unlikely]] {
        if (options_.after.unit == Extent::Unit::packets) --*window_end_;
        pass(record);
    } else {
        window_end_.reset();
        remember(record);
    }
}

void FlightRecorder::take_trigger(const capture::Record& record, const Cause& cause) {
    if (!accepts_triggers()) return take(record);
    open_window(record.time, cause.text(), false);
    pass(record);
}

inline void FlightRecorder::leave_out(const capture::Record& record) {
    summary_.places().leave_out(queue_of(record), 1);
    outlet_.leave_out(1, interface_of(record), record.dropped_before);
}

inline void FlightRecorder::remember(const capture::Record& record) {
    while (!past_.push(record)) [[unlikely]] {
            past_.publish();
            capture::Record oldest;
            const bool any = past_.front(oldest);
            any ? forget(oldest) : leave_out(record);
            past_.release();
            squeezed_out_ = any ? oldest.time : record.time;
            if (!any) return;
        }
    ++remembered_;
}

inline void FlightRecorder::forget(const capture::Record& oldest) {
    leave_out(oldest);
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

void FlightRecorder::forget_all() {
    past_.publish();
    for (capture::Record oldest; past_.front(oldest);) forget(oldest);
    past_.release();
    squeezed_out_.reset();
}

void FlightRecorder::serve_requests(std::int64_t until) {
    while (const auto due = requests_.take_due(until)) {
        if (accepts_triggers()) open_window(std::max(due->time, latest_time_), due->cause, true);
    }
}

/// Passes on the past, and leaves the trigger's comment for the packet that comes next, or for the last of
/// them.
void FlightRecorder::open_window(std::int64_t time, std::string_view cause, bool on_last_remembered) {
    forget_old(time);
    if (squeezed_out_ && !too_old(remembered_ + 1, *squeezed_out_, time)) capture::add(short_windows_, 1);
    squeezed_out_.reset();
    if (std::exchange(left_out_before_window_, outlet_.left_out()) != outlet_.left_out())
        capture::add(windows_, 1);
    {
        const std::lock_guard lock(latest_mutex_);
        latest_trigger_ = {std::string(cause), time};
    }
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

void FlightRecorder::pass(capture::Record record) {
    summary_.places().pass(queue_of(record));
    record.interface_id = interface_of(record);
    const auto has_bth = [&] {
        wire::Packet packet;
        const auto link_type = static_cast<wire::LinkType>(feed_.description(record.interface_id).link_type);
        return parser_.parse(link_type, record.data, packet) == wire::Content::transport;
    };
    const bool mark = marked_ != outlet_.left_out() && has_bth();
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
