// When a long capture moves on to its next file, and what that is called: tcpdump's -C, -G and -W, and
// --keep.
#pragma once

#include <cstdint>
#include <limits>
#include <string>

#include "capture/system/time.hpp"

namespace rdmascope::capture {

/// 0 is no limit.
struct RotationOptions {
    std::uint64_t file_bytes = 0;
    std::uint32_t file_seconds = 0;
    /// By size alone, the files are reused in turn. By time alone, the capture ends after so many.
    /// By both, it only sets how many digits the names have.
    std::uint32_t file_count = 0;

    /// See Retention. With either, each name has the time of its file, and is never used again.
    std::uint64_t keep_bytes = 0;
    std::uint32_t keep_seconds = 0;

    bool keeps() const { return keep_bytes != 0 || keep_seconds != 0; }
    bool any() const { return file_bytes != 0 || file_seconds != 0; }
};

class Rotation {
public:
    /// With `file_seconds`, `pattern` goes through strftime.
    Rotation(std::string pattern, const RotationOptions& options, std::int64_t start_time);

    std::string file_name() const;
    /// Under --keep: moves on to another name, because that one is taken.
    void skip_name();
    /// Whether --keep may have made the name.
    static bool has_stamp(const std::string& name);
    /// If the pattern names it by the time, as in "%F/%H%M". A failure shows when the file is created.
    void make_folder() const;
    /// Whether the pattern is so coarse that a period gets the name of the one before.
    bool repeats_names() const;
    /// Whether a packet of that time belongs in the next file, given the size of this one.
    bool due(std::int64_t time, std::uint64_t size) const {
        return time > last_time_in_period_ || size > size_limit_;
    }
    /// Moves on, when it is due. False if that was the last file.
    bool advance(std::int64_t time);

private:
    void begin_period(std::int64_t time);
    std::string period_name(std::int64_t periods_ahead) const;

    std::string pattern_;
    RotationOptions options_;
    std::uint64_t size_limit_;
    /// For the name under --keep.
    std::int64_t stamp_;
    std::int64_t period_start_ = 0;
    /// Without -G it stays at end_of_time. No time is later than that, so time never rotates the file.
    std::int64_t last_time_in_period_ = end_of_time;
    std::uint32_t periods_ = 0;
    /// Within the period.
    std::uint32_t number_ = 0;
};

}  // namespace rdmascope::capture
