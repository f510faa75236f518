#include "dissector/analysis/sequence/latency.hpp"

#include <numeric>

namespace rdmascope::analysis {
namespace {

Nanoseconds middle_of(std::uint32_t bucket) {
    if (bucket < 32) return bucket;
    const std::uint32_t shift = bucket / 16 - 1;
    return (Nanoseconds{bucket % 16 + 16} << shift) + (Nanoseconds{1} << (shift - 1));
}

}  // namespace

void LatencyHistogram::cover(std::uint32_t bucket) {
    if (counts_.empty()) lowest_ = bucket;
    if (bucket < lowest_) {
        counts_.insert(counts_.begin(), lowest_ - bucket, 0);
        lowest_ = bucket;
    }
    if (bucket - lowest_ >= counts_.size()) counts_.resize(bucket - lowest_ + 1);
}

void LatencyHistogram::merge(const LatencyHistogram& other) {
    if (other.empty()) return;
    min_ = empty() ? other.min_ : std::min(min_, other.min_);
    max_ = std::max(max_, other.max_);
    cover(other.lowest_);
    cover(other.lowest_ + other.counts_.size() - 1);
    for (std::size_t i = 0; i < other.counts_.size(); ++i)
        counts_[other.lowest_ - lowest_ + i] += other.counts_[i];
}

std::optional<Latency> LatencyHistogram::summary() const {
    if (empty()) return std::nullopt;
    const std::uint64_t samples = std::accumulate(counts_.begin(), counts_.end(), std::uint64_t{0});
    const auto percentile = [&](std::uint64_t percent) {
        const std::uint64_t rank = (samples * percent + 99) / 100;
        std::uint32_t index = 0;
        for (std::uint64_t seen = counts_[0]; seen < rank;) seen += counts_[++index];
        return std::clamp(middle_of(lowest_ + index), min_, max_);
    };
    return Latency{samples, min_, percentile(50), percentile(90), percentile(99), max_};
}

}  // namespace rdmascope::analysis
