#include "extcap/select/trigger_requests.hpp"

#include <algorithm>

#include "capture/system/time.hpp"

namespace rdmascope::extcap {

void TriggerRequests::add(std::string cause, std::int64_t time) {
    const std::lock_guard lock(mutex_);
    enqueue(std::move(cause), time);
}

void TriggerRequests::answer_bells() {
    for (const auto& entry : bells_) {
        if (!entry.first->has_rung()) continue;
        const std::lock_guard lock(mutex_);
        // Set first, so that the recording thread always sees either the ring or the request.
        has_requests_ = true;
        entry.first->answer([&](std::int64_t time) { enqueue(entry.second, time); });
    }
}

void TriggerRequests::enqueue(std::string cause, std::int64_t time) {
    if (!live_) time = std::numeric_limits<std::int64_t>::min();
    requests_.insert(std::ranges::upper_bound(requests_, time, {}, &Request::time), {std::move(cause), time});
    has_requests_ = true;
}

std::int64_t TriggerRequests::next_time() {
    answer_bells();
    if (!has_requests_) return capture::end_of_time;
    const std::lock_guard lock(mutex_);
    has_requests_ = !requests_.empty();
    return requests_.empty() ? capture::end_of_time : requests_.front().time;
}

std::optional<TriggerRequests::Request> TriggerRequests::take_due(std::int64_t now) {
    answer_bells();
    if (!has_requests_) return std::nullopt;
    const std::lock_guard lock(mutex_);
    if (requests_.empty() || requests_.front().time > now) return std::nullopt;
    Request due = std::move(requests_.front());
    requests_.pop_front();
    return due;
}

}  // namespace rdmascope::extcap
