// From the names on the command line to a running feed.
#pragma once

#include <deque>
#include <memory>

#include "capture/pipeline/feed.hpp"
#include "extcap/host/host_watch.hpp"
#include "extcap/options.hpp"
#include "extcap/select/queue_watch.hpp"
#include "extcap/session/front_end.hpp"
#include "extcap/target.hpp"

namespace rdmascope::extcap {

struct Inputs {
    /// Null unless faults are told as they happen.
    std::unique_ptr<FaultBoard> board;
    /// For each analysis: the options, with that board.
    TriggerOptions trigger;
    /// One for each queue, if the analysis runs on the polling threads. They outlast the feed.
    std::deque<QueueWatch> watches;
    std::unique_ptr<capture::Feed> feed;
    /// Empty for a file.
    std::vector<Target> targets;
    /// Null for a file, and if nothing would show what it finds.
    std::unique_ptr<HostWatch> host;
    /// For the header of each file: the host's name, or what the input file said there.
    std::vector<std::string> comments;
};

/// Live sources are running when it returns, and every thread has given up its privileges.
Inputs open_inputs(const Options& options, FrontEnd& front_end);

}  // namespace rdmascope::extcap
