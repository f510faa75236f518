// The recording thread's view of the queues that are analysed on their polling threads.
#pragma once

#include <deque>

#include "extcap/select/queue_watch.hpp"

namespace rdmascope::extcap {

/// Follows each queue's packets in order, and so knows which of them an alarm means.
class WatchedQueues {
public:
    /// They outlast it.
    explicit WatchedQueues(std::deque<QueueWatch>& watches);

    std::uint32_t count() const { return queues_.size(); }

    /// Call it before packets are passed. Returns the alarms that came with no packet.
    std::vector<Alarm> collect_alarms();
    /// Of the first alarm whose packet has not been passed; else the end of time.
    std::int64_t next_alarm_time() const;

    /// Moves on by one packet, and returns why that is a trigger.
    Cause pass_one(std::uint32_t queue) {
        Queue& own = queues_[queue];
        ++own.passed;
        if (own.alarms.empty() || own.alarms.front().frame != own.passed) [[likely]]
            return {};
        const Cause cause = own.alarms.front().cause;
        own.alarms.pop_front();
        return cause;
    }
    /// Moves on, and drops the alarms on the way.
    void pass_over(std::uint32_t queue, std::uint64_t packets);

    /// Of all queues, with frames numbered as in FramePlaces; and the number of their packets.
    std::pair<analysis::Summary, std::uint64_t> summary() const;

private:
    struct Queue {
        QueueWatch* watch;
        std::uint64_t passed = 0;
        std::deque<Alarm> alarms;
    };

    std::vector<Queue> queues_;
};

}  // namespace rdmascope::extcap
