#pragma once

#include <cstddef>
#include <cstdint>

namespace rdmascope::capture {

/// A pcapng file that is about to be closed.
struct ClosingFile {
    /// Those in the earlier files, and in this one.
    std::uint64_t packets_before = 0;
    std::uint64_t packets = 0;
    /// Of its packets. Both are 0 if it has none.
    std::int64_t earliest_time = 0;
    std::int64_t latest_time = 0;
    bool is_last = false;
    /// For the summary. It is small on a full disk.
    std::size_t room = 0;
};

}  // namespace rdmascope::capture
