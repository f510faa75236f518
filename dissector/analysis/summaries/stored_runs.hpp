// From the summaries that recorders stored in a set of files to one summary, in the reader's own numbers.
#pragma once

#include "dissector/analysis/summaries/stored.hpp"

namespace rdmascope::analysis {

/// What the recorders saw, over all runs.
struct RecorderFacts {
    std::uint64_t runs = 0;
    std::uint64_t packets = 0;
    std::uint64_t rdma_packets = 0;
    std::uint64_t triggers = 0;
    Interval time;
    std::optional<std::uint64_t> reported_drops;
    bool has_unseen_omissions = false;
    /// The files include the last one of each run.
    bool is_finished = true;
    bool is_reduced = false;
    std::uint64_t unlisted_connections = 0;
    std::uint64_t unlisted_troubles = 0;
};

class StoredRuns {
public:
    /// `frames_before` is the reader's number for the frame before the summary's file. Without it the
    /// summary's frame numbers are not used.
    void add(StoredSummary stored, std::optional<FrameNumber> frames_before);

    bool empty() const { return runs_.empty(); }
    /// Whether a recorder was watching then.
    bool covers(Nanoseconds time) const;
    RecorderFacts facts() const;
    /// `own` is the reader's analysis of all packets in the files. It gives the stream numbers and flows, and
    /// frames where the files have none that the recorder cited. Connections that it lacks get later numbers.
    /// `rest` is the analysis of the packets that no run covers.
    Summary combine(const Summary& own, std::optional<Summary> rest = {}) const;

private:
    struct Run {
        StoredSummary latest;
        /// From the recorder's frame numbers to the reader's.
        std::map<FrameNumber, FrameNumber> frames;
    };

    std::map<std::uint32_t, Run> runs_;
};

/// For a summary that ends before the traffic did. A sender that was still retrying may have got its answer.
void leave_open(Summary& summary);

}  // namespace rdmascope::analysis
