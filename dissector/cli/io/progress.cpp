#include "dissector/cli/io/progress.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "dissector/analysis/wording/units.hpp"
#include "dissector/cli/io/output.hpp"

namespace rdmascope::cli {
namespace {

constexpr std::chrono::milliseconds interval(200);
constexpr std::size_t bar_width = 24;

}  // namespace

ProgressBar::ProgressBar(std::string label, std::optional<std::uint64_t> total_bytes)
    : label_(std::move(label)),
      total_bytes_(total_bytes),
      enabled_(!label_.empty() && is_terminal(stderr)),
      next_draw_(std::chrono::steady_clock::now() + interval) {}

void ProgressBar::draw(std::uint64_t bytes, std::uint64_t packets) {
    const auto now = std::chrono::steady_clock::now();
    if (now < next_draw_) return;
    next_draw_ = now + interval;
    std::string line = label_;
    if (total_bytes_ && *total_bytes_ != 0) {
        const std::uint64_t percent = std::min<std::uint64_t>(100, bytes * 100 / *total_bytes_);
        line +=
            fmt::format(" [{:<{}}] {:3}%", std::string(percent * bar_width / 100, '#'), bar_width, percent);
    }
    line += fmt::format("  {}, {}", analysis::format_bytes(bytes), analysis::format_count(packets, "packet"));
    width_ = std::max(width_, line.size());
    std::fputs(fmt::format("\r{:<{}}", line, width_).c_str(), stderr);
}

void ProgressBar::erase() {
    if (width_ != 0) std::fputs(fmt::format("\r{:{}}\r", "", width_).c_str(), stderr);
    width_ = 0;
}

}  // namespace rdmascope::cli
