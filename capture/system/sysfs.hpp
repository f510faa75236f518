// Reading the small files of /sys and /proc. Any of them may be missing, or vanish meanwhile.
#pragma once

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <vector>

namespace rdmascope::capture {

/// The file's first word or number.
template <typename Value>
std::optional<Value> read_value(const std::filesystem::path& path) {
    Value value{};
    if (std::ifstream(path) >> value) return value;
    return std::nullopt;
}

/// Without their ends. None for a file that cannot be read.
inline std::vector<std::string> read_lines(const std::filesystem::path& path, char end = '\n') {
    std::vector<std::string> lines;
    std::ifstream file(path);
    for (std::string line; std::getline(file, line, end);) lines.push_back(std::move(line));
    return lines;
}

/// In the order of their names.
inline std::vector<std::filesystem::path> entries(const std::filesystem::path& folder) {
    std::vector<std::filesystem::path> paths;
    std::error_code gone;
    for (std::filesystem::directory_iterator at(folder, gone), end; at != end; at.increment(gone))
        paths.push_back(at->path());
    std::ranges::sort(paths);
    return paths;
}

}  // namespace rdmascope::capture
