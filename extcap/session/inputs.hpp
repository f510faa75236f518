// From the names on the command line to a running feed.
#pragma once

#include <memory>

#include "capture/pipeline/feed.hpp"
#include "capture/verbs/devices.hpp"
#include "extcap/options.hpp"
#include "extcap/session/front_end.hpp"

namespace rdmascope::extcap {

struct Inputs {
    std::unique_ptr<capture::Feed> feed;
    /// The RDMA ports behind it.
    std::vector<capture::verbs::Port> ports;
    /// For the header of each file: the host's name, or what the input file said there.
    std::vector<std::string> comments;
};

/// Live sources are running when it returns, and every thread has given up its privileges.
Inputs open_inputs(const Options& options, FrontEnd& front_end);

/// For -D.
void print_ports();

}  // namespace rdmascope::extcap
