// The link types that capturing has to know, as files number them.
#pragma once

#include <cstdint>

namespace rdmascope::capture {

inline constexpr std::uint32_t link_type_ethernet = 1;
inline constexpr std::uint32_t link_type_raw_ip = 101;
inline constexpr std::uint32_t link_type_erf = 197;

/// It stands before each packet of that link type, and is no part of it.
inline constexpr std::uint32_t erf_header_size = 16;

}  // namespace rdmascope::capture
