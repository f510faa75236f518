// The packet comments of the flight recorder. They are part of the file format: keep their words.
#pragma once

#include <string>

#include "dissector/analysis/frame.hpp"

namespace rdmascope::analysis {

/// For the first packet with a BTH after an omission: readers inside Wireshark see no other.
std::string omission_comment(std::uint64_t packets);
/// The number of packets left out, if `comment` is such a mark.
std::optional<std::uint64_t> parse_omission_comment(std::string_view comment);

/// "rdmadump trigger: SIGUSR1".
std::string trigger_comment(std::string_view cause);
/// "fault network_loss, nak_seq".
std::string trigger_cause(const RecordedTrigger& trigger);

/// Notes on the frame what its comment says, if that is one of these. Returns the packets left out.
std::uint64_t read_recorder_mark(std::string_view comment, Frame& frame);

}  // namespace rdmascope::analysis
