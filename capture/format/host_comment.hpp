// The comment on a section that names the host on which it was captured. Its words are part of the file
// format.
#pragma once

#include <string>
#include <string_view>

namespace rdmascope::capture::format {

inline constexpr std::string_view host_comment_prefix = "Host: ";

inline std::string host_comment(std::string_view host) {
    return std::string(host_comment_prefix).append(host);
}

/// Empty for any other comment. The name is the file's own: it may hold any bytes.
inline std::string parse_host_comment(std::string_view comment) {
    constexpr std::size_t longest_name = 64;
    return std::string(comment.starts_with(host_comment_prefix)
                           ? comment.substr(host_comment_prefix.size(), longest_name)
                           : "");
}

}  // namespace rdmascope::capture::format
