// Zeroes all of a payload that the analysis does not read. So no list of private fields has to be kept.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace rdmascope::extcap {

using EditableBytes = std::span<std::uint8_t>;

/// Zeroes each byte without which `reads_the_same()` still holds. It tries long stretches first.
void blank_unread(EditableBytes bytes, const auto& reads_the_same) {
    if (std::ranges::all_of(bytes, [](std::uint8_t byte) { return byte == 0; })) return;
    const std::vector<std::uint8_t> saved(bytes.begin(), bytes.end());
    std::ranges::fill(bytes, 0);
    if (reads_the_same()) return;
    std::ranges::copy(saved, bytes.begin());
    if (bytes.size() == 1) return;
    blank_unread(bytes.subspan(bytes.size() / 2), reads_the_same);
    blank_unread(bytes.first(bytes.size() / 2), reads_the_same);
}

/// Zeroes what lies between `from` and `to`, as far as there are bytes.
inline void blank(EditableBytes bytes, std::size_t from, std::size_t to = SIZE_MAX) {
    to = std::min(to, bytes.size());
    if (from < to) std::ranges::fill(bytes.subspan(from, to - from), 0);
}

}  // namespace rdmascope::extcap
