// --events FILE.
#pragma once

#include <cstdint>
#include <string>

#include "capture/system/descriptor.hpp"

namespace rdmascope::extcap {

/// It appends, and follows a file that logrotate has moved. A slow reader never holds up the capture.
class EventFile {
public:
    /// "-" is standard output. Throws std::system_error.
    explicit EventFile(std::string path);

    /// The line waits for flush(). It is lost if too many wait, and still do after so long.
    void add(const std::string& line, int wait_ms = 0);
    /// Writes what it can, and waits so long for a pipe that is full. Returns the errno value of a failure,
    /// or 0.
    int flush(int wait_ms);

    std::uint64_t lost_lines() const { return lost_lines_; }
    bool has_waiting_lines() const { return !waiting_.empty(); }

private:
    capture::Descriptor open_file() const;
    bool was_moved() const;

    std::string path_;
    capture::Descriptor file_;
    std::string waiting_;
    std::uint64_t lost_lines_ = 0;
};

}  // namespace rdmascope::extcap
