// The grammar of rdmadump's command line, and its help.
#pragma once

#include "extcap/options.hpp"

namespace rdmascope::extcap {

/// The words of the command line. Numbers stay text until all is read, so that a mistake in Wireshark's
/// dialog leaves the pipe's name known.
struct Arguments {
    std::vector<std::string> filter, hosts, qpns, ports, triggers, cpus, keep;
    std::string snap_length, count, duration, buffer_kib, queues, before, after, max_triggers;
    std::string file_megabytes, file_seconds, file_count, format = "pcapng";
    bool no_promiscuous = false;
    bool no_direct = false;
    bool capture = false;
};

/// Fills in the `options` that need no interpretation, and `words` with the rest. Returns false if it has
/// printed the help or the version instead. Throws at a mistake.
bool read_arguments(int argc, const char* const* argv, Options& options, Arguments& words);

}  // namespace rdmascope::extcap
