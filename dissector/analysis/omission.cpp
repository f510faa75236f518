#include "dissector/analysis/omission.hpp"

#include <charconv>

namespace rdmascope::analysis {
namespace {
constexpr std::string_view prefix = "rdmadump: packets left out on purpose before this one: ";
}

std::string omission_comment(std::uint64_t packets) { return std::string(prefix) + std::to_string(packets); }

std::optional<std::uint64_t> parse_omission_comment(std::string_view comment) {
    if (!comment.starts_with(prefix)) return std::nullopt;
    std::uint64_t packets = 0;
    const auto parsed =
        std::from_chars(comment.data() + prefix.size(), comment.data() + comment.size(), packets);
    return parsed.ec == std::errc{} ? std::optional(packets) : std::nullopt;
}

}  // namespace rdmascope::analysis
