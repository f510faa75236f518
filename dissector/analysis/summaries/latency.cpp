#include "dissector/analysis/summaries/latency.hpp"

#include <array>
#include <numeric>
#include <tuple>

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

void LatencyHistogram::add_to(std::uint32_t bucket) {
    if (counts.empty() && list.size() < longest_list) return list.push_back(static_cast<char16_t>(bucket));
    count_list();
    cover(bucket);
    ++counts[bucket - lowest];
}

void LatencyHistogram::count_list() {
    if (list.empty()) return;
    const auto [low, high] = std::ranges::minmax(list);
    cover(low);
    cover(high);
    for (const std::uint16_t bucket : list) ++counts[bucket - lowest];
    list.clear();
}

void LatencyHistogram::merge(const LatencyHistogram& other) {
    if (other.counts.empty() && other.list.empty()) return;
    min = std::min(min, other.min);
    max = std::max(max, other.max);
    if (counts.empty() && list.empty()) {
        list = other.list;
    } else {
        for (const std::uint16_t bucket : other.list) add_to(bucket);
    }
    if (other.counts.empty()) return;
    count_list();
    cover(other.lowest);
    cover(other.lowest + other.counts.size() - 1);
    for (std::size_t i = 0; i < other.counts.size(); ++i)
        counts[other.lowest - lowest + i] += other.counts[i];
}

std::optional<Latency> LatencyHistogram::percentiles() const {
    if (counts.empty() && list.empty()) return std::nullopt;
    const std::uint64_t samples = std::accumulate(counts.begin(), counts.end(), std::uint64_t{list.size()});
    std::array<std::uint16_t, longest_list> sorted;
    std::sort(sorted.begin(), std::ranges::copy(list, sorted.begin()).out);
    const auto bucket_at = [&](std::uint64_t rank) -> std::uint32_t {
        if (!list.empty()) return sorted[rank - 1];
        std::uint32_t index = 0;
        for (std::uint64_t seen = counts[0]; seen < rank;) seen += counts[++index];
        return lowest + index;
    };
    const auto percentile = [&](std::uint64_t percent) {
        return std::clamp(middle_of(bucket_at((samples * percent + 99) / 100)), min, max);
    };
    return Latency{samples, min, percentile(50), percentile(90), percentile(99), max};
}

void LatencyHistogram::for_each_bucket(const std::function<void(Nanoseconds, std::uint64_t)>& visit) const {
    for (const std::uint16_t bucket : list) visit(middle_of(bucket), 1);
    for (std::uint32_t i = 0; i < counts.size(); ++i) visit(middle_of(lowest + i), counts[i]);
}

bool LatencyHistogram::operator==(const LatencyHistogram& other) const {
    const auto counted = [](LatencyHistogram one) {
        one.count_list();
        return std::tuple(std::move(one.counts), one.lowest, one.min, one.max);
    };
    return counted(*this) == counted(other);
}

}  // namespace rdmascope::analysis
