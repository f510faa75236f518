// One line for a packet, in the manner of tcpdump.
#pragma once

#include <string>

#include "capture/record.hpp"
#include "dissector/analysis/frame.hpp"
#include "dissector/wire/parser.hpp"

namespace rdmascope::extcap {

struct LineStyle {
    /// -v: the other fields of the headers, and the measures of the analysis.
    bool is_verbose = false;
    /// -e: the link's header.
    bool shows_link = false;
};

/// With its end. It holds nothing from the packet but numbers and addresses.
void append_packet_line(std::string& out, const capture::Record& record, wire::LinkType link_type,
                        const analysis::Frame& frame, const analysis::Result& result, LineStyle style);

}  // namespace rdmascope::extcap
