#include "dissector/analysis/connections/pauses.hpp"

#include "dissector/analysis/sequence/psn.hpp"

namespace rdmascope::analysis {
namespace {

/// A quantum is 512 bit times and the link's speed is unknown, so take the slowest that carries RoCE, 10
/// Gb/s.
Nanoseconds longest_pause(std::uint16_t quanta) { return quanta * Nanoseconds{512} / 10; }

void update(PausedQueue& queue, std::uint16_t quanta, FrameNumber frame, Nanoseconds now,
            std::uint64_t requests) {
    if (queue.open && now <= queue.expires) {
        queue.refresh = elapsed(queue.open->to, now);
        if (requests == queue.requests_then) queue.silent = add_time(queue.silent, queue.refresh);
        queue.open->to = now;
        if (quanta == 0) queue.refresh = 0;
    }
    if (queue.open && (quanta == 0 || now > queue.expires)) {
        queue.paused = queue.total();
        queue.open.reset();
    }
    if (quanta == 0) return;
    if (!queue.open) {
        queue.open = {now, now};
        queue.refresh = 0;
    }
    queue.expires = now + longest_pause(quanta);
    queue.requests_then = requests;
    ++queue.paused.count;
    queue.paused.cite(frame);
}

}  // namespace

Tally PausedQueue::total() const {
    Tally sum = paused;
    if (open) sum.lose({open->from, open->to + refresh});
    return sum;
}

void Pauses::note(const wire::Pause& pause, FrameNumber frame, Nanoseconds now, std::uint64_t requests) {
    const std::uint8_t priorities = pause.per_priority ? 8 : 1;
    for (std::uint8_t priority = 0; priority < priorities; ++priority) {
        if ((pause.priorities >> priority & 1) == 0) continue;
        Key key{pause.source, pause.per_priority ? priority : whole_link};
        if (queues_.size() >= most_queues && !queues_.contains(key)) key.first = {};
        update(queues_[key], pause.quanta[priority], frame, now, requests);
    }
}

}  // namespace rdmascope::analysis
