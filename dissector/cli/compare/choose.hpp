// The two captures and their flows interleave at random, so a branch on the point or the role of a sighting
// often goes wrong. That costs more than the work on both sides of it.
#pragma once

#include <cstdint>
#include <type_traits>

namespace rdmascope::cli {

/// `condition ? yes : no`, in a form that the compiler does not turn into a branch.
template <class Integer>
[[gnu::always_inline]] constexpr Integer choose(bool condition, Integer yes,
                                                std::type_identity_t<Integer> no) {
    return no ^ ((yes ^ no) & (Integer{0} - Integer{condition}));
}

/// && and || that look at all their terms.
[[gnu::always_inline]] constexpr bool all_of(auto... terms) { return (unsigned{terms} & ...) != 0; }
[[gnu::always_inline]] constexpr bool any_of(auto... terms) { return (unsigned{terms} | ...) != 0; }

}  // namespace rdmascope::cli
