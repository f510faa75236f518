#include "capture/output/rotation.hpp"

#include <fmt/format.h>

#include <array>
#include <climits>
#include <ctime>
#include <filesystem>

namespace rdmascope::capture {
namespace {

constexpr std::int64_t second = 1'000'000'000;

}  // namespace

Rotation::Rotation(std::string pattern, const RotationOptions& options, std::int64_t start_time)
    : pattern_(std::move(pattern)),
      options_(options),
      size_limit_(options.file_bytes != 0 ? options.file_bytes : std::numeric_limits<std::uint64_t>::max()) {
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
    if (options_.file_seconds == 0 || (options_.file_count == 1 && options_.file_bytes == 0)) return false;
    // The first period may happen to straddle the full hour.
    return period_name(0) == period_name(1) || period_name(1) == period_name(2);
}

std::string Rotation::file_name() const {
    std::string name = options_.file_seconds != 0 ? period_name(0) : pattern_;
    if (options_.file_bytes == 0) return name;
    if (options_.file_count > 1) {
        return fmt::format("{}{:0{}}", name, number_, std::to_string(options_.file_count - 1).size());
    }
    return number_ == 0 ? name : name + std::to_string(number_);
}

void Rotation::make_folder() const {
    namespace fs = std::filesystem;
    const fs::path folder = fs::path(file_name()).parent_path();
    std::error_code shows_later;
    if (folder != fs::path(pattern_).parent_path()) fs::create_directories(folder, shows_later);
}

bool Rotation::advance(std::int64_t time) {
    if (time > last_time_in_period_) {
        if (options_.file_bytes == 0 && periods_ == options_.file_count) return false;
        begin_period(time);
    } else if (++number_ == options_.file_count && options_.file_seconds == 0) {
        number_ = 0;
    }
    return true;
}

}  // namespace rdmascope::capture
