#include "dissector/analysis/connections/pauses.hpp"

#include <utility>

namespace rdmascope::analysis {
namespace {

/// A quantum is 512 bit times. Where the link's speed is unknown, the slowest that carries RoCE gives a
/// limit.
Nanoseconds pause_length(std::uint16_t quanta, std::uint64_t link_speed) {
    constexpr std::uint64_t bits_in_quantum = 512, slowest_link = 10'000'000'000;
    return static_cast<Nanoseconds>(quanta * bits_in_quantum * second /
                                    (link_speed != 0 ? link_speed : slowest_link));
}

}  // namespace

Event Pauses::end(const Open& open, Nanoseconds now, bool by_frame, std::uint64_t requests,
                  PauseSummary& summary) {
    // A port that sends another frame in time shows that it meant the pause to last until then.
    const bool is_measured = open.speed_is_known || (by_frame && now <= open.time.to);
    const event::Paused paused{.port = summary.port,
                               .priority = summary.priority,
                               .held = {open.time.from, std::clamp(now, open.time.from, open.time.to)},
                               .since = open.since,
                               .silent = is_measured && requests == open.requests,
                               .at_most = !open.speed_is_known};
    const Event event{paused, now, open.frame};
    summary.add(event, paused);
    return event;
}

void Pauses::note(const Step& step, std::uint64_t link_speed, std::uint64_t requests) {
    const wire::Pause& pause = step.packet.pause;
    const std::uint8_t priorities = pause.per_priority ? 8 : 1;
    for (std::uint8_t priority = 0; priority < priorities; ++priority) {
        if ((pause.priorities >> priority & 1) == 0) continue;
        std::pair key(pause.source, pause.per_priority ? priority : event::Paused::whole_link);
        if (queues_.size() >= most_queues && !queues_.contains(key)) key.first = {};
        Queue& queue = queues_.try_emplace(key, Queue{{key.first, key.second}}).first->second;

        const std::optional<Open> before = std::exchange(queue.open, std::nullopt);
        if (before) {
            step.events.push_back(end(*before, step.now, true, requests, queue.summary));
            if (const auto& paused = std::get<event::Paused>(step.events.back().what); paused.silent) {
                // Several priorities and ports may be paused at once.
                const auto [sum, until] = silent_time_;
                silent_time_ = {add_time(sum, elapsed(std::max(paused.held.from, until), paused.held.to)),
                                std::max(until, paused.held.to)};
            }
        }
        if (pause.quanta[priority] == 0) continue;
        const Nanoseconds since = before && step.now <= before->time.to ? before->since : step.now;
        const Nanoseconds until = add_time(step.now, pause_length(pause.quanta[priority], link_speed));
        queue.open = {step.frame, {step.now, until}, since, requests, link_speed != 0};
    }
}

std::vector<PauseSummary> Pauses::summaries(Nanoseconds now, std::uint64_t requests) const {
    std::vector<PauseSummary> all;
    for (const auto& [key, queue] : queues_) {
        PauseSummary summary = queue.summary;
        if (queue.open) end(*queue.open, now, false, requests, summary);
        if (summary.paused.count != 0) all.push_back(summary);
    }
    return all;
}

Events Pauses::still_open(Nanoseconds now, std::uint64_t requests) const {
    Events events;
    for (const auto& [key, queue] : queues_) {
        PauseSummary scratch = queue.summary;
        if (queue.open) events.push_back(end(*queue.open, now, false, requests, scratch));
    }
    return events;
}

}  // namespace rdmascope::analysis
