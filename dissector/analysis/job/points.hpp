// Joins the summaries of captures that were taken at different points, with clocks that need not agree.
#pragma once

#include <string>

#include "dissector/analysis/summaries/stored.hpp"

namespace rdmascope::analysis {

struct CapturePointSummary {
    /// Printable. Findings call the point by it.
    std::string name;
    Summary summary;
};

/// Drops the turns of the hosts whose traffic the capture has only in part. Returns the hosts at which it was
/// taken. A capture that `may_be_mirror` can have all traffic although one host is part of every connection.
std::vector<wire::Address> keep_whole_turns(Summary& summary, bool may_be_mirror);

/// Makes a host's summary small. It keeps the connections with trouble or storage commands, and a few to each
/// peer.
void reduce(StoredSummary& stored);

/// Has each connection once, as the capture saw it that shows most of its trouble, or else the one nearest to
/// its sender. The frame numbers of the points must differ already.
Summary merge_points(std::vector<CapturePointSummary> points);

}  // namespace rdmascope::analysis
