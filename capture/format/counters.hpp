// An adapter's error counters, as rdmadump saves them in a capture. The words are part of the file format.
//
// The values at the start of a file are a comment on the interface's description block, and those at its
// end a comment on the interface's statistics block:
//
//     Adapter counters: out_of_sequence=12 packet_seq_err=3
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace rdmascope::capture::format {

/// By the names that they have in sysfs, or in `ethtool -S`.
using Counters = std::map<std::string, std::uint64_t>;

inline std::optional<std::uint64_t> find_counter(const Counters& counters, std::string_view name) {
    const auto found = counters.find(std::string(name));
    return found != counters.end() ? std::optional(found->second) : std::nullopt;
}

std::string counters_comment(const Counters& counters);

/// Empty unless `comment` is such a list. Names hold only letters, digits and underscores.
std::optional<Counters> parse_counters_comment(std::string_view comment);

/// The counter of packets that found no receive buffer: in the sniffer's ring, or in any other QP of the
/// port.
inline constexpr std::string_view drop_counter = "out_of_buffer";
/// In the closing comment on the drops, it follows a count that was read from the port's own drop_counter.
inline constexpr std::string_view upper_bound_mark = " (upper bound)";
inline bool tells_of_shared_drops(std::string_view comment) {
    return comment.find(upper_bound_mark) != std::string_view::npos;
}

/// How far each counter in both lists rose. One that fell has wrapped or been reset, and is left out.
Counters counters_change(const Counters& start, const Counters& end);

}  // namespace rdmascope::capture::format
