#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "dissector/analysis/time.hpp"

namespace rdmascope::analysis {

/// From a request passing the capture point to its answer passing it.
struct Latency {
    std::uint64_t samples = 0;
    Nanoseconds min = 0;
    Nanoseconds p50 = 0;
    Nanoseconds p90 = 0;
    Nanoseconds p99 = 0;
    Nanoseconds max = 0;

    bool operator==(const Latency&) const = default;
};

/// Sixteen buckets to an octave, so a percentile is within about 3%. Only the range in use is stored.
/// A few samples take less room as a list of their buckets, and so they are counted only once they are many.
struct LatencyHistogram {
    /// That of the longest time there is.
    static constexpr std::uint32_t last_bucket = 59 * 16 - 1;

    static constexpr std::size_t longest_list = 128;

    /// One of these two is empty. The list is a string because a short one allocates nothing.
    std::vector<std::uint64_t> counts;
    std::u16string list;
    Nanoseconds min = latest_time;
    Nanoseconds max = 0;
    /// The bucket that `counts` begins with.
    std::uint32_t lowest = 0;

    void add(Nanoseconds sample) {
        min = std::min(min, sample);
        max = std::max(max, sample);
        const int shift = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(sample) | 16)) - 5;
        const std::uint32_t bucket = shift * 16 + (sample >> shift);
        if (bucket - lowest >= counts.size()) [[unlikely]]
            return add_to(bucket);
        ++counts[bucket - lowest];
    }
    void merge(const LatencyHistogram& other);
    /// Moves the list into the counts.
    void count_list();
    std::optional<Latency> percentiles() const;
    /// Calls visit(time, samples) for each bucket, with the time in its middle. No bucket spans a power of
    /// two.
    void for_each_bucket(const std::function<void(Nanoseconds, std::uint64_t)>& visit) const;
    /// Whether they have the same samples, in either form.
    bool operator==(const LatencyHistogram& other) const;

private:
    void add_to(std::uint32_t bucket);
    void cover(std::uint32_t bucket);
};

}  // namespace rdmascope::analysis
