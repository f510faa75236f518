#include "dissector/analysis/flags.hpp"

#include <bit>

namespace rdmascope::analysis {

void FlagCounts::add(Flags flags) {
    for (std::uint32_t bits = flags.bits(); bits != 0; bits &= bits - 1) ++counts_[std::countr_zero(bits)];
}

void FlagCounts::add(const FlagCounts& other) {
    for (std::size_t i = 0; i < flag_count; ++i) counts_[i] += other.counts_[i];
}

}  // namespace rdmascope::analysis
