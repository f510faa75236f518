// Makes safe all that a capture file holds besides its packets.
#pragma once

#include <optional>

#include "capture/format/encoder.hpp"
#include "extcap/anonymize/pseudonyms.hpp"

namespace rdmascope::extcap {

/// Nothing for a comment that is not ours: no program can know which of its words are names.
std::optional<std::string> safe_comment(std::string_view comment, Pseudonyms& pseudonyms);

/// Leaves its comments alone.
void scrub_interface(capture::format::InterfaceDescription& description, Pseudonyms& pseudonyms);

// These take option values, and leave out those that cannot be read.
std::vector<capture::format::Buffer> scrub_host_notes(const std::vector<capture::format::Buffer>& notes,
                                                      Pseudonyms& pseudonyms);
std::vector<capture::format::Buffer> scrub_summary(const std::vector<capture::format::Buffer>& parts,
                                                   std::size_t room, Pseudonyms& pseudonyms);

}  // namespace rdmascope::extcap
