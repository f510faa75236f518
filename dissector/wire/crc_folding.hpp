// Checks a CRC-32 in one pass with 256-bit carry-less multiplication, on the x86 processors that have it.
#pragma once

#include "dissector/wire/bytes.hpp"

namespace rdmascope::wire {

bool can_fold_crc();

/// Whether `bytes` end with the CRC-32 of what comes before, counted on from `crc`. The bits of `ones` are
/// taken as set in the first bytes. Only if can_fold_crc(). The size of `ones` is a multiple of 16, and that
/// of `bytes` a multiple of 4 and no smaller.
bool ends_with_its_crc(std::uint32_t crc, Bytes bytes, Bytes ones);

}  // namespace rdmascope::wire
