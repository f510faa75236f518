#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>

namespace rdmascope::testing {

/// The standard's distributions differ between libraries, and a seed must mean the same run everywhere.
class Random {
public:
    explicit Random(std::uint64_t seed) : engine_(seed) {}

    std::uint64_t next() { return engine_(); }
    std::uint64_t below(std::uint64_t limit) { return next() % limit; }
    /// Both ends included.
    std::int64_t between(std::int64_t low, std::int64_t high) { return low + below(high - low + 1); }
    bool chance(double probability) { return probability > 0 && (next() >> 11) * 0x1p-53 < probability; }
    template <typename Value>
    Value one_of(std::initializer_list<Value> values) {
        return values.begin()[below(values.size())];
    }

private:
    std::mt19937_64 engine_;
};

}  // namespace rdmascope::testing
