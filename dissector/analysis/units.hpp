// Quantities for people, to three significant digits.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "dissector/analysis/frame.hpp"

namespace rdmascope::analysis {

/// "850 ns", "2.15 us", "655 ms", "1.07 s".
std::string format_duration(Nanoseconds duration);
/// "512 B", "1.50 MB".
std::string format_bytes(std::uint64_t bytes);
/// "97.3 Gb/s".
std::string format_rate(double bits_per_second);
/// "1 packet", "12,345 packets".
std::string format_count(std::uint64_t count, std::string_view noun);

}  // namespace rdmascope::analysis
