// --keep: deletes the oldest files of a series, over any number of runs.
//
// Each file says in its header which series it is of, and under which name it was written. Only a file that
// still has that name is deleted. So a copy, a renamed file and any other program's file are safe.
#pragma once

#include <deque>
#include <filesystem>

#include "capture/output/rotation.hpp"

namespace rdmascope::capture {

class Retention {
public:
    /// A file ends with its statistics and a recorder's summary, which come on top of its limit.
    static constexpr std::uint64_t closing_bytes = 256 << 10;

    /// Finds the files of earlier runs. Throws std::runtime_error if another capture is writing the series.
    Retention(const std::filesystem::path& pattern, const RotationOptions& options);

    /// The section comment for a file of this name.
    std::string mark(const std::filesystem::path& name) const;
    /// For a file that has been closed.
    void add(const std::filesystem::path& name);
    /// Deletes what is too old, and makes room for one more file. Returns why that failed, or nothing.
    std::string trim();

private:
    struct File {
        std::filesystem::path name;
        std::uint64_t bytes = 0;
        std::filesystem::file_time_type last_write;
    };

    bool is_ours(const std::filesystem::path& name) const;

    std::string series_;
    RotationOptions options_;
    /// The oldest first.
    std::deque<File> files_;
    std::uint64_t bytes_ = 0;
};

}  // namespace rdmascope::capture
