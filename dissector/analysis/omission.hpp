// The packet comment that marks packets left out on purpose. It is part of the file format: keep its words.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace rdmascope::analysis {

/// For the first packet with a BTH after the omission: readers inside Wireshark see no other.
std::string omission_comment(std::uint64_t packets);

/// The number of packets left out, if `comment` is such a mark.
std::optional<std::uint64_t> parse_omission_comment(std::string_view comment);

}  // namespace rdmascope::analysis
