#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <vector>

#include "dissector/analysis/report.hpp"

namespace rdmascope::analysis {

/// Sixteen buckets to an octave, so a percentile is within about 3%. Only the range in use is stored.
class LatencyHistogram {
public:
    void add(Nanoseconds sample) {
        const bool first = counts_.empty();
        min_ = first ? sample : std::min(min_, sample);
        max_ = std::max(max_, sample);
        smoothed_ = first ? sample : smoothed_ + (sample - smoothed_) / 8;
        const std::uint32_t bucket = bucket_of(sample);
        if (bucket - lowest_ >= counts_.size()) [[unlikely]]
            cover(bucket);
        ++counts_[bucket - lowest_];
    }
    void merge(const LatencyHistogram& other);

    bool empty() const { return counts_.empty(); }
    /// Both are 0 without a sample.
    Nanoseconds min() const { return min_; }
    Nanoseconds smoothed() const { return smoothed_; }
    std::optional<Latency> summary() const;

private:
    static std::uint32_t bucket_of(std::uint64_t sample) {
        const int shift = static_cast<int>(std::bit_width(sample | 16)) - 5;
        return shift * 16 + (sample >> shift);
    }
    void cover(std::uint32_t bucket);

    std::vector<std::uint64_t> counts_;
    Nanoseconds min_ = 0;
    Nanoseconds max_ = 0;
    Nanoseconds smoothed_ = 0;
    std::uint32_t lowest_ = 0;
};

}  // namespace rdmascope::analysis
