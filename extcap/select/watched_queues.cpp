#include "extcap/select/watched_queues.hpp"

#include "dissector/analysis/shards/merge.hpp"
#include "extcap/select/frame_places.hpp"

namespace rdmascope::extcap {

WatchedQueues::WatchedQueues(std::deque<QueueWatch>& watches) {
    for (QueueWatch& watch : watches) queues_.push_back({&watch});
}

std::vector<Alarm> WatchedQueues::collect_alarms() {
    std::vector<Alarm> unplaced;
    for (Queue& queue : queues_) {
        for (const Alarm& alarm : queue.watch->take_alarms())
            alarm.frame != 0 ? queue.alarms.push_back(alarm) : unplaced.push_back(alarm);
    }
    return unplaced;
}

std::int64_t WatchedQueues::next_alarm_time() const {
    std::int64_t time = capture::end_of_time;
    for (const Queue& queue : queues_) {
        if (!queue.alarms.empty()) time = std::min(time, queue.alarms.front().time);
    }
    return time;
}

void WatchedQueues::pass_over(std::uint32_t queue, std::uint64_t packets) {
    Queue& own = queues_[queue];
    own.passed += packets;
    while (!own.alarms.empty() && own.alarms.front().frame <= own.passed) own.alarms.pop_front();
}

std::pair<analysis::Summary, std::uint64_t> WatchedQueues::summary() const {
    if (count() == 1) return queues_.front().watch->summary();
    std::vector<analysis::Summary> shards;
    std::uint64_t packets = 0;
    for (std::uint32_t queue = 0; queue < count(); ++queue) {
        auto [shard, seen] = queues_[queue].watch->summary();
        shard.renumber_frames(
            [&](analysis::FrameNumber frame) { return FramePlaces::in_run(frame, queue, count()); });
        shards.push_back(std::move(shard));
        packets += seen;
    }
    return {analysis::merge_shards(std::move(shards)), packets};
}

}  // namespace rdmascope::extcap
