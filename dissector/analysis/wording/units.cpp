#include "dissector/analysis/wording/units.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <cmath>
#include <initializer_list>

#include "dissector/analysis/calendar.hpp"

namespace rdmascope::analysis {
namespace {

/// Each unit is a thousand of the one before; the first has no fractions.
std::string scaled(double value, std::initializer_list<std::string_view> units) {
    const auto* unit = units.begin();
    for (; std::abs(value) >= 999.5 && unit + 1 != units.end(); ++unit) value /= 1000;
    const double size = std::abs(value);
    const int decimals = unit == units.begin() || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
    return fmt::format("{:.{}f} {}", value, decimals, *unit);
}

/// "UTC", "+0100", "-0330".
std::string zone_name(std::time_t minutes_east) {
    if (minutes_east == 0) return "UTC";
    const std::time_t minutes = std::abs(minutes_east);
    return fmt::format("{}{:02}{:02}", minutes_east < 0 ? '-' : '+', minutes / 60, minutes % 60);
}

}  // namespace

std::string format_duration(Nanoseconds duration) {
    return scaled(static_cast<double>(duration), {"ns", "us", "ms", "s"});
}

std::string format_time(Nanoseconds time) {
    const std::time_t seconds = time / second;
    const std::tm local = local_date(seconds);
    return fmt::format("{:%F %T}.{:06} {}", local, time % second / microsecond,
                       zone_name((seconds_since_1970(local) - seconds) / 60));
}

std::string format_bytes(std::uint64_t bytes) {
    return scaled(static_cast<double>(bytes), {"B", "kB", "MB", "GB", "TB"});
}

std::string format_rate(double bits_per_second) {
    return scaled(bits_per_second, {"b/s", "kb/s", "Mb/s", "Gb/s", "Tb/s"});
}

std::string format_count(std::uint64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", fmt::group_digits(count), noun, count == 1 ? "" : "s");
}

std::string format_times(std::uint64_t count) {
    return count == 1 ? "once" : count == 2 ? "twice" : format_count(count, "time");
}

std::string format_percent(std::uint64_t part, std::uint64_t whole) {
    const double share =
        100.0 * static_cast<double>(part) / static_cast<double>(std::max({part, whole, std::uint64_t{1}}));
    if (part != 0 && share < 0.01) return "under 0.01%";
    return fmt::format("{:.{}f}%", share, share >= 10 ? 0 : share >= 1 ? 1 : 2);
}

}  // namespace rdmascope::analysis
