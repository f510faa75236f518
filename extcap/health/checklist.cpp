#include "extcap/health/checklist.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "dissector/analysis/wording/printable.hpp"

namespace rdmascope::extcap::health {

void Checklist::heading(std::string_view text) {
    fmt::print("{}{}\n", begun_ ? "\n" : "", analysis::printable(text));
    std::fflush(stdout);
    begun_ = true;
}

void Checklist::add(Status status, std::string_view subject, std::string_view text, std::string_view fix) {
    constexpr std::array labels{"ok", "note", "unknown", "WARNING", "FAILED"};
    const auto index = static_cast<std::size_t>(status);
    ++counts_[index];
    fmt::print("  {:<8} {:<14} {}\n", labels[index], subject, analysis::printable(text));
    if (!fix.empty()) fmt::print("  {:<23} $ {}\n", "", analysis::printable(fix));
    std::fflush(stdout);
}

std::string shell_word(std::string_view text) {
    const auto is_plain = [](unsigned char c) {
        return std::isalnum(c) != 0 || std::string_view("/._-+:,").find(c) != std::string_view::npos;
    };
    if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
    std::string word = "'";
    for (const char c : text) word += c == '\'' ? "'\\''" : std::string(1, c);
    return word + "'";
}

}  // namespace rdmascope::extcap::health
