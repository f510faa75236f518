// What the command or the plugin knows of a capture, apart from its summary.
#pragma once

#include "dissector/analysis/findings/judgement.hpp"
#include "dissector/analysis/summaries/stored_runs.hpp"

namespace rdmascope::analysis {

struct Reading {
    /// All packets in the files, RDMA or not. The plugin does not know them.
    std::optional<std::uint64_t> packets;
    std::uint64_t omitted_packets = 0;
    std::optional<std::uint64_t> reported_drops;
    /// A warning says that a part could not be read.
    bool has_warnings = false;
    /// See CaptureFacts.
    std::string host;
    /// Set if the summary is the recorder's.
    std::optional<RecorderFacts> recorder;

    CaptureFacts facts() const {
        if (!recorder) return {reported_drops, omitted_packets != 0, host};
        // Each may know of drops that the other does not: files may be missing, or lack a summary.
        const std::optional<std::uint64_t> drops =
            reported_drops.value_or(0) > recorder->reported_drops.value_or(0) ? reported_drops
                                                                              : recorder->reported_drops;
        return {drops, recorder->has_unseen_omissions, host};
    }
};

}  // namespace rdmascope::analysis
