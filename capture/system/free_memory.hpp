// How much memory a capture can take without harm to other programs.
#pragma once

#include <cstdint>
#include <optional>

namespace rdmascope::capture {

/// Reserved, and not in use.
std::uint64_t free_huge_page_bytes();
/// For one buffer: on this host, and within the limit of this container or batch job. Empty if the kernel
/// does not tell.
std::optional<std::uint64_t> available_memory();

}  // namespace rdmascope::capture
