// The summaries that a flight recorder stored in a file.
//
// Wireshark shows a plugin the options of a statistics block only while it reads the file, and does not say
// which file that is. It does not read them again when it dissects the capture anew. So they are kept apart
// from the session, and matched to it by their times.
#pragma once

#include <string>
#include <vector>

#include "dissector/analysis/summaries/stored_runs.hpp"

namespace rdmascope::plugin {

/// The RDMA and pause frames that a session has analysed.
struct SeenFrames {
    std::uint64_t count = 0;
    analysis::Interval time;
    /// Of the latest one.
    analysis::FrameNumber last_number = 0;
    analysis::Nanoseconds last_time = 0;
    /// Their numbers are not those of the file: a read filter or tshark's -M has changed them.
    bool are_renumbered = false;
};

void register_summary_reader();
/// The summaries that have been read so far may be those of another file.
void doubt_summaries();

/// Empty unless summaries cover all the frames.
analysis::StoredRuns summaries_for(const SeenFrames& seen, std::vector<std::string>& warnings);

}  // namespace rdmascope::plugin
