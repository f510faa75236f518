// Quantities for people, to three significant digits.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "dissector/analysis/time.hpp"

namespace rdmascope::analysis {

/// "850 ns", "2.15 us", "655 ms", "1.07 s".
std::string format_duration(Nanoseconds duration);
/// "2026-03-01 17:04:05.123456 UTC", in the local time zone. Any other zone is written as +0100.
std::string format_time(Nanoseconds time);
/// "512 B", "1.50 MB".
std::string format_bytes(std::uint64_t bytes);
/// "97.3 Gb/s".
std::string format_rate(double bits_per_second);
/// "1 packet", "12,345 packets".
std::string format_count(std::uint64_t count, std::string_view noun);
/// "once", "twice", "3 times".
std::string format_times(std::uint64_t count);
/// "0.12%", "45%".
std::string format_percent(std::uint64_t part, std::uint64_t whole);

}  // namespace rdmascope::analysis
