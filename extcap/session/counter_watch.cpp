#include "extcap/session/counter_watch.hpp"

#include <fmt/format.h>

#include <stdexcept>

namespace rdmascope::extcap {

CounterWatch::CounterWatch(const std::vector<capture::verbs::Port>& ports,
                           const std::vector<std::string>& names) {
    for (const std::string& name : names) {
        const std::size_t before = counters_.size();
        for (const capture::verbs::Port& port : ports) {
            if (const auto value = read_counter(port, name)) counters_.push_back({port, name, *value});
        }
        if (counters_.size() != before) continue;
        throw std::runtime_error(
            fmt::format("no RDMA port of this capture has a counter '{}'. The names are those "
                        "in /sys/class/infiniband/*/ports/*/hw_counters and counters.",
                        name));
    }
}

std::vector<std::string> CounterWatch::risen() {
    std::vector<std::string> causes;
    for (Counter& counter : counters_) {
        const std::uint64_t value = read_counter(counter.port, counter.name).value_or(counter.value);
        if (value > counter.value) {
            causes.push_back(
                fmt::format("{} on {} rose by {}", counter.name, counter.port.name(), value - counter.value));
        }
        counter.value = value;
    }
    return causes;
}

}  // namespace rdmascope::extcap
