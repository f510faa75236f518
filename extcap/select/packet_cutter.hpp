// Decides from one packet alone whether to keep it, and how much: the capture filter, --host and -s.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "capture/pipeline/feed.hpp"
#include "dissector/wire/parser.hpp"

namespace rdmascope::extcap {

struct CutOptions {
    /// 0 keeps whole packets. Without one, only headers are kept.
    std::optional<std::uint32_t> snap_length;
    /// In libpcap's syntax.
    std::string filter;
    std::vector<wire::Address> hosts;
    /// UDP ports that carry RoCEv2, besides 4791.
    std::vector<std::uint16_t> ports;

    /// The leading bytes of each packet that a source must deliver; 0 is all.
    std::uint32_t bytes_needed() const;
    wire::Parser parser(bool check_icrc) const;
};

/// Throws std::runtime_error if the filter does not compile for that link type.
std::unique_ptr<capture::Cutter> make_cutter(const CutOptions& options, std::uint32_t link_type);

}  // namespace rdmascope::extcap
