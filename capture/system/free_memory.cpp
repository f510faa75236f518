#include "capture/system/free_memory.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <limits>

namespace rdmascope::capture {
namespace {

namespace fs = std::filesystem;

std::optional<std::uint64_t> number_after(std::string_view key, const fs::path& path) {
    std::ifstream file(path);
    std::uint64_t number = 0;
    for (std::string word; file >> word;) {
        if (word == key && file >> number) return number;
    }
    return std::nullopt;
}

/// Where one version of control groups keeps its figures.
struct Hierarchy {
    /// What stands before the group's path in /proc/self/cgroup.
    std::string_view mark;
    const char* root;
    const char* limit_file;
    /// The key in memory.stat of what cannot be reclaimed, unlike the page cache.
    const char* in_use;
};

constexpr std::array hierarchies{
    Hierarchy{"::/", "/sys/fs/cgroup", "memory.max", "anon"},
    Hierarchy{":memory:/", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss"}};

/// The limit may be on any group above ours.
std::uint64_t room_in_groups(const Hierarchy& hierarchy, fs::path group) {
    std::uint64_t room = std::numeric_limits<std::uint64_t>::max();
    for (;; group = group.parent_path()) {
        const fs::path folder = hierarchy.root / group;
        if (std::uint64_t limit = 0; std::ifstream(folder / hierarchy.limit_file) >> limit) {
            const std::uint64_t used = number_after(hierarchy.in_use, folder / "memory.stat").value_or(0);
            room = std::min(room, limit - std::min(limit, used));
        }
        if (!group.has_relative_path()) return room;
    }
}

}  // namespace

std::uint64_t free_huge_page_bytes() {
    std::uint64_t pages = 0;
    std::ifstream("/sys/kernel/mm/hugepages/hugepages-2048kB/free_hugepages") >> pages;
    return pages << 21;
}

std::optional<std::uint64_t> available_memory() {
    const std::optional<std::uint64_t> kibibytes = number_after("MemAvailable:", "/proc/meminfo");
    if (!kibibytes) return std::nullopt;
    std::uint64_t room = *kibibytes << 10;
    std::ifstream groups("/proc/self/cgroup");
    for (std::string line; std::getline(groups, line);) {
        for (const Hierarchy& hierarchy : hierarchies) {
            const std::size_t at = line.find(hierarchy.mark);
            if (at != std::string::npos)
                room = std::min(room, room_in_groups(hierarchy, line.substr(at + hierarchy.mark.size())));
        }
    }
    return std::max(room, free_huge_page_bytes());
}

}  // namespace rdmascope::capture
