#include "capture/format/counters.hpp"

#include <algorithm>
#include <charconv>

namespace rdmascope::capture::format {
namespace {

constexpr std::string_view prefix = "Adapter counters:";

bool is_name(std::string_view name) {
    return !name.empty() && std::ranges::all_of(name, [](char c) {
        return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
    });
}

}  // namespace

std::string counters_comment(const Counters& counters) {
    std::string comment(prefix);
    for (const auto& [name, value] : counters) {
        if (is_name(name)) comment.append(" ").append(name).append("=").append(std::to_string(value));
    }
    return comment;
}

std::optional<Counters> parse_counters_comment(std::string_view comment) {
    if (!comment.starts_with(prefix)) return std::nullopt;
    comment.remove_prefix(prefix.size());
    Counters counters;
    while (!comment.empty()) {
        const std::size_t equals = comment.find('=');
        if (comment.front() != ' ' || equals == std::string_view::npos) return std::nullopt;
        const std::string_view name = comment.substr(1, equals - 1);
        std::uint64_t value = 0;
        const auto [end, error] =
            std::from_chars(comment.data() + equals + 1, comment.data() + comment.size(), value);
        if (!is_name(name) || error != std::errc{}) return std::nullopt;
        counters[std::string(name)] = value;
        comment.remove_prefix(end - comment.data());
    }
    return counters;
}

Counters counters_change(const Counters& start, const Counters& end) {
    Counters change;
    for (const auto& [name, first] : start) {
        const auto last = end.find(name);
        if (last != end.end() && last->second >= first) change[name] = last->second - first;
    }
    return change;
}

}  // namespace rdmascope::capture::format
