// Follows some of the adapters' counters through a capture.
#pragma once

#include <string>
#include <vector>

#include "extcap/target.hpp"

namespace rdmascope::extcap {

class CounterWatch {
public:
    struct Rise {
        const Target* target = nullptr;
        std::string name;
        std::uint64_t amount = 0;

        /// "packet_seq_err on mlx5_0:1 rose by 3".
        std::string text() const;
    };

    /// Follows each counter on those targets that have it. They must outlast the watch.
    CounterWatch(const std::vector<Target>& targets, const std::vector<std::string>& names);

    /// Since the last call.
    std::vector<Rise> risen();
    /// Of all rises so far; nothing if it follows no counter.
    std::optional<std::uint64_t> sum() const {
        return counters_.empty() ? std::nullopt : std::optional(sum_);
    }

private:
    struct Counter {
        const Target* target = nullptr;
        std::string name;
        std::uint64_t value = 0;
    };
    std::vector<Counter> counters_;
    std::uint64_t sum_ = 0;
};

}  // namespace rdmascope::extcap
