#include "dissector/analysis/summaries/latency.hpp"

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
    if (counts.empty()) lowest = bucket;
    if (bucket < lowest) {
        counts.insert(counts.begin(), lowest - bucket, 0);
        lowest = bucket;
    }
    if (bucket - lowest >= counts.size()) counts.resize(bucket - lowest + 1);
}

void LatencyHistogram::merge(const LatencyHistogram& other) {
    if (other.counts.empty()) return;
    min = std::min(min, other.min);
    max = std::max(max, other.max);
    cover(other.lowest);
    cover(other.lowest + other.counts.size() - 1);
    for (std::size_t i = 0; i < other.counts.size(); ++i)
        counts[other.lowest - lowest + i] += other.counts[i];
}

std::optional<Latency> LatencyHistogram::percentiles() const {
    if (counts.empty()) return std::nullopt;
    const std::uint64_t samples = std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
    const auto percentile = [&](std::uint64_t percent) {
        const std::uint64_t rank = (samples * percent + 99) / 100;
        std::uint32_t index = 0;
        for (std::uint64_t seen = counts[0]; seen < rank;) seen += counts[++index];
        return std::clamp(middle_of(lowest + index), min, max);
    };
    return Latency{samples, min, percentile(50), percentile(90), percentile(99), max};
}

}  // namespace rdmascope::analysis
