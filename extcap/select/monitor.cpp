#include "extcap/select/monitor.hpp"

namespace rdmascope::extcap {

Monitor::Monitor(const TriggerOptions& options, const capture::Feed& feed, const wire::Parser& parser,
                 bool are_queues_watched, Sink& next)
    : feed_(feed),
      own_watch_(are_queues_watched ? nullptr : std::make_unique<TriggerWatch>(options, parser)),
      outlet_(next) {
    if (own_watch_) own_watch_->begin(feed.start_time());
}

void Monitor::write(std::span<const capture::Record> records) {
    if (own_watch_) {
        own_watch_->analyser().learn_links(feed_);
        const auto pass = [this](const capture::Record& record, const auto&...) {
            outlet_.pass(feed_.cut(record));
        };
        own_watch_->watch(records, pass, pass);
    } else {
        for (capture::Record record : records) {
            record.interface_id = 0;
            outlet_.pass(record);
        }
    }
    outlet_.flush();
}

capture::Uptake Monitor::offer(const capture::Backlog& backlog) {
    if (own_watch_) return {};
    return outlet_.next().offer({backlog.buffer, 0, backlog.is_alone, backlog.complete_until});
}

void Monitor::idle(std::int64_t time) {
    if (own_watch_) {
        // A file's clock moves only with its packets.
        if (feed_.is_live()) own_watch_->analyser().advance(time);
        own_watch_->take_unplaced();
        own_watch_->post_meters(false);
    }
    outlet_.next().idle(time);
}

void Monitor::finish() {
    if (own_watch_) own_watch_->post_meters(true);
    outlet_.next().finish();
}

}  // namespace rdmascope::extcap
