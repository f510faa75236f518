// Joins the summaries of engines that each had a share of one capture's host pairs.
#pragma once

#include <vector>

#include "dissector/analysis/summaries/summary.hpp"

namespace rdmascope::analysis {

/// The shards cover the same time, and their frame numbers are on one scale. Each frame went to one of them:
/// all between two hosts to the same, and all pause frames of a port to the same. Streams are numbered anew,
/// from 0 and by their first frames. End::flow keeps the number that its own engine gave it.
///
/// One engine would have known a little more: what a host's other connections did during a stall, whether
/// its ICRCs were ever right, whether requests passed during a pause, which host has a pausing port, which
/// lost PSNs a switch's notices name, and what kind of capture this is.
Summary merge_shards(std::vector<Summary> shards);

}  // namespace rdmascope::analysis
