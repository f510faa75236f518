#include "extcap/session/counter_watch.hpp"

#include <fmt/format.h>

namespace rdmascope::extcap {

std::string CounterWatch::Rise::text() const {
    return fmt::format("{} on {} rose by {}", name, target->name(), amount);
}

CounterWatch::CounterWatch(const std::vector<Target>& targets, const std::vector<std::string>& names) {
    for (const std::string& name : names) {
        for (const Target& target : targets) {
            if (const auto value = target.counter(name)) counters_.push_back({&target, name, *value});
        }
    }
}

std::vector<CounterWatch::Rise> CounterWatch::risen() {
    std::vector<Rise> rises;
    for (Counter& counter : counters_) {
        const std::uint64_t value = counter.target->counter(counter.name).value_or(counter.value);
        if (value > counter.value) {
            rises.push_back({counter.target, counter.name, value - counter.value});
            sum_ += value - counter.value;
        }
        counter.value = value;
    }
    return rises;
}

}  // namespace rdmascope::extcap
