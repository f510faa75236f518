// The notes that the capturing host stored in a file: the owners of its QPs, its addresses and its link.
//
// Like a recorder's summary (recording.hpp), they show only while Wireshark reads a file. So the notes of all
// files are kept together. Each holds only for its own addresses and time.
#pragma once

#include "dissector/analysis/host/host_log.hpp"

namespace rdmascope::plugin {

void register_host_note_reader();

const analysis::HostLog& host_log();

}  // namespace rdmascope::plugin
