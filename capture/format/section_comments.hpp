// The comments on a section that say where and by which run it was captured. Their words are part of the file
// format.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace rdmascope::capture::format {

/// Each is followed by a value.
namespace section_comment {
inline constexpr std::string_view host = "Host: ";
/// The same in all rotated files of one run of rdmadump.
inline constexpr std::string_view run = "Run: ";
}  // namespace section_comment

inline std::string make_comment(std::string_view kind, std::string_view value) {
    return std::string(kind).append(value);
}

/// The value of the first comment of that kind, or empty. It is the file's own: it may hold any bytes.
inline std::string find_comment(std::span<const std::string> comments, std::string_view kind) {
    constexpr std::size_t longest_value = 64;
    for (const std::string& comment : comments) {
        if (comment.starts_with(kind)) return comment.substr(kind.size(), longest_value);
    }
    return {};
}

}  // namespace rdmascope::capture::format
