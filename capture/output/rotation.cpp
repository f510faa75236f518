#include "capture/output/rotation.hpp"

#include <fmt/format.h>

#include <fmt/chrono.h>
#include <fnmatch.h>
#include <array>
#include <climits>
#include <ctime>
#include <filesystem>

#include "capture/output/compression.hpp"

namespace rdmascope::capture {
namespace {

constexpr std::int64_t microsecond = 1000, second = 1'000'000'000;

/// "cap_20260301T170405.123456Z.pcapng".
std::string with_stamp(std::string name, std::int64_t time) {
    constexpr std::string_view extension = ".pcapng";
    return name.insert(
        name.size() - (name.ends_with(extension) ? extension.size() : 0),
        fmt::format("_{:%Y%m%dT%H%M%S}.{:06}Z", fmt::gmtime(static_cast<std::time_t>(time / second)),
                    time % second / microsecond));
}

}  // namespace

Rotation::Rotation(std::string pattern, const RotationOptions& options, std::int64_t start_time)
    : pattern_(std::move(pattern)),
      options_(options),
      size_limit_(options.file_bytes != 0 ? options.file_bytes : std::numeric_limits<std::uint64_t>::max()),
      stamp_(start_time) {
    if (options_.file_seconds != 0) begin_period(start_time);
}

void Rotation::begin_period(std::int64_t time) {
    period_start_ = time;
    last_time_in_period_ = saturated_sum(time, options_.file_seconds * second - 1);
    ++periods_;
    number_ = 0;
}

std::string Rotation::period_name(std::int64_t periods_ahead) const {
    const std::time_t start = period_start_ / second + periods_ahead * options_.file_seconds;
    std::tm local{};
    localtime_r(&start, &local);
    std::array<char, PATH_MAX> text{};
    return {text.data(), std::strftime(text.data(), text.size(), pattern_.c_str(), &local)};
}

bool Rotation::repeats_names() const {
    if (options_.keeps()) return false;
    if (options_.file_seconds == 0 || (options_.file_count == 1 && options_.file_bytes == 0)) return false;
    // The first period may happen to straddle the full hour.
    return period_name(0) == period_name(1) || period_name(1) == period_name(2);
}

std::string Rotation::file_name() const {
    std::string name = options_.file_seconds != 0 ? period_name(0) : pattern_;
    // Whatever is added, a compressed file's name must still end as one.
    const std::string suffix = name.substr(name.size() - suffix_of(compression_of(name)).size());
    name.resize(name.size() - suffix.size());
    if (options_.keeps()) {
        name = with_stamp(std::move(name), stamp_);
    } else if (options_.file_bytes != 0 && options_.file_count > 1) {
        name += fmt::format("{:0{}}", number_, std::to_string(options_.file_count - 1).size());
    } else if (options_.file_bytes != 0 && number_ != 0) {
        name += std::to_string(number_);
    }
    return name + suffix;
}

void Rotation::skip_name() { stamp_ = saturated_sum(stamp_, microsecond); }

bool Rotation::has_stamp(const std::string& name) {
    return fnmatch("*_????????T??????.??????Z*", name.c_str(), 0) == 0;
}

void Rotation::make_folder() const {
    namespace fs = std::filesystem;
    const fs::path folder = fs::path(file_name()).parent_path();
    std::error_code shows_later;
    if (folder != fs::path(pattern_).parent_path()) fs::create_directories(folder, shows_later);
}

bool Rotation::advance(std::int64_t time) {
    stamp_ = std::max(time, saturated_sum(stamp_, microsecond));
    if (time > last_time_in_period_) {
        if (options_.file_bytes == 0 && periods_ == options_.file_count) return false;
        begin_period(time);
    } else if (++number_ == options_.file_count && options_.file_seconds == 0) {
        number_ = 0;
    }
    return true;
}

}  // namespace rdmascope::capture
