// Numbers with units, as users type them. Units may be in any letter case.
#pragma once

#include <optional>
#include <string_view>

namespace rdmascope::arguments {

// Each returns nothing for text that is no such quantity.

/// "1.5", "100ms", "1h". A bare number is in seconds, and so is the result.
std::optional<double> parse_seconds(std::string_view text);
/// "5000", "5k", "1M".
std::optional<double> parse_count(std::string_view text);

/// What k, M, G and T multiply by. KiB, MiB, GiB and TiB always count in 1024s, and kB to TB in 1000s.
enum class Prefixes : int { decimal = 1000, binary = 1024 };
/// "1500", "1G", "64MiB". A bare number counts units of `bare_bytes`, and so does the result.
std::optional<double> parse_size(std::string_view text, Prefixes prefixes, double bare_bytes = 1);

}  // namespace rdmascope::arguments
