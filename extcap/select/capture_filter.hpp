// A filter in libpcap's syntax.
#pragma once

#include <pcap/pcap.h>

#include <string>
#include <vector>

#include "capture/record.hpp"
#include "dissector/wire/parser.hpp"

namespace rdmascope::extcap {

/// It looks behind VLAN tags unless it speaks of them. tcpdump does so on a network interface, where the
/// kernel has taken the tag off; and RoCE is often tagged, for its priority.
class CaptureFilter {
public:
    /// Throws std::runtime_error if `text` does not compile for that link type.
    CaptureFilter(const std::string& text, wire::LinkType link_type);

    bool matches(const capture::Record& record);

private:
    /// For frames with no tag, one and two; or only one for all.
    std::vector<std::vector<bpf_insn>> programs_;
};

}  // namespace rdmascope::extcap
