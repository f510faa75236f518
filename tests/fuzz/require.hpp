#pragma once

#include <cstdio>
#include <cstdlib>

namespace rdmascope::testing {

/// Stops the fuzzer, which then saves the input.
inline void require(bool holds, const char* promise) {
    if (holds) return;
    std::fprintf(stderr, "broken promise: %s\n", promise);
    std::abort();
}

}  // namespace rdmascope::testing
